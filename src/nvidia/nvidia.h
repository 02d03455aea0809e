/* The NVIDIA back end: tile IR to padded IR, to layouts, to PTX text.

   One block runs one program, and the launch's grid is the kernel's grid. The entry takes the
   kernel's parameters in order, each as wide as tw_dtype_size says and aligned to that, and then
   one more: the 64-bit address of a fault record. */
#ifndef TW_NVIDIA_NVIDIA_H
#define TW_NVIDIA_NVIDIA_H

#include "device/image.h"
#include "nvidia/chips.h"
#include "pass/pass.h"

/* The 32-bit words of a fault record, which starts zeroed. The first assertion to fail fills it in,
   and every block in which one fails stops there. A kernel with no assertion never touches it. */
enum {
    TW_FAULT_MESSAGE, /* one more than an index into the output's `fault_messages` */
    TW_FAULT_X,
    TW_FAULT_Y,
    TW_FAULT_Z,
    TW_FAULT_WORDS
};

typedef struct tw_nvidia_request {
    const tw_chip *chip;
    int num_warps;            /* a power of two up to 32; anything else is refused */
    int num_stages;           /* for loops that do not name their own; below 2, no pipelining */
    int max_registers;        /* Triton's maxnreg, or 0 */
    tw_precision f32_default; /* what TW_PRECISION_DEFAULT means for a `dot` of fp32 */
    bool line_info;
    tw_body_supplier *scalar_body;
    bool verify;      /* check the IR after every step */
    bool keep_stages; /* fill in the last two texts of tw_nvidia_output */
} tw_nvidia_request;

/* Lives in the compilation's arena. */
typedef struct tw_nvidia_output {
    const char *ptx; /* NUL-terminated */
    size_t ptx_size;
    const char *entry; /* the kernel's name, respelled if PTX needs that */
    int threads;       /* of a block, all along x */
    int shared_bytes;  /* dynamic; never above the chip's limit */
    const tw_image_parameter *parameters;
    int parameter_count; /* without the fault record */
    const char *const *fault_messages;
    int fault_count;
    bool prints; /* through the driver's `vprintf`, which shows its text at the next wait */
    const char *padded_text;
    const char *layouts_text;
} tw_nvidia_output;

/* Takes a kernel that tw_pass_optimise has been over. A kernel that needs more shared memory than
   the chip has, even with one stage, raises TW_ERROR_LIMIT with a reason that starts "out of
   resource: shared memory, Required: N, Hardware limit: M." */
tw_nvidia_output tw_nvidia_generate(tw_compiler *c, tw_function *kernel,
                                    const tw_nvidia_request *request);

#endif
