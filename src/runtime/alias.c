#include "runtime/alias.h"

static void merge(uint16_t *groups, int count, uint16_t a, uint16_t b)
{
    uint16_t kept = a < b ? a : b;
    for (int i = 0; i < count; i++) {
        if (groups[i] == a || groups[i] == b)
            groups[i] = kept;
    }
}

void tw_alias_groups(const tw_frame *frame, const tw_image_parameter *uses, uint16_t *groups)
{
    int count = frame->pointer_count;
    for (int i = 0; i < count; i++)
        groups[i] = (uint16_t)i;
    for (int i = 0; i < count; i++) {
        const tw_reach *written = &frame->pointers[i];
        if (uses && !uses[written->slot].may_write)
            continue;
        for (int j = 0; j < count; j++) {
            const tw_reach *other = &frame->pointers[j];
            if (written->begin < other->end && other->begin < written->end &&
                groups[i] != groups[j])
                merge(groups, count, groups[i], groups[j]);
        }
    }
}
