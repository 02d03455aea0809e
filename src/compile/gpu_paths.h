/* The ways of using a chip's matrix and copy engines that can be checked, or done without, singly.
 */
#ifndef TW_COMPILE_GPU_PATHS_H
#define TW_COMPILE_GPU_PATHS_H

#include "nvidia/chips.h"

#include <tilewright/types.h>

#define TW_PORTABLE_VARIABLE "TILEWRIGHT_PORTABLE"

/* Each comes after those that it works with. */
typedef enum tw_path_id {
    TW_PATH_MMA,
    TW_PATH_MMA_FP8,
    TW_PATH_WGMMA,
    TW_PATH_TCGEN05,
    TW_PATH_TMA,
    TW_PATH_SCALED,
    TW_PATH_STMATRIX,
    TW_PATH_GATHER,
    TW_PATH_SPECIALISE,
    TW_PATH_COUNT
} tw_path_id;

typedef struct tw_path {
    const char *name;
    unsigned features;   /* code that uses any of these takes the path */
    unsigned companions; /* features of other paths, which its check uses too if they work */
} tw_path;

extern const tw_path tw_paths[TW_PATH_COUNT];

/* The features of all paths. */
unsigned tw_paths_features(void);
/* The features that the user has asked to do without; 0 if none. */
tw_status tw_paths_read_withheld(unsigned *withheld);

#endif
