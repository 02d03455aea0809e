/* With TILEWRIGHT_PERF_MAP set, tells `perf` the names of kernels, in the file where it looks for
   those of generated code. */
#ifndef TW_DEVICE_PERF_MAP_H
#define TW_DEVICE_PERF_MAP_H

#include "device/loader.h"

/* Whether the code was named. Its addresses must then never serve other code. */
bool tw_perf_map_add(const tw_loaded_code *code, const char *name);

#endif
