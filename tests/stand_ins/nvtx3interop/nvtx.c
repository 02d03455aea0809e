/* NVTX's ranges. A range's id is the length of its name, so that its end can be told from others'.
 */
#include "support.h"

#include <string.h>

TW_API uint64_t nvtxRangeStartA(const char *name);
TW_API void nvtxRangeEnd(uint64_t range);

uint64_t nvtxRangeStartA(const char *name)
{
    stand_in_add("open characters", (int64_t)strlen(name));
    return strlen(name);
}

void nvtxRangeEnd(uint64_t range)
{
    stand_in_add("open characters", -(int64_t)range);
}
