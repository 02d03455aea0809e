#include "step.h"

#include "command.h"
#include "git.h"
#include "interrupts.h"
#include "triggers.h"
#include "words.h"

#include <stdio.h>
#include <unistd.h>

#define TRAILER "Release-Step: "

static rel_edit *edit_of(rel_tool *r, rel_step *step, const char *file)
{
    for (int i = 0; i < step->edits.count; i++) {
        if (rel_same(step->edits.items[i]->file, file))
            return step->edits.items[i];
    }
    rel_edit *edit = TW_NEW(r->c, rel_edit);
    edit->file = file;
    edit->before = edit->after = rel_git_file(r, step->base, file);
    TW_PUSH(r->c, &step->edits, edit);
    return edit;
}

static void set_places(rel_tool *r, rel_step *step, rel_places places, rel_fields fields)
{
    for (int i = 0; i < places.count; i++) {
        rel_edit *edit = edit_of(r, step, places.items[i].file);
        rel_place_search(r, places.items[i], edit->after);
        edit->after = rel_template_rewrite(r, places.items[i].pattern, edit->after, fields);
    }
}

void rel_step_set_version(rel_tool *r, rel_step *step, rel_version version)
{
    rel_settings_require(r, "versions", r->settings->versions.count);
    set_places(r, step, r->settings->versions, rel_version_fields(version));
}

void rel_step_set_publishing(rel_tool *r, rel_step *step, bool is_on)
{
    set_places(r, step, r->settings->publishing, (rel_fields){.values[REL_SWITCH] = is_on});
}

void rel_step_set_triggers(rel_tool *r, rel_step *step, const char *branch)
{
    const rel_settings *settings = r->settings;
    for (int i = 0; i < settings->workflows.count; i++) {
        rel_edit *edit = edit_of(r, step, settings->workflows.items[i]);
        if (!edit->after)
            rel_fail(r, REL_SETTINGS_FILE " names %s, but no such file is committed", edit->file);
        edit->after = rel_triggers_retarget(r, edit->after, settings->trunk, branch);
        if (!edit->after)
            rel_fail(r,
                     "%s does not list %s under on.push.branches; add it there, or take the file "
                     "out of \"workflows\" in " REL_SETTINGS_FILE,
                     edit->file, settings->trunk);
    }
}

static bool is_empty(const rel_step *step)
{
    for (int i = 0; i < step->edits.count; i++) {
        if (!rel_same(step->edits.items[i]->before, step->edits.items[i]->after))
            return false;
    }
    return true;
}

/* No edit adds or removes a line. */
void rel_step_show(rel_tool *r, const rel_step *step)
{
    for (int i = 0; i < step->edits.count; i++) {
        const rel_edit *edit = step->edits.items[i];
        rel_strings before = rel_lines(r, edit->before);
        rel_strings after = rel_lines(r, edit->after);
        for (int j = 0; j < before.count && j < after.count; j++) {
            if (!rel_same(before.items[j], after.items[j]))
                rel_note("  %s:%d: %s", edit->file, j + 1, rel_trim(r, after.items[j]));
        }
    }
}

static const char *index_entries(rel_tool *r, const rel_step *step)
{
    tw_text entries = {.c = r->c};
    for (int i = 0; i < step->edits.count; i++) {
        const rel_edit *edit = step->edits.items[i];
        const char *old = rel_git(r, REL_WORDS("ls-tree", step->base, "--", edit->file));
        const char *blob =
            rel_git_with_input(r, edit->after, REL_WORDS("hash-object", "-w", "--stdin"));
        tw_text_printf(&entries, "%.*s %s\t%s\n", (int)strcspn(old, " "), old, blob, edit->file);
    }
    return tw_text_string(&entries);
}

static const char *write_tree(rel_tool *r, const rel_step *step)
{
    const char *index = rel_git_own_path(r, tw_format(r->c, "tilewright-index-%d", (int)getpid()));
    rel_process aside = {
        .input = index_entries(r, step), .variable = "GIT_INDEX_FILE", .value = index};
    sigset_t held = rel_interrupts_hold();
    rel_git_run(r, aside, REL_WORDS("read-tree", step->base));
    rel_git_run(r, aside, REL_WORDS("update-index", "--index-info"));
    const char *tree = rel_git_run(r, aside, REL_WORDS("write-tree")).output;
    (void)remove(index);
    rel_interrupts_release(&held);
    return rel_trim(r, tree);
}

const char *rel_step_commit(rel_tool *r, const rel_step *step, const char *subject)
{
    const char *message = tw_format(r->c, "%s\n\n" TRAILER "%s %s\n", subject, r->command->name,
                                    rel_join(r, r->operands, " "));
    /* commit-tree does not read this setting itself. */
    const char *signs =
        rel_git(r, REL_WORDS("config", "--type=bool", "--default=false", "commit.gpgSign"));
    const char *signing = rel_same(signs, "true") ? "--gpg-sign" : "--no-gpg-sign";
    return rel_git_with_input(
        r, message, REL_WORDS("commit-tree", signing, "-p", step->base, write_tree(r, step)));
}

void rel_step_advance(rel_tool *r, const char *commit)
{
    rel_git_change(r, REL_WORDS("merge", "--quiet", "--ff-only", commit));
}

void rel_step_finish(rel_tool *r, const rel_step *step, const char *subject)
{
    if (is_empty(step)) {
        rel_note("Nothing to change: the files say so already.");
        return;
    }
    if (!rel_is_dry_run(r))
        rel_step_advance(r, rel_step_commit(r, step, subject));
    rel_note("%s \"%s\":", rel_is_dry_run(r) ? "Would commit" : "Committed", subject);
    rel_step_show(r, step);
}

const char *rel_file_with_publishing_off(rel_tool *r, const char *commit)
{
    rel_places places = r->settings->publishing;
    for (int i = 0; i < places.count; i++) {
        rel_place place = places.items[i];
        rel_matches matches = rel_place_search(r, place, rel_git_file(r, commit, place.file));
        for (int j = 0; j < matches.count; j++) {
            if (!matches.items[j].fields.values[REL_SWITCH])
                return place.file;
        }
    }
    return NULL;
}

bool rel_step_is_marked(const rel_commit *commit)
{
    return strstr(commit->message, "\n" TRAILER) != NULL;
}

bool rel_step_is_cut(const rel_commit *commit)
{
    return strstr(commit->message, "\n" TRAILER "cut ") != NULL;
}

static bool names_file(rel_places places, const char *file)
{
    for (int i = 0; i < places.count; i++) {
        if (rel_same(places.items[i].file, file))
            return true;
    }
    return false;
}

static const char *blank_places(rel_tool *r, rel_places places, const char *file, const char *text)
{
    for (int i = 0; i < places.count; i++) {
        if (rel_same(places.items[i].file, file))
            text = rel_template_rewrite(r, places.items[i].pattern, text, (rel_fields){{0}});
    }
    return text;
}

/* A file with everything that a step may change set to one value. NULL if a step never edits it. */
static const char *neutral_text(rel_tool *r, const char *commit, const char *file,
                                const char *branch)
{
    const rel_settings *settings = r->settings;
    bool is_workflow = rel_strings_have(settings->workflows, file);
    if (!is_workflow && !names_file(settings->versions, file) &&
        !names_file(settings->publishing, file))
        return NULL;
    const char *text = rel_git_file(r, commit, file);
    if (!text)
        return NULL;
    text = blank_places(r, settings->versions, file, text);
    text = blank_places(r, settings->publishing, file, text);
    return is_workflow ? rel_triggers_retarget(r, text, settings->trunk, branch) : text;
}

bool rel_step_is_genuine(rel_tool *r, const rel_commit *commit, const char *branch)
{
    if (!rel_step_is_marked(commit) || commit->parents.count != 1)
        return false;
    const char *parent = commit->parents.items[0]->hash;
    const char *const *words =
        REL_WORDS("diff-tree", "-r", "-z", "--name-only", parent, commit->hash);
    rel_outcome changed = rel_git_run(r, (rel_process){0}, words);
    const char *end = changed.output + changed.output_size;
    for (const char *file = changed.output; file < end; file += strlen(file) + 1) {
        const char *before = neutral_text(r, parent, file, branch);
        const char *after = neutral_text(r, commit->hash, file, branch);
        if (!before || !after || !rel_same(before, after))
            return false;
    }
    return true;
}
