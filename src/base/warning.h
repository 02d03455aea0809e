/* Tells the program of something that did not stop the call. Nothing is printed. */
#ifndef TW_BASE_WARNING_H
#define TW_BASE_WARNING_H

#include "base/status.h"

void tw_warn(const char *format, ...) TW_PRINTF(1, 2);

#endif
