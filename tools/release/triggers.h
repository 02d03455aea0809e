/* Edits the push trigger of a GitHub workflow. It works on lines, since a YAML library would not
   give back the file's comments and layout. */
#ifndef TW_RELEASE_TRIGGERS_H
#define TW_RELEASE_TRIGGERS_H

#include "tool.h"

/* Puts `branch` in place of `trunk` under on.push.branches. NULL if neither is listed there. */
const char *rel_triggers_retarget(rel_tool *r, const char *workflow, const char *trunk,
                                  const char *branch);

#endif
