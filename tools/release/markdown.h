/* Puts people's text into Markdown. */
#ifndef TW_RELEASE_MARKDOWN_H
#define TW_RELEASE_MARKDOWN_H

#include "tool.h"

/* One line that shows as it was typed. */
const char *rel_markdown_text(rel_tool *r, const char *text);
/* A GitHub handle with its @, as a mention. */
const char *rel_markdown_handle(rel_tool *r, const char *handle);
/* Safe as the target of a link. */
const char *rel_markdown_url(rel_tool *r, const char *url);

#endif
