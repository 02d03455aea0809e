#include "criteria.h"

#include "form.h"
#include "words.h"

static int count_kinds(rel_criteria list)
{
    unsigned seen = 0;
    for (int i = 0; i < list.count; i++)
        seen |= 1U << list.items[i];
    return __builtin_popcount(seen & ~(1U << REL_NO_CATEGORY));
}

/* Reads the list that starts at line `*at`, and moves to its last entry. */
static rel_criteria read_list(rel_tool *r, rel_strings lines, int *at)
{
    rel_criteria list = {0};
    for (int i = *at; i < lines.count; i++) {
        int number = 0;
        const char *entry = rel_form_after_numbering(lines.items[i], &number);
        if (!entry)
            continue;
        /* Markdown also counts up through neighbouring entries that are all numbered 1. */
        if (number != list.count + 1 && (number != 1 || i != *at + 1))
            break;
        TW_PUSH(r->c, &list, rel_category_in_text(r, entry));
        *at = i;
    }
    return list;
}

static bool announces_criteria(rel_tool *r, const char *line)
{
    line = rel_lower_case(r, line);
    return strstr(line, "criteri") || strstr(line, "categor");
}

/* An issue may also number the steps of asking, which name at most one category. */
rel_criteria rel_criteria_find(rel_tool *r, rel_strings lines)
{
    rel_criteria best = {0};
    const char *heading = "";
    for (int i = 0; i < lines.count; i++) {
        int number = 0;
        if (rel_form_after_numbering(lines.items[i], &number) && number == 1) {
            rel_criteria list = read_list(r, lines, &i);
            bool is_criteria = count_kinds(list) > 1 || announces_criteria(r, heading);
            if (is_criteria && (!best.count || count_kinds(list) > count_kinds(best)))
                best = list;
        }
        if (*lines.items[i])
            heading = lines.items[i];
    }
    if (best.count)
        return best;
    for (int category = REL_REGRESSION; category < REL_CATEGORY_END; category++)
        TW_PUSH(r->c, &best, (rel_category)category);
    return best;
}

rel_category rel_criteria_apply(rel_tool *r, rel_criteria criteria, const char *text)
{
    int number = 0;
    const char *rest = rel_read_number(rel_skip(text, " *_`(#"), &number);
    /* Not "3x slower", "2-D sums crash" or "2.1 regressed". */
    bool stands_alone = rest && !rel_is_alphanumeric(rest[0]) &&
                        !(rest[0] == '-' && rel_is_alphanumeric(rest[1])) &&
                        !(rest[0] == '.' && rel_is_digit(rest[1]));
    if (stands_alone && number >= 1 && number <= criteria.count)
        return criteria.items[number - 1];
    return rel_category_in_text(r, text);
}
