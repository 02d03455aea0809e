/* Which arguments each pointer may come from, and so which accesses may meet. */
#ifndef TW_PASS_ALIAS_H
#define TW_PASS_ALIAS_H

#include "ir/ir.h"

typedef struct tw_aliases tw_aliases;

tw_aliases *tw_aliases_find(tw_compiler *c, const tw_function *kernel);

bool tw_aliases_may_overlap(const tw_aliases *aliases, const tw_value *first,
                            const tw_value *second);
/* Whether any write, or any read, of the kernel may touch what the pointer reaches. */
bool tw_aliases_may_change(const tw_aliases *aliases, const tw_value *pointer);
bool tw_aliases_may_be_read(const tw_aliases *aliases, const tw_value *pointer);
/* The TW_READS and TW_WRITES that the kernel may do through one of its parameters. */
unsigned tw_aliases_parameter_effects(const tw_aliases *aliases, int parameter);

#endif
