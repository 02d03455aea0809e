/* The contract between generated PTX and the device that runs it.

   A module has one entry, which takes the kernel's arguments in order, each in its own width with
   a bool as one byte. If the image says that it asserts, a 64-bit address of a tw_cuda_fault
   follows them. Then come any tensor maps, with 32 bits that say which of them could be made, and
   the address of the workspace if it builds maps itself. A block is one program: its threads lie
   along x, and its shared memory is all dynamic. */
#ifndef TW_DEVICE_CUDA_ABI_H
#define TW_DEVICE_CUDA_ABI_H

#include "device/fault.h"

enum {
    TW_WARP_SIZE = 32,
    TW_FAILED_CHECK = 2 /* the message is a site's text, and there are details */
};

/* Zero before a launch. The first program to fail an assertion fills it in, and each one that
   fails ends at once. */
typedef struct tw_cuda_fault {
    uint32_t failed; /* 1, or TW_FAILED_CHECK */
    int32_t program[3];
    uint64_t message;      /* an address in the module's global memory */
    uint64_t message_size; /* written last */
    int64_t details[TW_DETAIL_COUNT];
} tw_cuda_fault;

enum {
    TW_MAP_BYTES = 128,
    TW_MAP_ALIGNMENT = 16,    /* of a tensor's address and strides, and of a box's first column */
    TW_SPREAD_BOX_BYTES = 64, /* a TW_MAP_SPREAD's rows and first columns are multiples of this */
    TW_MAX_MAP_RANK = 5,
    TW_MAX_MAP_STEPS = 48,
    TW_MAX_HOST_MAPS = 16
};

#define TW_MAP_STRIDE_LIMIT (UINT64_C(1) << 40)

/* A GPU has one workspace, for all streams and graphs. It holds a lock of 32 bits for each slot,
   and then the slots. A block takes any free slot and frees it as it ends, and there are more than
   any chip has resident blocks. */
enum {
    TW_WORKSPACE_SLOTS = 8192,
    TW_WORKSPACE_LOCK_BYTES = 4 * TW_WORKSPACE_SLOTS,
    TW_SLOT_BYTES = 8 * TW_MAP_BYTES
};

/* As PTX numbers them. */
typedef enum tw_map_type {
    TW_MAP_U8,
    TW_MAP_U16,
    TW_MAP_U32,
    TW_MAP_I32,
    TW_MAP_U64,
    TW_MAP_I64,
    TW_MAP_F16,
    TW_MAP_F32,
    TW_MAP_BF16 = 10,
    /* A tensor of bytes, each eight of which take the first half of 16 in shared memory. The
       hardware counts its rows' lengths, boxes and coordinates in halves of bytes. */
    TW_MAP_SPREAD = 14
} tw_map_type;

typedef enum tw_map_action {
    TW_MAP_ARGUMENT,
    TW_MAP_CONSTANT,
    TW_MAP_CAST,
    TW_MAP_ADD,
    TW_MAP_SUBTRACT,
    TW_MAP_MULTIPLY,
    TW_MAP_DIVIDE /* by a positive number */
} tw_map_action;

/* Takes its operands from a stack, and leaves a result that is wrapped to so many bits. */
typedef struct tw_map_step {
    int64_t number; /* of an argument, or a constant */
    uint32_t action;
    uint16_t bits;
    uint16_t is_signed;
} tw_map_step;

/* How a launch makes a tensor map from its arguments. Axis 0 is the consecutive one. */
typedef struct tw_map_recipe {
    uint32_t rank;
    uint32_t type;
    uint32_t element_bytes;
    uint32_t swizzle; /* over 16 bytes times 2 to this power */
    uint32_t box[TW_MAX_MAP_RANK];
    int32_t step_count;
    uint64_t unused; /* keeps what follows the recipes aligned */
    /* They leave the address, each axis's length, and the strides in elements from axis 1 on. */
    tw_map_step steps[TW_MAX_MAP_STEPS];
} tw_map_recipe;

#endif
