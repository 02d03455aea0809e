/* How attributes are spelt: words for choices, and numbers for constants. */
#ifndef TW_IR_ATTRIBUTE_H
#define TW_IR_ATTRIBUTE_H

#include "base/text.h"
#include "ir/ir.h"

typedef struct tw_choices {
    const char *const *words; /* indexed by the attribute's value */
    int count;                /* 0 if the attribute is a plain number */
} tw_choices;

tw_choices tw_attribute_choices(tw_opcode code, int position);

/* Exact to the bit, whatever the process's locale. */
void tw_constant_print(tw_text *out, tw_dtype dtype, uint64_t bits);
/* False if the text is not a number, or is outside the dtype's range. */
bool tw_constant_parse(tw_dtype dtype, const char *text, size_t size, uint64_t *bits);

#endif
