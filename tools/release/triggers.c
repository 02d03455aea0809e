#include "triggers.h"

#include "words.h"

static const char *const trigger_path[] = {"on", "push", "branches"};

enum {
    PATH_DEPTH = TW_COUNT_OF(trigger_path),
    MAX_DEPTH = 32
};

typedef struct {
    int column; /* of the key, or inside brackets their depth */
    bool is_in_brackets;
    bool is_on_path;
} open_key;

typedef struct {
    open_key keys[MAX_DEPTH];
    int depth;
    int brackets;
} position;

static bool is_word(const char *at, size_t size, const char *word)
{
    return size == strlen(word) && rel_after(at, word);
}

/* A list's dashes may stand in the same column as their key. */
static void start_line(position *p, int column, bool is_item)
{
    while (!p->brackets && p->depth && p->keys[p->depth - 1].column >= column + is_item)
        p->depth--;
}

/* At a comma or a closing bracket. */
static void end_entry(position *p)
{
    while (p->depth && p->keys[p->depth - 1].is_in_brackets &&
           p->keys[p->depth - 1].column >= p->brackets)
        p->depth--;
}

static void open_new_key(position *p, const char *word, size_t size, int column)
{
    if (p->depth == MAX_DEPTH)
        return;
    bool follows = p->depth < PATH_DEPTH && (!p->depth || p->keys[p->depth - 1].is_on_path);
    p->keys[p->depth] = (open_key){
        .column = p->brackets ? p->brackets : column,
        .is_in_brackets = p->brackets > 0,
        .is_on_path = follows && is_word(word, size, trigger_path[p->depth]),
    };
    p->depth++;
}

/* Brackets elsewhere may be in scripts or expressions, where they need not balance. */
static void pass_punctuation(position *p, char mark)
{
    if (!p->depth || !p->keys[0].is_on_path)
        return;
    if (p->brackets && strchr(",]}", mark))
        end_entry(p);
    p->brackets += (mark == '[' || mark == '{') - (p->brackets && (mark == ']' || mark == '}'));
}

/* Copies one line, and returns whether it lists the trunk or the branch as a trigger. */
static bool edit_line(tw_text *out, position *p, const char *line, const char *trunk,
                      const char *branch)
{
    const char *at = rel_skip(line, " ");
    if (*at && !strchr("#\r", *at))
        start_line(p, (int)(at - line), *at == '-');
    const char *copied = line;
    bool is_listed = false;
    while (*at && *at != '#') {
        bool is_quoted = *at == '"' || *at == '\'';
        const char *word = at + is_quoted;
        size_t size = strcspn(word, is_quoted ? (const char[]){*at, 0} : " \t\r,:[]{}");
        if (!size && !is_quoted) {
            pass_punctuation(p, *at++);
            continue;
        }
        const char *next = word + size + (is_quoted && word[size]);
        if (*rel_skip(next, " ") == ':') {
            open_new_key(p, word, size, (int)(at - line));
        } else if (p->depth == PATH_DEPTH && p->keys[PATH_DEPTH - 1].is_on_path &&
                   (is_word(word, size, trunk) || is_word(word, size, branch))) {
            tw_text_append(out, copied, (size_t)(word - copied));
            tw_text_add(out, branch);
            copied = word + size;
            is_listed = true;
        }
        at = next;
    }
    tw_text_add(out, copied);
    return is_listed;
}

const char *rel_triggers_retarget(rel_tool *r, const char *workflow, const char *trunk,
                                  const char *branch)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    tw_text out = {.c = r->c};
    if (rel_after(workflow, byte_order_mark)) {
        tw_text_add(&out, byte_order_mark);
        workflow += strlen(byte_order_mark);
    }
    rel_strings lines = rel_lines(r, workflow);
    position p = {0};
    bool is_listed = false;
    for (int i = 0; i < lines.count; i++) {
        is_listed |= edit_line(&out, &p, lines.items[i], trunk, branch);
        if (i + 1 < lines.count || workflow[strlen(workflow) - 1] == '\n')
            tw_text_add(&out, "\n");
    }
    return is_listed ? tw_text_string(&out) : NULL;
}
