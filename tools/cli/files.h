/* Whole files in and out. Each function complains of its own failure. */
#ifndef TW_CLI_FILES_H
#define TW_CLI_FILES_H

#include <stdbool.h>
#include <stddef.h>

/* All of standard input. The caller frees the result, which is NULL after a failure. */
char *cli_read_input(size_t *size);

/* Whether both paths are spelt alike, or lead to one plain file. */
bool cli_is_same_file(const char *a, const char *b);

enum {
    CLI_MAX_OUTPUTS = 2
};

typedef struct cli_output {
    const char *path; /* "-" is standard output */
    const void *bytes;
    size_t size;
} cli_output;

/* No file is replaced until all have been written in full. */
bool cli_write_files(const cli_output *outputs, size_t count);

#endif
