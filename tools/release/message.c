#include "message.h"

#include "references.h"
#include "words.h"

#define MERGE_OPENING "Merge pull request #"

/* Reads "(#N)" and returns what follows, or NULL. */
static const char *read_mark(const char *text, int *number)
{
    text = rel_after(text, "(#");
    text = text ? rel_read_number(text, number) : NULL;
    return text ? rel_after(text, ")") : NULL;
}

/* Newer gits call the revert of a revert "Reapply". */
static const char *quoted_subject(const char *subject)
{
    const char *quoted = rel_after(subject, "Revert \"");
    quoted = quoted ? quoted : rel_after(subject, "Reapply \"");
    return quoted && strchr(quoted, '"') ? quoted : NULL;
}

int rel_subject_number(const char *subject)
{
    int last = 0;
    const char *digits = rel_after(subject, MERGE_OPENING);
    if (digits && rel_read_number(digits, &last))
        return last;
    const char *at = quoted_subject(subject) ? strrchr(subject, '"') : subject;
    for (; (at = strstr(at, "(#")); at++) {
        int number = 0;
        if (read_mark(at, &number))
            last = number;
    }
    return last;
}

/* Where the "(#N)" that ends the first `size` bytes starts, spaces before it included. */
static size_t before_final_mark(const char *subject, size_t size, int *number)
{
    const char *mark = memrchr(subject, '(', size);
    if (!mark || read_mark(mark, number) != subject + size)
        return size;
    while (mark > subject && mark[-1] == ' ')
        mark--;
    return (size_t)(mark - subject);
}

rel_numbers rel_subject_trailing_numbers(rel_tool *r, const char *subject)
{
    rel_numbers numbers = {0};
    for (size_t size = strlen(subject);;) {
        int number = 0;
        size_t shorter = before_final_mark(subject, size, &number);
        if (shorter == size)
            return numbers;
        TW_PUSH(r->c, &numbers, number);
        size = shorter;
    }
}

const char *rel_message_title(rel_tool *r, const char *subject, const char *message)
{
    if (rel_after(subject, MERGE_OPENING)) {
        const char *body = rel_skip(message + strcspn(message, "\n"), " \r\n");
        return *body ? tw_arena_string(r->c, body, strcspn(body, "\n")) : subject;
    }
    int number = 0;
    return tw_arena_string(r->c, subject, before_final_mark(subject, strlen(subject), &number));
}

static bool starts_line(const char *message, const char *at)
{
    while (at > message && (at[-1] == ' ' || at[-1] == '\t'))
        at--;
    return at == message || at[-1] == '\n';
}

static rel_strings hashes_after(rel_tool *r, const char *message, const char *opening)
{
    rel_strings hashes = {0};
    for (const char *at = message; (at = strstr(at, opening)); at++) {
        /* GitHub wraps a squashed message, which can move the hash to the next line. */
        const char *hash = rel_skip(at + strlen(opening), " \r\n");
        if (starts_line(message, at) && rel_hash_length(hash))
            TW_PUSH(r->c, &hashes, tw_arena_string(r->c, hash, rel_hash_length(hash)));
    }
    return hashes;
}

rel_strings rel_message_picks(rel_tool *r, const char *message)
{
    return hashes_after(r, message, "(cherry picked from commit");
}

rel_strings rel_message_reverts(rel_tool *r, const char *message)
{
    return hashes_after(r, message, "This reverts commit");
}

int rel_message_reverted_number(rel_tool *r, const char *subject, const char *message)
{
    const char *quoted = rel_after(subject, "Revert \"");
    if (!quoted || !strchr(quoted, '"'))
        return 0;
    int number = 0;
    const char *line = strstr(message, "\nReverts ");
    if (line && rel_reference_read(line + strlen("\nReverts "), &number))
        return number;
    size_t size = (size_t)(strrchr(quoted, '"') - quoted);
    return rel_subject_number(tw_arena_string(r->c, quoted, size));
}
