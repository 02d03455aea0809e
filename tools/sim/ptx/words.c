#include "ptx/words.h"

#include "base/compiler.h"

#include <string.h>

#define TYPE_FACTS(id, text, kind, bits, element, elements) \
    {text, SIM_##kind, bits, SIM_##element, elements},
const sim_type_facts sim_types[SIM_TYPE_COUNT] = {SIM_TYPES(TYPE_FACTS)};

#define WORD_FACTS(id, text, class) {text, SIM_##class},
static const struct {
    const char *text;
    sim_word_class class;
} words[SIM_WORD_COUNT] = {SIM_WORDS(WORD_FACTS)};

/* The first row that a word starts with applies. */
static const struct {
    const char *start;
    sim_needs needs;
} newer_words[] = {
    {"shared::cluster", {78, SIM_CLUSTERS}},
    {"shared::cta", {78, 0}},
    {"cluster", {78, SIM_CLUSTERS}},
    {"mmio", {82, 0}},
    {"param::", {83, 0}},
    {"L1::", {74, 0}},
    {"L2::", {74, 0}},
    {"xorsign", {72, SIM_XORSIGN}},
};

static bool is(const char *known, const char *text, size_t size)
{
    return size && known[0] == text[0] && strlen(known) == size && memcmp(known, text, size) == 0;
}

sim_type sim_type_find(const char *text, size_t size)
{
    for (int i = 0; i < SIM_TYPE_COUNT; i++) {
        if (is(sim_types[i].name, text, size))
            return (sim_type)i;
    }
    return SIM_NO_TYPE;
}

sim_word sim_word_find(const char *text, size_t size)
{
    const char *colon = memchr(text, ':', size);
    size_t stem = colon ? (size_t)(colon - text) : size;
    for (int i = 0; i < SIM_WORD_COUNT; i++) {
        if (is(words[i].text, text, words[i].class == SIM_SPACE ? stem : size))
            return (sim_word)i;
    }
    return SIM_NO_WORD;
}

const char *sim_word_text(sim_word word)
{
    return words[word].text;
}

sim_word_class sim_word_class_of(sim_word word)
{
    return words[word].class;
}

sim_needs sim_word_needs(const char *text, size_t size)
{
    for (int i = 0; i < TW_COUNT_OF(newer_words); i++) {
        size_t length = strlen(newer_words[i].start);
        if (size >= length && memcmp(text, newer_words[i].start, length) == 0)
            return newer_words[i].needs;
    }
    return (sim_needs){0};
}
