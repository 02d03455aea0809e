/* Compiles kernel text to verified IR, through a tw_module. */
#ifndef TW_TESTS_FRONT_SUPPORT_H
#define TW_TESTS_FRONT_SUPPORT_H

#include "base/text.h"

/* Compiles the function named `kernel`. A parameter's default describes its argument: "fp32" or
   "*fp32" for a run-time one, and "one" for an integer equal to 1. A constexpr keeps its default.
   The IR goes to `out` if that is given. */
tw_status compile_kernel_text(const char *text, size_t size, tw_text *out);

#endif
