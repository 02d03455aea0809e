#include "github.h"

#include "settings.h"
#include "words.h"

#include <time.h>

/* GitHub's search gives no more than this. */
enum {
    MAX_RESULTS = 1000
};

typedef struct {
    const char *noun;
    const char *state; /* also the qualifier for its date */
    const char *fields;
} query;

rel_outcome rel_github_try(rel_tool *r, const char *input, const char *const *words)
{
    const char *url = r->settings->url;
    rel_process process = {.input = input};
    if (url) {
        process.variable = "GH_REPO";
        process.value = strstr(url, "://") + strlen("://");
    }
    return rel_process_run(r, process, REL_WORDS("gh"), words);
}

static const char *time_text(rel_tool *r, int64_t seconds)
{
    time_t moment = (time_t)seconds;
    struct tm parts;
    char text[64];
    if (!gmtime_r(&moment, &parts) || !strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &parts))
        rel_fail(r, "a commit has an impossible date");
    return tw_format(r->c, "%s", text);
}

static void search(rel_tool *r, const query *kind, int64_t from, int64_t to, rel_records *found)
{
    const char *period =
        tw_format(r->c, "%s:%s..%s", kind->state, time_text(r, from), time_text(r, to));
    const char *limit = tw_format(r->c, "%d", MAX_RESULTS);
    rel_outcome answer =
        rel_github_try(r, NULL,
                       REL_WORDS(kind->noun, "list", "--state", kind->state, "--search", period,
                                 "--limit", limit, "--json", kind->fields));
    if (!answer.succeeded)
        rel_fail(r, "`gh %s list` failed: %s", kind->noun, answer.errors);
    json_object *records = rel_json_parse(r, rel_trim(r, answer.output), "gh's answer");
    if (!json_object_is_type(records, json_type_array))
        rel_fail(r, "`gh %s list` did not answer with a list", kind->noun);
    if (rel_json_length(records) < MAX_RESULTS) {
        for (size_t i = 0; i < rel_json_length(records); i++)
            TW_PUSH(r->c, found, json_object_array_get_idx(records, i));
        return;
    }
    if (from >= to)
        rel_fail(r, "GitHub has more than its limit of %d results for %s", MAX_RESULTS, period);
    int64_t middle = from + (to - from) / 2;
    search(r, kind, from, middle, found);
    search(r, kind, middle + 1, to, found);
}

rel_records rel_github_merged_pulls(rel_tool *r, int64_t from, int64_t to)
{
    rel_records found = {0};
    search(r, &(query){"pr", "merged", "number,title,author,mergeCommit"}, from, to, &found);
    return found;
}

rel_records rel_github_closed_issues(rel_tool *r, int64_t from, int64_t to)
{
    rel_records found = {0};
    search(r, &(query){"issue", "closed", "number,title"}, from, to, &found);
    return found;
}

/* gh spells a bot as "app/name", and a deleted account as a bot with no name. */
const char *rel_github_handle(rel_tool *r, json_object *pull)
{
    json_object *author = rel_json_member(pull, "author", json_type_object);
    const char *login = rel_or_empty(rel_json_text(author, "login"));
    const char *bot = rel_after(login, "app/");
    if (!*(bot ? bot : login))
        return NULL;
    return bot ? tw_format(r->c, "@%s[bot]", bot) : tw_format(r->c, "@%s", login);
}
