/* The SHA256SUMS file of a folder of packages, which also names the commit that they came from. */
#ifndef TW_RELEASE_CHECKSUMS_H
#define TW_RELEASE_CHECKSUMS_H

#include "tool.h"

#define REL_CHECKSUMS_FILE "SHA256SUMS"

void rel_checksums_write(rel_tool *r, const char *folder, const char *commit);
/* Fails unless the folder is just as it was when written for this commit. Returns the packages. */
rel_strings rel_checksums_verify(rel_tool *r, const char *folder, const char *commit);

#endif
