#include "base/environment.h"

#include <stdlib.h>
#include <strings.h>

const char *tw_environment_text(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

bool tw_environment_flag(const char *name)
{
    static const char *const spellings[] = {"1", "true", "on", "yes"};
    const char *value = tw_environment_text(name);
    for (size_t i = 0; value && i < sizeof spellings / sizeof *spellings; i++) {
        if (strcasecmp(value, spellings[i]) == 0)
            return true;
    }
    return false;
}

bool tw_environment_wants_verification(void)
{
#ifdef TW_ALWAYS_VERIFY
    return true;
#else
    return tw_environment_flag("TILEWRIGHT_VERIFY");
#endif
}
