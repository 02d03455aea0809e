#include "compile/gpu_target.h"

#include "base/status.h"

#include <stdio.h>
#include <string.h>

#define PREFIX "sm_"

bool tw_target_is_chip(const char *name)
{
    return name && strncmp(name, PREFIX, strlen(PREFIX)) == 0;
}

static int number_in(const char *name)
{
    int number = 0;
    if (!tw_target_is_chip(name))
        return 0;
    /* Not with strtol, which is slow for something that every launch does. */
    for (const char *at = name + strlen(PREFIX); *at >= '0' && *at <= '9'; at++)
        number = number > TW_MAX_CAPABILITY ? number : 10 * number + (*at - '0');
    return number;
}

tw_status tw_capability_read(const char *name, int *capability)
{
    int number = number_in(name);
    char plain[TW_CHIP_NAME_SIZE] = "";
    if (number > 0 && number <= TW_MAX_CAPABILITY)
        tw_capability_name(number, plain);
    const tw_chip *known = tw_chip_named(plain);
    if (!*plain || (strcmp(name, plain) != 0 && !(known && strcmp(name, known->target) == 0)))
        return tw_fail(TW_ERROR_VALUE, "'%s' does not name an NVIDIA chip, as sm_80 or sm_121 do",
                       name);
    if (number < tw_capability_oldest())
        return tw_fail(TW_ERROR_DEVICE, "%s is too old; Tilewright compiles for %s and later chips",
                       name, tw_chip_portable()->target);
    *capability = number;
    return TW_OK;
}

void tw_capability_name(int capability, char name[TW_CHIP_NAME_SIZE])
{
    (void)snprintf(name, TW_CHIP_NAME_SIZE, PREFIX "%d", capability);
}

int tw_capability_oldest(void)
{
    return number_in(tw_chip_portable()->target);
}

const tw_chip *tw_capability_chip(int capability)
{
    for (int i = 0; tw_chip_at(i); i++) {
        if (number_in(tw_chip_at(i)->name) == capability)
            return tw_chip_at(i);
    }
    return tw_chip_portable();
}

const char *tw_precision_name(tw_precision precision)
{
    static const char *const names[] = {
        [TW_PRECISION_IEEE] = "ieee",
        [TW_PRECISION_TF32] = "tf32",
        [TW_PRECISION_TF32X3] = "tf32x3",
    };
    return names[precision];
}
