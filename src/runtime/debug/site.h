/* Reads a site's text (device/site.h) and its operands into what a tw_debugger is shown. */
#ifndef TW_RUNTIME_DEBUG_SITE_H
#define TW_RUNTIME_DEBUG_SITE_H

#include "device/site.h"
#include "runtime/frame.h"

typedef struct tw_site_operand {
    tw_dtype dtype;
    int rank;
    const int64_t *shape;
    const void *data;
} tw_site_operand;

/* Everything that it gives is in the arena. */
typedef struct tw_site_reader {
    tw_compiler *c;
    const tw_frame *frame;
    const char *at;
    const tw_site_operand *operand;
} tw_site_reader;

/* TW_SITE_PRINT, or a tw_stop_reason. */
int tw_site_kind(const char *text);
/* Outlives `printed`, but borrows a tile's elements. */
tw_site_operand tw_site_keep_operand(tw_compiler *c, const tw_printed *printed);
const tw_shown *const *tw_site_read_print(tw_site_reader *reader, size_t *count);
/* Leaves the program to the caller. */
tw_stop tw_site_read_stop(tw_site_reader *reader);

#endif
