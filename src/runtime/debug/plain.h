/* The callbacks that stand in for those of a tw_debugger. They write to standard output. */
#ifndef TW_RUNTIME_DEBUG_PLAIN_H
#define TW_RUNTIME_DEBUG_PLAIN_H

#include <tilewright/debug.h>

enum {
    TW_ELEMENT_TEXT_SIZE = 32
};

/* With enough digits to tell it from its neighbours. */
void tw_element_spell(tw_dtype dtype, const void *element, char text[TW_ELEMENT_TEXT_SIZE]);

bool tw_plain_print(void *data, const tw_shown *const *pieces, size_t count);
tw_resume tw_plain_stop(void *data, const tw_stop *stop);

#endif
