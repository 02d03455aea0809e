/* The passes that bring tile IR to the form that the rest of this back end takes. */
#ifndef TW_NVIDIA_PREPARE_H
#define TW_NVIDIA_PREPARE_H

#include "nvidia/nvidia.h"

/* Pads every length to a power of two, and spoils `kernel`. The padding holds anything, and reaches
   no result. The slices and concatenations that remain map index bits to index bits. Each value
   of a `print` is followed by its true lengths. */
tw_function *tw_nvidia_pad(tw_compiler *c, tw_function *kernel);

/* Leaves only the atomics and products that the chip has instructions for. A product of fp32 has
   the precision ieee or tf32. The kernel's own fp32 divisions become approximate; those in the math
   functions, which are expanded later, stay exact. */
tw_function *tw_nvidia_prepare(tw_compiler *c, const tw_function *kernel,
                               const tw_nvidia_request *request);

#endif
