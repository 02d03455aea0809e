/* The names under which the profiler shows the library's kernels, such as "array.sum". */
#ifndef TW_ARRAY_TITLES_H
#define TW_ARRAY_TITLES_H

#include "array/library.h"

/* Has the kernel, which is about to become the function's, give its variants titles. */
void tw_titles_enrol(tw_library_function *function, tw_kernel *kernel);

#endif
