/* Finds NVIDIA's assembler, ptxas, wherever a toolkit may have been installed. */
#ifndef TW_COMPILE_TOOLKIT_H
#define TW_COMPILE_TOOLKIT_H

#include "base/compiler.h"

#define TW_TOOLKIT_PLACES                                                                        \
    "CUDA_HOME, CUDA_PATH, CONDA_PREFIX, PATH, Python's packages, NVHPC_ROOT, /usr/local/cuda* " \
    "and /opt"
#define TW_TOOLKIT_REMEDY \
    "install one with `pip install nvidia-cuda-nvcc`, or name one with TILEWRIGHT_PTXAS"

typedef struct tw_assembler {
    const char *path;
    const char *version; /* "13.0.88" */
    int major;
    int minor;
} tw_assembler;

/* Every file that might be one, the most preferred first. */
typedef struct tw_toolkit {
    TW_LIST(const char *) paths;
    const char *chosen_by; /* the variable that names the only path, or turns them all off */
} tw_toolkit;

/* The variable in which the user has chosen an assembler, or NULL. */
const char *tw_toolkit_choice(void);
tw_toolkit tw_toolkit_find(tw_compiler *c);
/* Asks the program for its version, once in a process. False if it does not answer as ptxas does,
   unless the user chose it: then that is an error. */
bool tw_toolkit_examine(tw_compiler *c, const tw_toolkit *toolkit, int index,
                        tw_assembler *assembler);

#endif
