/* The key of a family: all that specialisation decided, as a row of words that can be compared
   whole and read back. The first word holds the options. A value for each parameter follows: a
   head, then what that kind of head calls for. */
#ifndef TW_RUNTIME_KEY_H
#define TW_RUNTIME_KEY_H

#include "runtime/checks.h"
#include "runtime/kernel.h"

enum {
    TW_MAX_KEY_WORDS = 2048,
    TW_KEY_DEBUG = 1,
    TW_KEY_FORM_FMA = 2,
    TW_KEY_WIDE_ADDRESSES = 4,
    TW_KEY_CHECK = 8, /* the lowest bit of the set of checks, and so set if any is */
    TW_KEY_CHECKS = TW_KEY_CHECK * TW_ALL_CHECKS,
    TW_KEY_MAX_STAGES = 255,
    TW_DIVISIBILITY = 16
};

static inline unsigned tw_key_checks(uint64_t word)
{
    return (word & TW_KEY_CHECKS) / TW_KEY_CHECK;
}

#define TW_KEY_INTERPRET (UINT64_C(1) << 63)

/* A GPU's options lie above the switches in the first word, which has none of them for a CPU. */
uint64_t tw_key_pack_gpu(const tw_gpu_options *options);
tw_gpu_options tw_key_unpack_gpu(uint64_t word);

typedef enum tw_head_kind {
    TW_HEAD_SCALAR,
    TW_HEAD_POINTER,
    TW_HEAD_ONE,
    TW_HEAD_TUPLE,   /* `count` values follow, each after its name if the head is flagged */
    TW_HEAD_CONSTANT /* plus a tw_arg_kind; `count` is a number of items, bytes or stars */
} tw_head_kind;

typedef struct tw_head {
    int kind;
    tw_dtype dtype;
    bool flag;        /* a const pointer, a named tuple, or true */
    bool is_multiple; /* of TW_DIVISIBILITY; only in a GPU's key */
    uint32_t count;
} tw_head;

static inline uint64_t tw_head_pack(tw_head head)
{
    return (uint64_t)head.kind | (uint64_t)head.dtype << 8 | (uint64_t)head.flag << 16 |
           (uint64_t)head.is_multiple << 17 | (uint64_t)head.count << 32;
}

typedef struct tw_key {
    int word_count; /* past TW_MAX_KEY_WORDS once the key has overflowed */
    uint64_t words[TW_MAX_KEY_WORDS];
} tw_key;

static inline void tw_key_add(tw_key *key, uint64_t word)
{
    if (key->word_count < TW_MAX_KEY_WORDS)
        key->words[key->word_count++] = word;
    else
        key->word_count = TW_MAX_KEY_WORDS + 1;
}

static inline bool tw_key_overflowed(const tw_key *key)
{
    return key->word_count > TW_MAX_KEY_WORDS;
}

/* Adds a string constant, or with TW_ARG_BUILTIN a builtin's name. */
void tw_key_add_text(tw_key *key, tw_arg_kind kind, const char *text, size_t size);
/* Adds any constant but a tuple or a buffer. */
void tw_key_add_constant(tw_key *key, const tw_arg *constant);

/* Readers move `*at` past what they read. */
tw_head tw_key_read_head(const uint64_t **at);
void tw_key_skip_value(const uint64_t **at);
/* The bindings borrow from the family. `groups` has an entry for each pointer. */
const tw_binding *tw_key_bindings(tw_compiler *c, const tw_family *family, const uint16_t *groups);
/* As in tw_specialisation. These too borrow from the family. */
const tw_arg *tw_key_arguments(tw_compiler *c, const tw_family *family);

#endif
