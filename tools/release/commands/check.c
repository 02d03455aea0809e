#include "release/audit.h"
#include "release/command.h"
#include "release/repository.h"

#include <stdio.h>

static const char *audit_json(rel_tool *r, const rel_audit *audit)
{
    json_object *document = rel_json_new_document(r);
    rel_json_add_flag(r, document, "ok", !audit->problems.count);
    rel_json_add_text(r, document, "branch", audit->branch);
    rel_json_add_text(r, document, "version", rel_version_text(r, audit->version));
    json_object *problems = rel_json_add_array(r, document, "problems");
    for (int i = 0; i < audit->problems.count; i++) {
        rel_problem problem = audit->problems.items[i];
        json_object *object = rel_json_add_object(r, problems, NULL);
        rel_json_add_text(r, object, "rule", problem.rule);
        rel_json_add_text(r, object, "commit", problem.commit ? problem.commit->hash : NULL);
        rel_json_add_text(r, object, "message", problem.text);
    }
    json_object *pending = rel_json_add_array(r, document, "pending");
    for (int i = 0; i < audit->pending.count; i++)
        rel_request_add_json(r, pending, &audit->pending.items[i]);
    return rel_json_spell(r, document);
}

static void run(rel_tool *r)
{
    rel_repository_open(r);
    rel_audit audit = rel_audit_run(r);
    puts(rel_option_given(r, "--json") ? audit_json(r, &audit) : rel_audit_text(r, &audit));
    if (rel_uncommitted_changes(r))
        rel_note("The working tree has uncommitted changes, which were not checked.");
    r->exit_status = audit.problems.count ? REL_FAILURE : REL_SUCCESS;
}

const rel_command rel_check_command = {
    .name = "check",
    .operands = "",
    .summary = "audit the release branch against its tracker",
    .details = "Examines the commits since the cut, or since the branch's previous release. Lists\n"
               "requests that have not landed, and fails on:\n"
               "  unrequested   a commit that no request names\n"
               "  not-on-trunk  a pick that has not landed on the trunk\n"
               "  differs       a pick that is not the same change as its trunk commit\n"
               "  reverted      a pick whose trunk commit was reverted\n"
               "  category      a request with a missing or unknown category\n"
               "  feature       work that is labelled as a feature\n"
               "  version       files, branch and tags that disagree on the version",
    .options = {{REL_TRACKER_OPTION}, {REL_JSON_OPTION}},
    .run = run,
};
