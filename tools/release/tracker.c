#include "tracker.h"

#include "criteria.h"
#include "encoding.h"
#include "files.h"
#include "form.h"
#include "words.h"

enum {
    MAX_REQUESTS = 10000
};

typedef struct {
    rel_tool *r;
    rel_criteria criteria;
    rel_requests requests;
    tw_map seen;
    rel_request current;
    rel_label last_label;
    bool has_met_form;
    bool is_in_field;
    bool has_numbered_bullets;
} reader;

/* The same for a request and its repeats. */
static const char *identity(rel_tool *r, const rel_request *request)
{
    bool has_release = request->release.pulls.count || request->release.hashes.count;
    rel_references field = has_release ? request->release : request->trunk;
    rel_strings items = rel_lines(r, rel_replace(r, rel_references_text(r, field), ", ", "\n"));
    rel_strings_sort(items);
    return tw_format(r->c, "%d %s", has_release, rel_join(r, items, " "));
}

static void end_request(reader *in)
{
    rel_tool *r = in->r;
    rel_request request = in->current;
    in->current = (rel_request){.category_text = ""};
    in->last_label = REL_NO_LABEL;
    in->is_in_field = in->has_numbered_bullets = false;
    if (!request.trunk.pulls.count && !request.trunk.hashes.count && !request.release.pulls.count &&
        !request.release.hashes.count)
        return;
    const char *key = identity(r, &request);
    if (rel_map_get(&in->seen, key))
        return;
    if (in->requests.count == MAX_REQUESTS)
        rel_fail(r, "the tracker has more than the limit of %d requests", MAX_REQUESTS);
    rel_map_put(r, &in->seen, key, in);
    TW_PUSH(r->c, &in->requests, request);
}

static void read_category(reader *in, const char *line)
{
    int number = 0;
    const char *numbered = rel_form_after_numbering(line, &number);
    const char *text = rel_form_after_bullet(line);
    /* "1. Critical" has a bullet only if the other fields' lists are numbered too. */
    if (!text || (numbered && !(*numbered && in->has_numbered_bullets)))
        text = line;
    in->current.category_text = text;
    in->current.category = rel_criteria_apply(in->r, in->criteria, text);
    in->is_in_field = false;
}

static void read_references(reader *in, const char *line, bool follows_label)
{
    const char *item = rel_form_after_bullet(line);
    if (!item && !follows_label && !rel_starts_with_reference(line) && !rel_hash_length(line)) {
        in->is_in_field = false;
        return;
    }
    in->has_numbered_bullets |= item && rel_is_digit(*line);
    bool is_trunk = in->last_label == REL_TRUNK_LABEL;
    rel_references_add(in->r, is_trunk ? &in->current.trunk : &in->current.release,
                       item ? item : line);
}

static void read_line(reader *in, const char *line)
{
    const char *value = NULL;
    rel_label label = rel_form_label(line, &value);
    if (label) {
        if (label <= in->last_label)
            end_request(in);
        in->last_label = label;
        in->is_in_field = in->has_met_form = true;
        line = value;
    } else if (rel_form_is_break(line)) {
        end_request(in);
    }
    if (!in->is_in_field || !*line)
        return;
    if (in->last_label == REL_CATEGORY_LABEL)
        read_category(in, line);
    else
        read_references(in, line, label != REL_NO_LABEL);
}

/* Trimmed, and without quotations and code fences. */
static rel_strings own_lines(rel_tool *r, const char *text)
{
    rel_strings all = rel_lines(r, text);
    rel_strings lines = {0};
    for (int i = 0; i < all.count; i++) {
        const char *line = *all.items[i] ? rel_trim(r, all.items[i]) : "";
        if (*line != '>' && !rel_after(line, "```"))
            TW_PUSH(r->c, &lines, line);
    }
    return lines;
}

static void read_comment(reader *in, rel_strings lines)
{
    for (int i = 0; i < lines.count; i++)
        read_line(in, lines.items[i]);
    end_request(in);
}

/* Nothing marks the end of the issue's own text, but its criteria come before its form. */
static void read_thread(reader *in, const char *text)
{
    rel_strings lines = own_lines(in->r, text);
    rel_strings opening = {.items = lines.items};
    const char *value = NULL;
    while (opening.count < lines.count && !rel_form_label(lines.items[opening.count], &value))
        opening.count++;
    in->criteria = rel_criteria_find(in->r, opening);
    read_comment(in, lines);
}

static rel_strings body_lines(rel_tool *r, json_object *comment, const char *path)
{
    const char *body = rel_json_text(comment, "body");
    body = body ? rel_text_decode(r, body, strlen(body)) : NULL;
    if (!body)
        rel_fail(r, "%s has a comment without a \"body\" of text", path);
    return own_lines(r, body);
}

static void read_json(reader *in, const char *text, const char *path)
{
    rel_tool *r = in->r;
    json_object *issue = rel_json_parse(r, text, path);
    json_object *comments = rel_json_member(issue, "comments", json_type_array);
    if (!comments || !rel_json_text(issue, "body"))
        rel_fail(r, "%s is JSON, but not from `gh issue view NUMBER --json body,comments`", path);
    rel_strings opening = body_lines(r, issue, path);
    in->criteria = rel_criteria_find(r, opening);
    read_comment(in, opening);
    for (size_t i = 0; i < rel_json_length(comments); i++)
        read_comment(in, body_lines(r, json_object_array_get_idx(comments, i), path));
}

/* NULL unless it is JSON, which may be pasted under a remark or in a code fence. */
static const char *json_within(rel_tool *r, const char *text)
{
    const char *start = rel_skip(text, " \n");
    while (*start && strchr("#/`", *start))
        start = rel_skip(strchrnul(start, '\n'), " \n");
    /* Text from a browser may start with a bracket too. */
    if (*rel_skip(start, "[ \n") != '{')
        return NULL;
    const char *fence = strstr(start, "\n```");
    return fence ? tw_arena_string(r->c, start, (size_t)(fence - start)) : start;
}

rel_requests rel_tracker_read(rel_tool *r, const char *path)
{
    const char *text = rel_file_read_text(r, path);
    const char *name = rel_same(path, "-") ? "standard input" : path;
    if (!*rel_skip(text, " \n"))
        rel_fail(r, "%s is empty, so it is not a tracker", name);
    reader in = {.r = r, .current.category_text = ""};
    const char *json = json_within(r, text);
    if (json)
        read_json(&in, json, name);
    else
        read_thread(&in, text);
    if (!in.has_met_form)
        rel_note("%s has no request form, even a blank one; is it the tracker?", name);
    return in.requests;
}

const char *rel_request_text(rel_tool *r, const rel_request *request)
{
    return tw_format(r->c, "trunk %s; release %s", rel_references_text(r, request->trunk),
                     rel_references_text(r, request->release));
}

static void add_numbers(rel_tool *r, json_object *object, const char *key, rel_numbers numbers)
{
    json_object *array = rel_json_add_array(r, object, key);
    for (int i = 0; i < numbers.count; i++)
        rel_json_add_number(r, array, NULL, numbers.items[i]);
}

void rel_request_add_json(rel_tool *r, json_object *array, const rel_request *request)
{
    json_object *object = rel_json_add_object(r, array, NULL);
    add_numbers(r, object, "trunk", request->trunk.pulls);
    add_numbers(r, object, "release", request->release.pulls);
    rel_json_add_text(r, object, "category", rel_category_name(request->category));
}
