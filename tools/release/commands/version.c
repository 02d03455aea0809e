#include "release/version.h"
#include "release/command.h"
#include "release/json_text.h"
#include "release/repository.h"

#include <stdio.h>

static void run(rel_tool *r)
{
    rel_repository_open(r);
    rel_build build = rel_build_of_head(r);
    if (!rel_option_given(r, "--json")) {
        puts(build.version);
        return;
    }
    json_object *document = rel_json_new_document(r);
    rel_json_add_text(r, document, "version", build.version);
    rel_json_add_text(r, document, "commit", build.commit);
    rel_json_add_text(r, document, "tag", build.tag);
    rel_json_add_flag(r, document, "final", build.is_final);
    puts(rel_json_spell(r, document));
}

const rel_command rel_version_command = {
    .name = "version",
    .operands = "",
    .summary = "print the version of a build of this commit",
    .details = "Prints X.Y.Z if the current commit has a version tag, even a candidate's, and\n"
               "otherwise X.Y.Z+git with the first 8 digits of its hash.",
    .options = {{REL_JSON_OPTION}},
    .run = run,
};
