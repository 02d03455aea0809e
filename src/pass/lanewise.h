/* Guarded maps: scalar code that runs only for the lanes that need it. */
#ifndef TW_PASS_LANEWISE_H
#define TW_PASS_LANEWISE_H

#include "ir/builder.h"

typedef struct tw_lanewise {
    tw_values tiles;  /* the guard, then the inputs */
    tw_value **lanes; /* what stands for each input inside */
    tw_region *map;   /* NULL when the guard is a scalar, which needs only a branch */
    tw_region *taken;
} tw_lanewise;

/* Moves the builder into code that runs for each true lane of `guard`, whose shape the inputs have.
 */
tw_lanewise tw_lanewise_open(tw_builder *b, tw_value *guard, tw_value *const *inputs, int count);
/* Returns a tile for each scalar yielded, with zero in the other lanes. */
tw_value **tw_lanewise_close(tw_builder *b, const tw_lanewise *open, tw_value *const *yields,
                             int count);

#endif
