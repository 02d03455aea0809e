#include "base/warning.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <tilewright/installation.h>

enum {
    MESSAGE_SIZE = 1024
};

static _Atomic(tw_warning_handler *) current;

tw_warning_handler *tw_set_warning_handler(tw_warning_handler *handler)
{
    return atomic_exchange(&current, handler);
}

void tw_warn(const char *format, ...)
{
    tw_warning_handler *handler = atomic_load(&current);
    if (!handler)
        return;
    char message[MESSAGE_SIZE];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(message, sizeof message, format, args);
    va_end(args);
    handler(message);
}
