/* What machine the driver pretends to have, how strict it is, and what it has to report. */
#include "base/environment.h"
#include "driver/driver.h"
#include "run/rules.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_MEMORY_MB = 16 * 1024,
    DEFAULT_MULTIPROCESSORS = 64,
    MAX_MULTIPROCESSORS = 1024,
    OLDEST_PTX = 70
};

#define DEFAULT_PATIENCE ((uint64_t)1 << 30)

sim_driver sim;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

int sim_lock(void)
{
    return pthread_mutex_lock(&mutex);
}

void sim_unlock(const int *lock)
{
    (void)lock;
    pthread_mutex_unlock(&mutex);
}

void sim_report_keep(void)
{
    sim.has_report = true;
    if (tw_environment_flag("TILEWRIGHT_SIM_LOG"))
        (void)fprintf(stderr, "%s\n", sim.report.message);
}

CUresult sim_refuse(CUresult error, const char *rule, const char *format, ...)
{
    sim.report = (tw_sim_report){0};
    (void)snprintf(sim.report.rule, sizeof sim.report.rule, "%s", rule);
    int size = snprintf(sim.report.message, sizeof sim.report.message, "%s: ", rule);
    va_list args;
    va_start(args, format);
    (void)vsnprintf(sim.report.message + size, sizeof sim.report.message - (size_t)size, format,
                    args);
    va_end(args);
    sim_report_keep();
    return error;
}

/* Replaces a value of zero with the variable's, in `unit`s, or else with the default. */
static CUresult complete(uint64_t *value, const char *variable, uint64_t unit, uint64_t otherwise)
{
    if (*value)
        return CUDA_SUCCESS;
    const char *text = tw_environment_text(variable);
    if (text) {
        errno = 0;
        uint64_t number = strtoull(text, NULL, 10);
        if (errno || text[strspn(text, "0123456789")] ||
            __builtin_mul_overflow(number, unit, value))
            return sim_refuse(CUDA_ERROR_INVALID_VALUE, "settings",
                              "%s is \"%.100s\", but must be a whole number", variable, text);
    }
    if (!*value)
        *value = otherwise * unit;
    return CUDA_SUCCESS;
}

static CUresult read_chips(const char *list)
{
    sim.device_count = 0;
    for (list += strspn(list, ", "); *list; list += strspn(list, ", ")) {
        size_t size = strcspn(list, ", ");
        const sim_chip *chip = sim_target_find(list, size).chip;
        if (!chip)
            return sim_refuse(
                CUDA_ERROR_INVALID_VALUE, "settings",
                "%.*s is not simulated; the chips are sm_80, 86, 87, 88, 89, 90, 100, "
                "103, 110, 120, 121 and the invented sm_130",
                size < 100 ? (int)size : 100, list);
        if (sim.device_count == SIM_MAX_DEVICES)
            return sim_refuse(CUDA_ERROR_INVALID_VALUE, "settings",
                              "there can be at most %d devices", SIM_MAX_DEVICES);
        sim.devices[sim.device_count] = (sim_device){.chip = chip, .ordinal = sim.device_count};
        sim_device_clear(&sim.devices[sim.device_count++]);
        list += size;
    }
    return CUDA_SUCCESS;
}

static CUresult configure(tw_sim_machine machine)
{
    uint64_t multiprocessors = (unsigned)machine.multiprocessors;
    uint64_t version = (unsigned)machine.ptx_version;
    SIM_TRY(
        complete(&machine.memory_bytes, "TILEWRIGHT_SIM_MEMORY_MB", 1 << 20, DEFAULT_MEMORY_MB));
    SIM_TRY(
        complete(&multiprocessors, "TILEWRIGHT_SIM_MULTIPROCESSORS", 1, DEFAULT_MULTIPROCESSORS));
    SIM_TRY(complete(&version, "TILEWRIGHT_SIM_PTX", 1, SIM_NEWEST_PTX));
    if (multiprocessors > MAX_MULTIPROCESSORS)
        return sim_refuse(CUDA_ERROR_INVALID_VALUE, "settings",
                          "a device has at most %d multiprocessors", MAX_MULTIPROCESSORS);
    if (version < OLDEST_PTX || version > SIM_NEWEST_PTX)
        return sim_refuse(CUDA_ERROR_INVALID_VALUE, "settings",
                          "the version of PTX is a number from %d to %d", OLDEST_PTX,
                          SIM_NEWEST_PTX);
    const char *chips = machine.chips ? machine.chips : tw_environment_text("TILEWRIGHT_SIM_CHIPS");
    SIM_TRY(read_chips(chips ? chips : "sm_80"));
    sim.memory_bytes = machine.memory_bytes;
    sim.multiprocessors = (int)multiprocessors;
    sim.ptx_version = (int)version;
    sim.lacks_peer_access =
        machine.lacks_peer_access || tw_environment_flag("TILEWRIGHT_SIM_NO_PEERS");
    sim.is_configured = true;
    return CUDA_SUCCESS;
}

static CUresult apply_options(tw_sim_options options)
{
    sim_settings settings = {.print = options.print, .print_data = options.print_data};
    const char *waived =
        options.waived ? options.waived : tw_environment_text("TILEWRIGHT_SIM_WAIVE");
    const char *unknown = sim_rules_parse(waived ? waived : "", &settings.waived);
    if (unknown)
        return sim_refuse(CUDA_ERROR_INVALID_VALUE, "settings",
                          "\"%.*s\" is not a rule that can be waived", (int)strcspn(unknown, ", "),
                          unknown);
    SIM_TRY(complete(&options.seed, "TILEWRIGHT_SIM_SEED", 1, 0));
    SIM_TRY(complete(&options.patience, "TILEWRIGHT_SIM_PATIENCE", 1, DEFAULT_PATIENCE));
    const char *faulty = tw_environment_text("TILEWRIGHT_SIM_FAULTY");
    (void)snprintf(settings.faulty, sizeof settings.faulty, "%s", faulty ? faulty : "");
    settings.seed = options.seed;
    settings.patience = options.patience;
    sim.settings = settings;
    sim.has_settings = true;
    return CUDA_SUCCESS;
}

int tw_sim_reset(const tw_sim_machine *machine)
{
    SIM_LOCK;
    for (int i = 0; i < sim.device_count; i++)
        sim_device_clear(&sim.devices[i]);
    sim_graphs_clear();
    sim.generation++;
    sim.is_configured = sim.is_initialised = sim.has_settings = sim.has_report = false;
    sim.counts = (tw_sim_counts){0};
    sim.traffic = (tw_sim_traffic){0};
    return (int)configure(machine ? *machine : (tw_sim_machine){0});
}

int tw_sim_set_options(const tw_sim_options *options)
{
    SIM_LOCK;
    return (int)apply_options(options ? *options : (tw_sim_options){0});
}

bool tw_sim_take_report(tw_sim_report *report)
{
    SIM_LOCK;
    bool has_report = sim.has_report;
    if (has_report)
        *report = sim.report;
    sim.has_report = false;
    return has_report;
}

void tw_sim_take_counts(tw_sim_counts *counts)
{
    SIM_LOCK;
    *counts = sim.counts;
    sim.counts = (tw_sim_counts){0};
}

void tw_sim_take_traffic(tw_sim_traffic *traffic)
{
    SIM_LOCK;
    *traffic = sim.traffic;
    sim.traffic = (tw_sim_traffic){0};
}

void tw_sim_clear_faults(void)
{
    SIM_LOCK;
    for (int i = 0; i < sim.device_count; i++)
        sim.devices[i].fault = CUDA_SUCCESS;
}

TW_API CUresult cuInit(unsigned flags)
{
    SIM_LOCK;
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (!sim.is_configured)
        SIM_TRY(configure((tw_sim_machine){0}));
    if (!sim.has_settings)
        SIM_TRY(apply_options((tw_sim_options){0}));
    sim.is_initialised = sim.device_count > 0;
    return sim.is_initialised ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

/* The first release of CUDA with the version of PTX. */
TW_API CUresult cuDriverGetVersion(int *version)
{
    SIM_LOCK;
    if (!version)
        return CUDA_ERROR_INVALID_VALUE;
    if (!sim.is_configured)
        SIM_TRY(configure((tw_sim_machine){0}));
    int minor = sim.ptx_version % 10;
    /* CUDA 12.6 brought no new PTX. */
    minor += sim.ptx_version / 10 == 8 && minor >= 7;
    minor += sim.ptx_version == 86;
    *version = (sim.ptx_version / 10 + 4) * 1000 + minor * 10;
    return CUDA_SUCCESS;
}
