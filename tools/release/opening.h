/* What `cut` and `start` share: the first commit of a release, and its tracker's text. */
#ifndef TW_RELEASE_OPENING_H
#define TW_RELEASE_OPENING_H

#include "version.h"

/* Commits on top of `base`, and leaves the user on the version's branch, which it makes if need be.
   Heeds --dry-run. */
void rel_open_release(rel_tool *r, rel_version version, const char *base);

#endif
