/* Finds NVIDIA's libraries. Each is optional, and is looked for by itself. */
#ifndef TW_COMPILE_LIBRARIES_H
#define TW_COMPILE_LIBRARIES_H

#include "base/compiler.h"

/* If it is set, no other folder is searched. */
#define TW_NVIDIA_FOLDER_VARIABLE "TILEWRIGHT_CUDA_LIBRARIES"

#define TW_NVIDIA_LIBRARIES(X) /* id, name, file */ \
    X(CUBLAS, "cuBLAS", "libcublas")                \
    X(CUBLAS_LT, "cuBLASLt", "libcublasLt")         \
    X(CUSOLVER, "cuSOLVER", "libcusolver")          \
    X(CUSPARSE, "cuSPARSE", "libcusparse")          \
    X(CUFFT, "cuFFT", "libcufft")                   \
    X(CUDNN, "cuDNN", "libcudnn")                   \
    X(CUTENSOR, "cuTENSOR", "libcutensor")          \
    X(CUPTI, "CUPTI", "libcupti")

#define TW_NVIDIA_LIBRARY_ENUM(id, name, file) TW_NVIDIA_##id,
typedef enum tw_nvidia_library {
    TW_NVIDIA_LIBRARIES(TW_NVIDIA_LIBRARY_ENUM) TW_NVIDIA_LIBRARY_COUNT
} tw_nvidia_library;
#undef TW_NVIDIA_LIBRARY_ENUM

const char *tw_nvidia_library_name(tw_nvidia_library library);
/* The path of the most preferred copy for this processor, or NULL. Nothing is loaded. */
const char *tw_nvidia_library_find(tw_compiler *c, tw_nvidia_library library);
/* The same for any of NVIDIA's files, such as "libnvToolsExt". */
const char *tw_nvidia_file_find(tw_compiler *c, const char *stem);

#endif
