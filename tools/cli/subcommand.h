/* What the subcommands share. To add one, declare it here and list it in command.c. */
#ifndef TW_CLI_SUBCOMMAND_H
#define TW_CLI_SUBCOMMAND_H

#include "command.h"

#include <tilewright/tilewright.h>

#define CLI_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum {
    CLI_SUCCESS,
    CLI_FAILURE,
    CLI_MISUSE
};

typedef struct cli_command {
    const char *name;
    const char *summary;
    void (*print_help)(void); /* NULL if `run` answers --help itself */
    int (*run)(const cli_home *home, const char *const *arguments);
} cli_command;

extern const cli_command cli_compile;
extern const cli_command cli_doctor;
extern const cli_command cli_flags;
extern const cli_command cli_release;

/* Prints a line on standard error, and returns false. */
bool cli_complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

typedef struct cli_option {
    const char *name;       /* with its dashes */
    const char *short_name; /* may be NULL */
    const char **value;     /* for an option that takes one */
    bool *is_set;           /* for one that does not */
} cli_option;

/* Complains of any misuse. `file` receives the one operand, or is NULL if none is allowed. */
bool cli_read_options(const cli_command *command, const char *const *arguments,
                      const cli_option *options, size_t count, const char **file);

#endif
