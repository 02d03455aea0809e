/* `tilewright release`: Triton's release process, for any git repository. It uses only src/base.
   docs/release-tool.md describes it. */
#ifndef TW_RELEASE_RELEASE_H
#define TW_RELEASE_RELEASE_H

/* `arguments` follows the word `release`, and ends with NULL. Returns the exit status. */
int rel_main(const char *const *arguments);

#endif
