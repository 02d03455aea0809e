/* Turns text, as people save it, into valid UTF-8. */
#ifndef TW_RELEASE_ENCODING_H
#define TW_RELEASE_ENCODING_H

#include "tool.h"

/* Takes UTF-8, UTF-16 or Windows-1252. Every line end becomes a line feed. Unusual spaces and
   control characters become plain spaces, and invisible characters and colours go. NULL if it is
   not text. */
const char *rel_text_decode(rel_tool *r, const char *bytes, size_t size);
/* The same for one line, such as a title, so that it is safe to print. */
const char *rel_text_line(rel_tool *r, const char *text);

#endif
