/* What a back end made of each access, and why, in words for the kernel's author. */
#ifndef TW_PASS_REMARKS_H
#define TW_PASS_REMARKS_H

#include "pass/address.h"

typedef struct tw_remark {
    const tw_loc *loc;
    const char *text; /* holds none of the user's text */
} tw_remark;

typedef TW_LIST(tw_remark) tw_remarks;

/* `what` follows the access's name, as in "load of fp32[64]: ". Keeps them in order of line. */
void tw_remark_on(tw_compiler *c, tw_remarks *remarks, const tw_op *access, const char *what);

/* Where a tile that is not a fixed step apart along `axis` first stops being so, as in "the values
   loaded on line 3". */
const char *tw_irregularity_of(tw_compiler *c, const tw_addresses *addresses, const tw_value *tile,
                               int axis);

#endif
