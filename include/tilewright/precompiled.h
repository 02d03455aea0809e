/* What the header of a kernel that was compiled ahead of time calls. Such a program links either
   libtilewright_runtime.a, which has no compiler in it, or libtilewright. */
#ifndef TILEWRIGHT_PRECOMPILED_H
#define TILEWRIGHT_PRECOMPILED_H

#include <tilewright/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The one symbol that the kernel's object defines. */
typedef struct tw_precompiled tw_precompiled;

/* Call it through the generated launcher. `arguments` holds the address of each of the launcher's
   arguments after the grid. The first call loads the code, which stays until the process ends, or
   fails with TW_ERROR_DEVICE if this processor cannot run it. Any thread may call. */
TW_API tw_status tw_precompiled_launch(tw_precompiled *kernel, int64_t x, int64_t y, int64_t z,
                                       const void *const *arguments);
/* The same for a GPU's code, which is put on a CUstream of `device`, or with NULL its default one.
 */
TW_API tw_status tw_precompiled_launch_on(tw_precompiled *kernel, int device, void *stream,
                                          int64_t x, int64_t y, int64_t z,
                                          const void *const *arguments);

#ifdef __cplusplus
}
#endif
#endif
