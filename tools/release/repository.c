#include "repository.h"

#include "encoding.h"
#include "files.h"
#include "version.h"
#include "words.h"

static void adopt_settings(rel_tool *r, const char *text)
{
    rel_settings *settings = rel_settings_parse(r, text);
    r->settings = settings;
    if (!settings->trunk) {
        bool has_main = rel_local_tip(r, "main") || rel_remote_tip(r, "main");
        bool has_master = rel_local_tip(r, "master") || rel_remote_tip(r, "master");
        settings->trunk = has_master && !has_main ? "master" : "main";
    }
}

void rel_repository_open(rel_tool *r)
{
    rel_outcome top = rel_git_try(r, (rel_process){0}, REL_WORDS("rev-parse", "--show-toplevel"));
    if (!top.succeeded || top.output_size < 2)
        rel_fail(r, "run this in the working tree of a git repository; git says: %s", top.errors);
    r->root = tw_arena_string(r->c, top.output, top.output_size - 1);
    if (!rel_git_find(r, "HEAD"))
        rel_fail(r, "this branch has no commits yet");
    const char *path = tw_format(r->c, "%s/" REL_SETTINGS_FILE, r->root);
    adopt_settings(r, rel_file_exists(path) ? rel_file_read_text(r, path) : NULL);
}

void rel_repository_use_settings_of(rel_tool *r, const char *commit)
{
    const char *name = tw_format(r->c, "%s:" REL_SETTINGS_FILE, commit);
    rel_outcome file = rel_git_try(r, (rel_process){0}, REL_WORDS("cat-file", "blob", name));
    const char *text = file.succeeded ? rel_text_decode(r, file.output, file.output_size) : NULL;
    if (text)
        adopt_settings(r, text);
}

void rel_require_whole_history(rel_tool *r)
{
    if (rel_same(rel_git(r, REL_WORDS("rev-parse", "--is-shallow-repository")), "true"))
        rel_fail(r, "this clone is shallow, and the answer depends on the history that it lacks; "
                    "run `git fetch --unshallow --tags`");
}

static void require_nothing_under_way(rel_tool *r)
{
    static const struct {
        const char *file;
        const char *command;
    } marks[] = {
        {REL_PICK_FILE, "tilewright release pick"},
        {"rebase-merge", "git rebase"},
        {"rebase-apply/applying", "git am"},
        {"rebase-apply", "git rebase"},
        {"MERGE_HEAD", "git merge"},
        {"CHERRY_PICK_HEAD", "git cherry-pick"},
        {"REVERT_HEAD", "git revert"},
    };
    const char *folder = rel_git_own_path(r, "");
    for (int i = 0; i < TW_COUNT_OF(marks); i++) {
        const char *command = marks[i].command;
        if (rel_file_exists(tw_format(r->c, "%s%s", folder, marks[i].file)))
            rel_fail(r, "`%s` is unfinished; run `%s --continue` or `%s --abort`", command, command,
                     command);
    }
}

const char *rel_uncommitted_changes(rel_tool *r)
{
    const char *const *words = REL_WORDS("status", "--porcelain", "--untracked-files=no");
    rel_outcome status = rel_git_run(r, (rel_process){0}, words);
    return status.output_size ? tw_arena_string(r->c, status.output, status.output_size - 1) : NULL;
}

void rel_require_clean_tree(rel_tool *r)
{
    require_nothing_under_way(r);
    const char *changes = rel_uncommitted_changes(r);
    if (changes)
        rel_fail(r, "the working tree has uncommitted changes; commit or stash them first:\n%s",
                 changes);
}

const char *rel_require_branch(rel_tool *r)
{
    const char *branch = rel_git_current_branch(r);
    if (!branch)
        rel_fail(r, "the head is detached; `git switch` to a branch first");
    return branch;
}

const char *rel_require_release_branch(rel_tool *r)
{
    const char *branch = rel_require_branch(r);
    rel_version series;
    if (!rel_branch_series(r, branch, &series))
        rel_fail(r, "%s is not a release branch, which is named like %s; `git switch` to one first",
                 branch, r->settings->branch);
    return branch;
}

void rel_require_up_to_date(rel_tool *r, const char *branch)
{
    const char *local = rel_local_tip(r, branch);
    const char *remote = rel_remote_tip(r, branch);
    if (local && remote && !rel_git_is_ancestor(r, remote, local))
        rel_fail(r, "%s/%s has commits that %s lacks; `git pull` them first", r->settings->remote,
                 branch, branch);
}

const char *rel_local_tip(rel_tool *r, const char *branch)
{
    return rel_git_find(r, tw_format(r->c, "refs/heads/%s", branch));
}

const char *rel_remote_tip(rel_tool *r, const char *branch)
{
    return rel_git_find(r, tw_format(r->c, "refs/remotes/%s/%s", r->settings->remote, branch));
}

rel_strings rel_trunk_tips_if_any(rel_tool *r)
{
    const char *trunk = r->settings->trunk;
    const char *found[] = {rel_local_tip(r, trunk), rel_remote_tip(r, trunk)};
    rel_strings tips = {0};
    for (int i = 0; i < TW_COUNT_OF(found); i++) {
        if (found[i])
            TW_PUSH(r->c, &tips, found[i]);
    }
    return tips;
}

rel_strings rel_trunk_tips(rel_tool *r)
{
    rel_strings tips = rel_trunk_tips_if_any(r);
    if (!tips.count)
        rel_fail(r, "the trunk, %s, is not here; fetch it, or set \"trunk\" in " REL_SETTINGS_FILE,
                 r->settings->trunk);
    return tips;
}

/* From https://host/path, ssh://host/path or host:path. A user name or token is left out. */
static const char *web_address(rel_tool *r, const char *remote)
{
    const char *scheme_end = strstr(remote, "://");
    const char *host = scheme_end ? scheme_end + strlen("://") : remote;
    const char *path = host + strcspn(host, scheme_end ? "/" : ":/");
    if (path == host || *path != (scheme_end ? '/' : ':'))
        return NULL;
    const char *at_sign = memrchr(host, '@', (size_t)(path - host));
    host = at_sign ? at_sign + 1 : host;
    size_t host_size = strcspn(host, rel_after(remote, "http") ? "/" : ":/");
    path = rel_skip(path, ":/");
    size_t size = strlen(path);
    while (size && path[size - 1] == '/')
        size--;
    if (size > strlen(".git") && rel_after(path + size - strlen(".git"), ".git"))
        size -= strlen(".git");
    return tw_format(r->c, "https://%.*s/%.*s", (int)host_size, host, (int)size, path);
}

const char *rel_repository_url(rel_tool *r)
{
    if (r->settings->url)
        return r->settings->url;
    const char *key = tw_format(r->c, "remote.%s.url", r->settings->remote);
    rel_outcome remote = rel_git_try(r, (rel_process){0}, REL_WORDS("config", "--get", key));
    return remote.succeeded ? web_address(r, rel_trim(r, remote.output)) : NULL;
}

const char *rel_project_name(rel_tool *r)
{
    if (r->settings->name)
        return r->settings->name;
    const char *url = rel_repository_url(r);
    return strrchr(url ? url : r->root, '/') + 1;
}
