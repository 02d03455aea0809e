#include "runtime/profile/peaks.h"

#include "runtime/stream/timeline.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tilewright/device.h>
#include <tilewright/kernel.h>

enum {
    TEXT_SIZE = 256
};

/* The books' lock guards it. */
static struct {
    int processors;
    tw_peaks peaks;
} known[TW_MAX_DEVICES];

/* Whole numbers, which every locale writes alike. */
static bool recall(const char *topic, tw_peaks *peaks)
{
    char *text = tw_note_load(topic);
    if (!text)
        return false;
    char *rest = NULL;
    peaks->bytes_per_second = (double)strtoull(text, &rest, 10);
    peaks->flops_per_second = (double)strtoull(rest, NULL, 10);
    free(text);
    return peaks->bytes_per_second > 0 && peaks->flops_per_second > 0;
}

static tw_status recall_or_measure(int device, const tw_device_info *info, tw_peaks *peaks)
{
    char topic[TEXT_SIZE];
    char text[TEXT_SIZE];
    (void)snprintf(topic, sizeof topic, "peaks of %d processors of %s", info->processors,
                   info->name);
    *peaks = (tw_peaks){0};
    if (recall(topic, peaks))
        return TW_OK;
    tw_status status =
        device == TW_CPU ? tw_peaks_measure_cpu(peaks) : tw_peaks_measure_gpu(device, peaks);
    if (status != TW_OK || peaks->is_rough)
        return status;
    (void)snprintf(text, sizeof text, "%" PRIu64 " %" PRIu64, (uint64_t)peaks->bytes_per_second,
                   (uint64_t)peaks->flops_per_second);
    tw_note_save(topic, text);
    return TW_OK;
}

tw_status tw_peaks_of(int device, tw_peaks *peaks)
{
    tw_device_info info = {.size = sizeof info};
    tw_status status = tw_device_describe(device, &info);
    if (status != TW_OK)
        return status;
    tw_books_lock();
    bool is_known = known[device].processors == info.processors;
    *peaks = known[device].peaks;
    tw_books_unlock();
    if (!is_known)
        status = recall_or_measure(device, &info, peaks);
    if (status == TW_OK) {
        tw_books_lock();
        known[device].processors = info.processors;
        known[device].peaks = *peaks;
        tw_books_unlock();
    }
    return status;
}
