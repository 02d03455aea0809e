/* Tests as data. A file holds any number of cases:

       === a title
       the input
       ---
       what is expected

   With UPDATE_EXPECTED=1 in the environment, the files are rewritten with what was found. */
#ifndef TW_TESTS_CASE_FILES_H
#define TW_TESTS_CASE_FILES_H

#include "base/text.h"

/* `title` is the whole first line. The result ends with a newline. */
typedef const char *case_outcome(tw_compiler *c, const char *title, const char *input);

void run_case_files(const char *pattern, case_outcome *outcome);

#endif
