/* The tool's commands and their options. To add one, declare it here and list it in release.c. */
#ifndef TW_RELEASE_COMMAND_H
#define TW_RELEASE_COMMAND_H

#include "tool.h"

enum {
    REL_MAX_OPTIONS = 8,
    REL_ANY_NUMBER = 1 << 20
};

typedef struct rel_option {
    const char *name;  /* with its dashes */
    const char *value; /* what --help calls it, or NULL if it takes none */
    const char *help;
} rel_option;

#define REL_DRY_RUN_OPTION .name = "--dry-run", .help = "say what would be done, and change nothing"
#define REL_JSON_OPTION .name = "--json", .help = "print JSON"

typedef struct rel_command {
    const char *name;
    const char *operands; /* as --help shows them */
    int fewest_operands;
    int most_operands;
    const char *summary;
    const char *details;
    const char *if_interrupted; /* advice, for one that can stop half way; or NULL */
    rel_option options[REL_MAX_OPTIONS + 1];
    void (*run)(rel_tool *r);
} rel_command;

extern const rel_command rel_bump_command;
extern const rel_command rel_check_command;
extern const rel_command rel_contains_command;
extern const rel_command rel_cut_command;
extern const rel_command rel_notes_command;
extern const rel_command rel_package_command;
extern const rel_command rel_pick_command;
extern const rel_command rel_publish_command;
extern const rel_command rel_publishing_command;
extern const rel_command rel_requests_command;
extern const rel_command rel_start_command;
extern const rel_command rel_tag_command;
extern const rel_command rel_version_command;

void rel_command_print_help(rel_tool *r);
/* Fills in the operands and options of `r`. */
void rel_command_read(rel_tool *r, const char *const *arguments);

bool rel_option_given(const rel_tool *r, const char *name);
/* NULL if the option is not given. */
const char *rel_option_value(const rel_tool *r, const char *name);
bool rel_is_dry_run(const rel_tool *r);

#endif
