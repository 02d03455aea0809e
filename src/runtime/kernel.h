/* A kernel and its variants. After creation a kernel only ever gains variants, each published with
   one compare-and-swap, so look-ups take no lock and a fork can interrupt nothing. */
#ifndef TW_RUNTIME_KERNEL_H
#define TW_RUNTIME_KERNEL_H

#include "compile/compile.h"

#include <stdatomic.h>
#include <tilewright/kernel.h>

enum {
    TW_TRIE_BITS = 2,
    TW_TRIE_WIDTH = 1 << TW_TRIE_BITS
};

/* The variants of one key, which differ only in their alias groups. A node of a hash trie. */
typedef struct tw_family {
    _Atomic(struct tw_family *) children[TW_TRIE_WIDTH];
    _Atomic(tw_variant *) variants;
    tw_kernel *kernel;
    uint64_t hash;
    int word_count;
    uint64_t words[];
} tw_family;

struct tw_variant {
    tw_variant *next;
    tw_family *family;
    tw_compiled compiled;
    unsigned distrusted; /* features that it does without, since a GPU gets them wrong */
    char target[TW_CHIP_NAME_SIZE];
    uint16_t groups[]; /* one for each pointer */
};

struct tw_kernel {
    atomic_size_t references;
    _Atomic(tw_family *) families;
    const char *name;
    tw_kernel_parameter *parameters;
    int parameter_count;
    int positional_count; /* how many parameters come before any variadic or keyword-only one */
    int variadic;         /* the index of the variadic parameter, or -1 */
    /* The defaults of these options, from the environment. */
    bool wide_addresses;
    unsigned checks;
    /* Where launches on host memory go instead of the CPU, from the environment. */
    int simulated_capability; /* 0 for none */
    int staging_device;       /* TW_CPU for none */
    unsigned withheld;        /* features of chips that the environment says to do without */
    bool is_self_check;
    /* The debugging modes, from the environment. */
    bool interprets;
    bool compares;
    int compared_capability; /* 0 unless a chip to simulate is named */
    tw_host host;
    void *function;
    tw_module *module; /* may be NULL */
    /* Its derivatives, by mode, go when it does, and a reference to one is a reference to it. */
    _Atomic(tw_kernel *) derived[2];
    struct tw_derivative *derivative; /* NULL unless it is one */
    tw_compiler arena;
    /* If set, gives the name under which the profiler shows a variant. */
    const char *(*title_of)(tw_compiler *c, const tw_kernel *kernel, const tw_binding *bindings);
    /* Kernels that call this one's function, and go when it does. Each is a copy of its `model`. */
    _Atomic(tw_kernel *) twins;
    tw_kernel *next_twin;
    const tw_kernel *model;
    const tw_kernel *owner;
};

/* Whatever its count of references. Accepts NULL. */
void tw_kernel_free(tw_kernel *kernel);
/* Moves the texts and tuples that the argument points to into the arena. */
void tw_arg_copy_contents(tw_compiler *c, tw_arg *arg);

#endif
