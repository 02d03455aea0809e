/* Which arguments each pointer may come from, and so which accesses may meet. */
#ifndef TW_PASS_ALIAS_H
#define TW_PASS_ALIAS_H

#include "device/image.h"
#include "ir/ir.h"

typedef struct tw_aliases tw_aliases;

tw_aliases *tw_aliases_find(tw_compiler *c, const tw_function *kernel);

bool tw_aliases_may_overlap(const tw_aliases *aliases, const tw_value *first,
                            const tw_value *second);
bool tw_aliases_may_come_from(const tw_aliases *aliases, const tw_value *pointer, int parameter);
/* Whether it may have been made from an integer, or loaded. */
bool tw_aliases_may_be_made(const tw_aliases *aliases, const tw_value *pointer);
/* Whether any write, or any read, of the kernel may touch what the pointer reaches. */
bool tw_aliases_may_change(const tw_aliases *aliases, const tw_value *pointer);
bool tw_aliases_may_be_read(const tw_aliases *aliases, const tw_value *pointer);
/* The kernel's name and what it may do through each parameter. */
tw_image tw_aliases_describe(tw_compiler *c, const tw_aliases *aliases, const tw_function *kernel);

#endif
