#include "tool.h"

#include "command.h"

#include <stdio.h>

TW_PRINTF(2, 0) static void print_line(const char *prefix, const char *format, va_list args)
{
    (void)fflush(stdout);
    (void)fputs(prefix, stderr);
    (void)vfprintf(stderr, format, args);
    (void)fputc('\n', stderr);
}

_Noreturn static void leave(rel_tool *r, int exit_status)
{
    r->has_complained = true;
    r->exit_status = exit_status;
    tw_status_rethrow(r->c, TW_ERROR_VALUE);
}

void rel_fail(rel_tool *r, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_line("tilewright: ", format, args);
    va_end(args);
    leave(r, REL_FAILURE);
}

void rel_misuse(rel_tool *r, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_line("tilewright: ", format, args);
    va_end(args);
    if (r->command)
        rel_note("See `tilewright release %s --help`.", r->command->name);
    leave(r, REL_MISUSE);
}

void rel_note(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_line("", format, args);
    va_end(args);
}
