/* The libFuzzer target for the parser and the evaluator. An input is a module, compiled and
   verified exactly as a case of tests/front is, so a finding can be pasted there. Any error that
   blames the input is a pass; one that blames Tilewright is a finding. */
#include "front_support.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tw_status status = compile_kernel_text((const char *)data, size, NULL);
    /* The latest error also shows a bug that the evaluator caught and went on from. */
    const tw_error *error = tw_last_error();
    if (error->status == TW_ERROR_INTERNAL || (status != TW_OK && !*error->reason)) {
        (void)fprintf(stderr, "%s\n", error->message);
        abort();
    }
    return 0;
}
