/* Finds the row of the instruction table that a spelling fits. */
#include "ptx/forms.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_DIGITS = 3
};

typedef struct {
    const char *text;
    size_t size;
} piece;

typedef struct {
    piece items[SIM_MAX_WORDS];
    int count;
} pieces;

static bool split(const char *text, const char *separator, pieces *out)
{
    out->count = 0;
    while (*text) {
        if (out->count == SIM_MAX_WORDS)
            return false;
        size_t size = strcspn(text, separator);
        out->items[out->count++] = (piece){text, size};
        text += size;
        if (*text && !*++text)
            return false;
    }
    return true;
}

static bool equals(piece a, const char *text)
{
    return strlen(text) == a.size && memcmp(a.text, text, a.size) == 0;
}

/* The number that the word has in place of the choice's *, or 0 if it differs in more. */
static int number_in(piece choice, piece word)
{
    const char *star = memchr(choice.text, '*', choice.size);
    size_t before = star ? (size_t)(star - choice.text) : 0;
    if (!star || word.size < choice.size || memcmp(choice.text, word.text, before) != 0)
        return 0;
    size_t digits = word.size - choice.size + 1;
    const char *first = word.text + before;
    if (digits > MAX_DIGITS || *first == '0' || strspn(first, "0123456789") != digits ||
        memcmp(star + 1, first + digits, choice.size - before - 1) != 0)
        return 0;
    return (int)strtol(first, NULL, 10);
}

static bool offers(piece group, piece word)
{
    const char *end = group.text + group.size;
    for (const char *at = group.text + (group.text[0] == '?'); at < end;) {
        size_t size = strcspn(at, "| ");
        if ((size == word.size && memcmp(at, word.text, size) == 0) ||
            number_in((piece){at, size}, word))
            return true;
        at += size + 1;
    }
    return false;
}

static bool keeps_its_order(piece word)
{
    sim_word_class class = sim_word_class_of(sim_word_find(word.text, word.size));
    return class == SIM_SPACE || class == SIM_LAYOUT;
}

/* Gives each group of the pattern its word, or an empty one. */
static bool assign_words(const pieces *groups, const pieces *words, piece chosen[SIM_MAX_WORDS])
{
    int last_type = 0;
    int last_ordered = 0;
    memset(chosen, 0, SIM_MAX_WORDS * sizeof *chosen);
    for (int w = 1; w < words->count; w++) {
        piece word = words->items[w];
        int unordered = 0;
        int *last = sim_type_find(word.text, word.size) ? &last_type
                    : keeps_its_order(word)             ? &last_ordered
                                                        : &unordered;
        int g = *last + 1;
        while (g < groups->count && (chosen[g].text || !offers(groups->items[g], word)))
            g++;
        if (g >= groups->count)
            return false;
        chosen[g] = word;
        *last = g;
    }
    for (int g = 1; g < groups->count; g++) {
        if (!chosen[g].text && groups->items[g].text[0] != '?')
            return false;
    }
    return true;
}

static void add_word(sim_spelling *s, piece text)
{
    sim_needs needs = sim_word_needs(text.text, text.size);
    s->needs.features |= needs.features;
    if (needs.version > s->needs.version)
        s->needs.version = needs.version;

    sim_word word = sim_word_find(text.text, text.size);
    sim_word_class class = sim_word_class_of(word);
    s->has[word] = true;
    if (class == SIM_MODE && !s->mode)
        s->mode = word;
    if (class == SIM_SPACE && !s->space)
        s->space = word;
    if (class == SIM_ROUNDING)
        s->rounding = word;
}

static sim_spelling decode(const sim_form *form, const pieces *groups,
                           const piece chosen[SIM_MAX_WORDS])
{
    sim_spelling s = {.form = form, .needs = form->needs};
    int type_count = 0;
    for (int g = 1; g < SIM_MAX_WORDS; g++) {
        if (!chosen[g].text)
            continue;
        s.number += number_in(groups->items[g], chosen[g]);
        sim_type type = sim_type_find(chosen[g].text, chosen[g].size);
        if (type)
            s.types[type_count++] = type;
        else
            add_word(&s, chosen[g]);
    }
    s.bits = sim_types[s.types[0]].bits;
    s.is_signed = sim_types[s.types[0]].kind == SIM_SIGNED;
    s.vector = 1;
    if (s.has[SIM_V2] || s.has[SIM_X2])
        s.vector = 2;
    if (s.has[SIM_V4] || s.has[SIM_X4])
        s.vector = 4;
    if (s.has[SIM_V8])
        s.vector = 8;
    return s;
}

static bool needs_several(piece item)
{
    const char *brace = memchr(item.text, '{', item.size);
    return brace && (brace[1] == '*' || (item.text[0] == '+' && brace[1] != 'n'));
}

static bool takes_shapes(const sim_spelling *s, const char *shapes)
{
    pieces items;
    split(s->form->operands, " ", &items);
    for (int i = 0; i < items.count; i++) {
        piece item = items.items[i];
        if (equals(item, "carry") || equals(item, "=carry") ||
            (equals(item, "policy") && !s->has[SIM_CACHE_HINT]))
            continue;
        if (!*shapes || (needs_several(item) && *shapes != 'v') ||
            (equals(item, "[t]") && *shapes != 'a'))
            return false;
        shapes++;
    }
    return !*shapes;
}

sim_match sim_form_match(const char *text, const char *shapes, sim_spelling *spelling)
{
    pieces words;
    if (!split(text, ".", &words) || !words.count)
        return SIM_WRONG_WORDS;
    size_t name_size = words.items[0].size;
    sim_match best = SIM_UNKNOWN_NAME;
    for (const sim_form *const *table = sim_form_tables; *table; table++) {
        for (const sim_form *form = *table; form->pattern; form++) {
            if (form->pattern[0] != text[0] || strncmp(form->pattern, text, name_size) != 0 ||
                (form->pattern[name_size] && form->pattern[name_size] != ' '))
                continue;
            if (best == SIM_UNKNOWN_NAME)
                best = SIM_WRONG_WORDS;
            pieces groups;
            piece chosen[SIM_MAX_WORDS];
            split(form->pattern, " ", &groups);
            if (!assign_words(&groups, &words, chosen))
                continue;
            *spelling = decode(form, &groups, chosen);
            if (takes_shapes(spelling, shapes))
                return SIM_MATCHED;
            best = SIM_WRONG_OPERANDS;
        }
    }
    return best;
}
