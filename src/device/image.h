/* Compiled code with all that a launch must know about it. */
#ifndef TW_DEVICE_IMAGE_H
#define TW_DEVICE_IMAGE_H

#include <tilewright/types.h>

typedef struct tw_image_parameter {
    bool may_read;
    bool may_write;
} tw_image_parameter;

/* Borrows everything it points to. */
typedef struct tw_image {
    const char *name;
    const tw_image_parameter *parameters; /* one for each argument slot */
    int parameter_count;
    uint64_t scratch_size; /* per worker */
    uint64_t work;         /* a rough count of one program's vector instructions */
    bool work_varies;      /* it has loops with run-time bounds, counted as one trip each */
    bool waits;            /* a program may wait for another */
    bool watches;          /* it shows its accesses to the race checker */
    const void *code;      /* a relocatable ELF object, or a packed tw_cuda_code */
    size_t code_size;
} tw_image;

#endif
