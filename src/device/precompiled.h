/* A kernel as it lies in an object that was compiled ahead of time: writable data with no
   relocations, which the device's own loader maps on first use. */
#ifndef TW_DEVICE_PRECOMPILED_H
#define TW_DEVICE_PRECOMPILED_H

#include "device/device.h"

#include <tilewright/precompiled.h>

enum {
    TW_TARGET_NAME_SIZE = 16,
    TW_MULTIPLE_OF_16 = 0x80 /* added to an argument's dtype: the code relies on that */
};

/* The image carries the version, so nothing before it may ever move. */
struct tw_precompiled {
    _Atomic(tw_program *) program;
    uint64_t image_size;
    char target[TW_TARGET_NAME_SIZE];
    /* The serialised image, then a tw_dtype for each argument: TW_POINTER for any pointer. A float
       narrower than fp32 is passed as a C float. */
    uint8_t bytes[];
};

#endif
