#include "runtime/checks.h"

#include "base/compiler.h"
#include "base/environment.h"
#include "base/status.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum {
    NAMED_CHECKS = 4,
    LONGEST_QUOTE = 40
};

/* The first NAMED_CHECKS are in the order of their bits. */
static const struct {
    const char *word;
    unsigned checks;
} words[] = {
    {"bounds", TW_CHECK_BOUNDS},
    {"races", TW_CHECK_BOUNDS | TW_CHECK_RACES},
    {"nan", TW_CHECK_BOUNDS | TW_CHECK_NAN},
    {"loaded_nan", TW_CHECK_BOUNDS | TW_CHECK_NAN | TW_CHECK_LOADED_NAN},
    {"1", TW_USUAL_CHECKS},
    {"true", TW_USUAL_CHECKS},
    {"on", TW_USUAL_CHECKS},
    {"yes", TW_USUAL_CHECKS},
    {"0", 0},
    {"false", 0},
    {"off", 0},
    {"no", 0},
    {"", 0},
};

static bool add_word(const char *word, size_t size, unsigned *checks)
{
    for (int i = 0; i < TW_COUNT_OF(words); i++) {
        if (strlen(words[i].word) == size && strncasecmp(word, words[i].word, size) == 0) {
            *checks |= words[i].checks;
            return true;
        }
    }
    return false;
}

static tw_status read_words(const char *setting, const char *text, size_t size, unsigned *checks)
{
    *checks = 0;
    for (size_t begin = 0, end = 0; begin < size; begin = end + 1) {
        end = begin;
        while (end < size && text[end] != ',' && text[end] != ' ')
            end++;
        size_t length = end - begin;
        if (!add_word(text + begin, length, checks))
            return tw_fail(TW_ERROR_VALUE,
                           "%s names no check '%.*s'; give 1, 0, or a list of bounds, races, nan "
                           "and loaded_nan",
                           setting, length < LONGEST_QUOTE ? (int)length : LONGEST_QUOTE,
                           text + begin);
    }
    return TW_OK;
}

tw_status tw_checks_from_option(const tw_arg *value, unsigned *checks)
{
    if (value->kind == TW_ARG_STRING && value->as.string.text)
        return read_words("launch option 'check'", value->as.string.text, value->as.string.size,
                          checks);
    if (value->kind == TW_ARG_BOOL)
        *checks = value->as.boolean ? TW_USUAL_CHECKS : 0;
    else if (value->kind == TW_ARG_INT)
        *checks = value->as.integer.low || value->as.integer.high ? TW_USUAL_CHECKS : 0;
    else if (value->kind != TW_ARG_NONE)
        return tw_fail(TW_ERROR_TYPE, "launch option 'check' must be True or False, or a string "
                                      "such as \"bounds,races,nan\"");
    return TW_OK;
}

tw_status tw_checks_from_environment(unsigned *checks)
{
    const char *text = tw_environment_text("TILEWRIGHT_CHECK");
    return read_words("TILEWRIGHT_CHECK", text, text ? strlen(text) : 0, checks);
}

void tw_checks_spell(unsigned checks, char text[TW_CHECKS_TEXT_SIZE])
{
    text[0] = '\0';
    for (int i = 0; i < NAMED_CHECKS; i++) {
        size_t used = strlen(text);
        if (checks & 1U << i)
            (void)snprintf(text + used, TW_CHECKS_TEXT_SIZE - used, "%s%s", used ? "," : "",
                           words[i].word);
    }
}
