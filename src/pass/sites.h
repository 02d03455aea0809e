/* What the passes that check a kernel share: places to report, and assertions that name them. */
#ifndef TW_PASS_SITES_H
#define TW_PASS_SITES_H

#include "device/fault.h"
#include "ir/builder.h"

/* Its lanes have the shape of `type`, and its text is the op's. */
tw_fault_site tw_site_of(const tw_function *kernel, const tw_op *op, tw_type type,
                         tw_fault_kind kind);
tw_fault_kind tw_access_fault_kind(const tw_op *access);
/* Each lane's number in row-major order, as an i32. */
tw_value *tw_lane_numbers(tw_builder *b, tw_type shaped);
/* `details` has room for the lane, which comes first. */
tw_op *tw_site_assert(tw_builder *b, const tw_fault_site *site, tw_value *holds, tw_value **details,
                      int count);

#endif
