#ifndef TW_NVIDIA_REMARKS_H
#define TW_NVIDIA_REMARKS_H

#include "nvidia/emit.h"
#include "pass/remarks.h"

/* Says how wide each access of a tile is, and why it is no wider. */
tw_remarks tw_gen_remark(const tw_generator *g, const tw_function *kernel);

#endif
