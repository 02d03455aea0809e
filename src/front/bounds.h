/* What the front end refuses with TW_ERROR_LIMIT. Tile size and rank are in ir/ir.h. The depths are
   chosen so that compiling fits a thread stack of 1 MiB. */
#ifndef TW_FRONT_BOUNDS_H
#define TW_FRONT_BOUNDS_H

enum {
    TW_MAX_STEPPED_OPERANDS = 20000, /* of a kernel's stops; past it, `next` is given up */
    TW_MAX_SOURCE_BYTES = 4 << 20,
    TW_MAX_MODULE_FILES = 4096,
    TW_MAX_IMPORT_DEPTH = 16,      /* files that pass one name on */
    TW_MAX_SYNTAX_DEPTH = 200,     /* brackets, operators and blocks inside one another */
    TW_MAX_EVALUATION_DEPTH = 500, /* the same, summed over a chain of calls */
    TW_MAX_CALL_DEPTH = 64,
    TW_MAX_REGION_DEPTH = 100,    /* run-time branches and loops inside one another */
    TW_MAX_UNROLL = 1 << 16,      /* trips of one compile-time loop */
    TW_MAX_STEPS = 1 << 22,       /* expressions evaluated and items built, after unrolling */
    TW_MAX_VALUES = 1 << 19,      /* in the IR of one kernel */
    TW_MAX_TUPLE_ITEMS = 1 << 16, /* counting those of the tuples inside it */
    TW_MAX_TUPLE_DEPTH = 32,
    TW_MAX_STRING_BYTES = 1 << 16
};

#endif
