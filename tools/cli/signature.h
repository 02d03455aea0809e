/* Reads --signature: Triton's list of types and constants, with names and tuples added. */
#ifndef TW_CLI_SIGNATURE_H
#define TW_CLI_SIGNATURE_H

#include <tilewright/kernel.h>

/* `call` points into the rest, and into the text. */
typedef struct cli_signature {
    tw_call call;
    const char *names[TW_MAX_ARGUMENTS];
    tw_arg open[TW_MAX_ARGUMENTS]; /* the arguments, then the items of unfinished tuples */
    tw_arg closed[TW_MAX_ARGUMENTS];
    size_t open_count;
    size_t closed_count;
} cli_signature;

/* Takes a zeroed signature, and ends each name in `text` with a NUL. Complains of any mistake. */
bool cli_signature_read(cli_signature *signature, char *text);

#endif
