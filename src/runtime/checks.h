/* Sets of checks as users spell them: "1", "0", or names such as "bounds,races,nan". */
#ifndef TW_RUNTIME_CHECKS_H
#define TW_RUNTIME_CHECKS_H

#include "device/checks.h"

#include <tilewright/types.h>

enum {
    TW_CHECKS_TEXT_SIZE = 32
};

/* Leaves `*checks` as it is for a value of None. */
tw_status tw_checks_from_option(const tw_arg *value, unsigned *checks);
tw_status tw_checks_from_environment(unsigned *checks);
/* The empty set is "". */
void tw_checks_spell(unsigned checks, char text[TW_CHECKS_TEXT_SIZE]);

#endif
