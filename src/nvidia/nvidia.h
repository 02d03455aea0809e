/* The NVIDIA back end: tile IR to layouts to PTX text. device/cuda_abi.h says how it is run. */
#ifndef TW_NVIDIA_NVIDIA_H
#define TW_NVIDIA_NVIDIA_H

#include "device/cuda_abi.h"
#include "device/image.h"
#include "nvidia/chips.h"
#include "pass/pass.h"
#include "pass/remarks.h"

typedef struct tw_nvidia_request {
    const tw_chip *chip;
    int shared_limit;       /* the bytes that a block may have; 0 for the chip's own figure */
    int warps;              /* a power of two, from 1 to 32 */
    int stages;             /* for the loops that name none; at least 1 */
    int max_registers;      /* for each thread; 0 for no limit */
    tw_precision precision; /* of an fp32 product that names none */
    bool line_table;
    tw_body_supplier *scalar_body;
    bool verify;      /* check the IR after every step */
    bool keep_stages; /* fill in `layouts_text` */
    /* The back end sets these when it tries again, because tensor memory was too small. */
    bool spares_tensor_memory; /* no operand goes there */
    int tensor_halvings;       /* of the most columns that one product's sums may take */
} tw_nvidia_request;

typedef struct tw_nvidia_output {
    tw_image image;    /* its name and parameters */
    const char *entry; /* the kernel's name as PTX can spell it */
    const char *ptx;
    size_t ptx_size;
    int ptx_version; /* the lowest that serves: 80 for 8.0 */
    unsigned features_used;
    int warps; /* of a block: more than asked for, if it has a producer */
    int shared_bytes;
    int stages; /* fewer than asked for, if those did not fit */
    const tw_map_recipe *maps;
    int map_count;
    bool builds_maps;
    bool asserts; /* it takes a tw_cuda_fault */
    bool prints;
    const char *layouts_text;
    tw_remarks remarks; /* likewise only with `keep_stages` */
} tw_nvidia_output;

/* Takes a kernel that tw_pass_optimise has been over, and relies on its parameters' divisibility.
   A kernel that needs too much shared memory even with one stage is TW_ERROR_LIMIT. */
tw_nvidia_output tw_nvidia_generate(tw_compiler *c, tw_function *kernel,
                                    const tw_nvidia_request *request);

#endif
