/* Settings from environment variables, read afresh on each call. */
#ifndef TW_BASE_ENVIRONMENT_H
#define TW_BASE_ENVIRONMENT_H

#include <stdbool.h>

/* NULL if the variable is unset or empty, or the program runs with raised privileges. */
const char *tw_environment_text(const char *name);
/* Whether the variable is 1, true, on or yes, in any case. */
bool tw_environment_flag(const char *name);
/* Whether the compiler checks its own work after every step. */
bool tw_environment_wants_verification(void);

#endif
