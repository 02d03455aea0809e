#include "audit.h"

#include "command.h"
#include "compare.h"
#include "message.h"
#include "presence.h"
#include "repository.h"
#include "scope.h"
#include "step.h"
#include "words.h"

typedef struct {
    rel_tool *r;
    rel_audit result;
    rel_history *history;
    rel_requests requests;
} auditor;

TW_PRINTF(4, 5)
static void report(auditor *a, const char *rule, const rel_commit *commit, const char *format, ...)
{
    tw_text text = {.c = a->r->c};
    if (commit)
        tw_text_printf(&text, "%s ", rel_commit_text(a->r, commit));
    va_list args;
    va_start(args, format);
    tw_text_vprintf(&text, format, args);
    va_end(args);
    TW_PUSH(a->r->c, &a->result.problems, (rel_problem){rule, commit, tw_text_string(&text)});
}

static void check_versions(auditor *a, const char *head)
{
    rel_tool *r = a->r;
    rel_version *version = &a->result.version;
    const char *problem = rel_version_in_files(r, head, version);
    rel_build build;
    problem = problem ? problem : rel_build_describe(r, *version, &build);
    const char *text = rel_version_text(r, *version);
    const char *released = rel_released_commit(r, *version);
    if (problem)
        report(a, "version", NULL, "%s", problem);
    else if (!rel_same(rel_branch_name(r, *version), a->result.branch))
        report(a, "version", NULL, "the files say %s, which does not belong on %s", text,
               a->result.branch);
    else if (released && !rel_same(released, head))
        report(a, "version", NULL, "the files say %s, which is released; `start` the next", text);
}

static void check_category(auditor *a, const rel_request *request)
{
    const char *name = rel_request_text(a->r, request);
    const char *text = request->category_text;
    if (rel_is_labelled_feature(a->r, text))
        report(a, "feature", NULL, "the request (%s) is for feature work: \"%s\"", name, text);
    else if (!*text)
        report(a, "category", NULL, "the request (%s) has no category", name);
    else if (!request->category)
        report(a, "category", NULL, "the request (%s) says \"%s\", not " REL_CATEGORY_NAMES, name,
               text);
}

static bool names(rel_references field, const rel_commit *commit)
{
    for (int i = 0; i < field.hashes.count; i++) {
        if (rel_after(commit->hash, field.hashes.items[i]))
            return true;
    }
    return rel_numbers_have(field.pulls, commit->number) ||
           (commit->merged_by && names(field, commit->merged_by));
}

static const rel_request *request_naming(const auditor *a, const rel_commit *commit)
{
    const rel_request *by_trunk = NULL;
    for (int i = 0; i < a->requests.count; i++) {
        const rel_request *request = &a->requests.items[i];
        if (names(request->release, commit))
            return request;
        if (names(request->trunk, commit))
            by_trunk = request;
    }
    return by_trunk;
}

/* The commits that it says it copies. A trunk commit that was merged in is its own source. */
static rel_commits claimed_sources(const auditor *a, rel_commit *commit)
{
    rel_commits sources = {0};
    if (commit->is_on_trunk) {
        TW_PUSH(a->r->c, &sources, commit);
        return sources;
    }
    for (int i = 0; i < commit->picked_from.count; i++) {
        rel_commit *source = rel_history_find(a->history, commit->picked_from.items[i]);
        /* A pick of a pick repeats the earlier -x lines, and the trunk's last one is enough. */
        if (source && source->is_on_trunk && source->picked_from.count)
            sources.count = 0;
        if (source && source->is_on_trunk)
            rel_commits_add_new(a->r, &sources, source);
    }
    for (int i = 0; !commit->picked_from.count && i < commit->origins.count; i++) {
        if (commit->origins.items[i]->is_on_trunk)
            TW_PUSH(a->r->c, &sources, commit->origins.items[i]);
    }
    return sources;
}

/* For a commit that names no source: those of its request, or the one of them with its subject. */
static rel_commits requested_sources(const auditor *a, const rel_commit *commit,
                                     const rel_request *request)
{
    rel_commits all = {0};
    rel_commits alike = {0};
    for (int i = 0; i < a->history->commits.count; i++) {
        rel_commit *source = a->history->commits.items[i];
        if (!source->is_on_trunk || !names(request->trunk, source))
            continue;
        if (!source->merged_by || !names(request->trunk, source->merged_by))
            TW_PUSH(a->r->c, &all, source);
        if (rel_same(source->subject, commit->subject))
            TW_PUSH(a->r->c, &alike, source);
    }
    return alike.count ? alike : all;
}

static bool is_feature(rel_tool *r, const rel_commit *commit)
{
    return rel_is_labelled_feature(r, rel_message_title(r, commit->subject, commit->message));
}

static void check_pick(auditor *a, const rel_commit *commit, const rel_request *request,
                       rel_commits sources)
{
    rel_tool *r = a->r;
    const char *trunk = r->settings->trunk;
    if (!sources.count) {
        report(a, "not-on-trunk", commit, "has not landed on %s, and is not release-only", trunk);
        return;
    }
    for (int i = 0; i < sources.count; i++) {
        const rel_commit *source = sources.items[i];
        const char *text = rel_commit_text(r, source);
        rel_answer answer = rel_presence_of(source);
        if (answer.presence == REL_REVERTED)
            report(a, "reverted", commit, "was reverted on %s by %s", trunk,
                   rel_commit_text(r, answer.decided_by));
        if (request->trunk.pulls.count && rel_commit_pull(source) && !request_naming(a, source))
            report(a, "unrequested", commit, "carries %s, which no request names", text);
        if (is_feature(r, source) && !is_feature(r, commit))
            report(a, "feature", commit, "carries feature work: %s", text);
    }
    if (!commit->is_on_trunk && !rel_commit_copies(r, commit, sources))
        report(a, "differs", commit,
               "differs from %.8s on %s; if it had to be adapted, request it as release-only",
               sources.items[0]->hash, trunk);
}

static void check_commit(auditor *a, rel_commit *commit)
{
    rel_tool *r = a->r;
    bool is_merge = commit->parents.count > 1;
    /* What a merge brings in is checked commit by commit. */
    if (is_merge ? !rel_merge_adds_changes(r, commit)
                 : rel_step_is_genuine(r, commit, a->result.branch))
        return;
    rel_commits sources = claimed_sources(a, commit);
    const rel_request *request = request_naming(a, commit);
    for (int i = 0; !request && i < sources.count; i++)
        request = request_naming(a, sources.items[i]);
    if (!request) {
        report(a, "unrequested", commit, "was not requested; request it, or `git revert` it");
        return;
    }
    if (is_feature(r, commit))
        report(a, "feature", commit, "is labelled as feature work");
    if (request->category == REL_RELEASE_ONLY)
        return;
    if (!sources.count && !commit->picked_from.count)
        sources = requested_sources(a, commit, request);
    /* With no category, it may yet prove to be release-only. */
    if (request->category || sources.count)
        check_pick(a, commit, request, sources);
}

static bool has_landed(const auditor *a, rel_references field)
{
    for (int i = 0; i < field.pulls.count; i++) {
        rel_commits commits = rel_history_numbered(a->history, field.pulls.items[i]);
        if (rel_presence_of_all(commits).presence != REL_PRESENT)
            return false;
    }
    for (int i = 0; i < field.hashes.count; i++) {
        const rel_commit *commit = rel_history_find(a->history, field.hashes.items[i]);
        if (!commit || rel_presence_of(commit).presence != REL_PRESENT)
            return false;
    }
    return field.pulls.count || field.hashes.count;
}

rel_audit rel_audit_run(rel_tool *r)
{
    rel_require_whole_history(r);
    auditor a = {.r = r, .result.branch = rel_require_release_branch(r)};
    const char *tracker = rel_option_value(r, "--tracker");
    if (tracker)
        a.requests = rel_tracker_read(r, tracker);
    const char *head = rel_git_resolve(r, "HEAD");
    a.history = rel_history_load(r, rel_trunk_tips(r), rel_strings_of(r, head));

    check_versions(&a, head);
    for (int i = 0; i < a.requests.count; i++)
        check_category(&a, &a.requests.items[i]);
    rel_commits commits = rel_scope_of_release(r, a.history, head, a.result.version);
    a.result.commit_count = commits.count;
    commits = rel_scope_without_undone(r, commits);
    rel_compare_prepare(r, a.history, commits);
    rel_presence_trace(r, a.history, a.history->trunk_tips);
    for (int i = 0; i < commits.count; i++)
        check_commit(&a, commits.items[i]);

    rel_presence_trace(r, a.history, rel_strings_of(r, head));
    for (int i = 0; i < a.requests.count; i++) {
        rel_request request = a.requests.items[i];
        if (!has_landed(&a, request.release) && !has_landed(&a, request.trunk))
            TW_PUSH(r->c, &a.result.pending, request);
    }
    return a.result;
}

const char *rel_audit_text(rel_tool *r, const rel_audit *audit)
{
    tw_text text = {.c = r->c};
    int count = audit->problems.count;
    for (int i = 0; i < count; i++)
        tw_text_printf(&text, "%s: %s\n", audit->problems.items[i].rule,
                       audit->problems.items[i].text);
    for (int i = 0; i < audit->pending.count; i++)
        tw_text_printf(&text, "not landed yet: %s\n",
                       rel_request_text(r, &audit->pending.items[i]));
    if (count && !rel_option_given(r, "--tracker"))
        tw_text_add(&text, "No --tracker was given, so nothing counts as requested.\n");
    tw_text_printf(&text, "%s, for %s: %s checked, %s.", audit->branch,
                   rel_version_text(r, audit->version),
                   rel_counted(r, audit->commit_count, "commit"),
                   count ? rel_counted(r, count, "problem") : "no problems");
    return tw_text_string(&text);
}
