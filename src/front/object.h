/* The values that a kernel's expressions have while it is compiled. They never change. */
#ifndef TW_FRONT_OBJECT_H
#define TW_FRONT_OBJECT_H

#include "ir/ir.h"

#include <tilewright/host.h>

typedef struct tw_front tw_front;

typedef __int128 tw_wide;

/* A number, or a pointer that leads to one. */
typedef struct tw_element {
    tw_dtype dtype;
    int pointer_depth;
    bool is_const;
} tw_element;

typedef enum tw_object_kind {
    TW_OBJECT_NONE,
    TW_OBJECT_ELLIPSIS,
    TW_OBJECT_BOOL,  /* integer */
    TW_OBJECT_INT,   /* integer */
    TW_OBJECT_FLOAT, /* real */
    TW_OBJECT_STRING,
    TW_OBJECT_TYPE,
    TW_OBJECT_TENSOR,
    TW_OBJECT_BUILTIN,
    TW_OBJECT_FUNCTION,
    TW_OBJECT_NAMESPACE, /* text: the prefix of its members' names */
    TW_OBJECT_FOREIGN,   /* handle */
    /* Aggregates, which all hold items. */
    TW_OBJECT_TUPLE,         /* also a list */
    TW_OBJECT_SLICE,         /* start, stop, step */
    TW_OBJECT_RANGE,         /* start, stop, step, stages, specialises */
    TW_OBJECT_STATIC_RANGE,  /* start, stop, step */
    TW_OBJECT_METHOD,        /* the callee, and its first argument */
    TW_OBJECT_RECORD,        /* see record.c */
    TW_OBJECT_DESCRIPTOR,    /* see descriptor.c */
    TW_OBJECT_BLOCK_POINTER, /* see block_pointer.c */
    /* Only ever the content of a variable. */
    TW_OBJECT_UNSET,   /* on a path that has left the code that could read it */
    TW_OBJECT_UNUSABLE /* text: why, to follow the variable's name in an error */
} tw_object_kind;

typedef const struct tw_object *tw_ref;
typedef TW_LIST(tw_ref) tw_refs;

typedef struct tw_object {
    tw_object_kind kind;
    /* A number computed from an argument that was specialised to 1. Where a constant would be
       refused or act otherwise than a tensor, it acts as a tensor. */
    bool is_argument;
    bool is_rare; /* a condition that is seldom true */
    union {
        tw_wide integer;
        double real;
        struct {
            const char *text; /* ends with NUL */
            size_t size;
        };
        struct {
            tw_element element;
            int rank;
            const int32_t *shape;
        } type;
        struct {
            tw_element element;
            tw_value *value;
        };
        struct {
            const tw_ref *items;
            const char *const *fields; /* a named tuple's or a record's, else NULL */
            int count;
            int weight; /* items at every depth */
            int depth;
        };
        const struct tw_builtin *builtin;
        struct tw_definition *definition;
        void *handle;
    };
} tw_object;

extern const tw_object tw_none, tw_true, tw_false, tw_ellipsis, tw_unset;

tw_object *tw_object_new(tw_front *f, tw_object_kind kind);
tw_ref tw_object_bool(bool truth);
tw_ref tw_object_int(tw_front *f, tw_wide integer);
tw_ref tw_object_float(tw_front *f, double real);
/* These copy the text or the items, and check the limits on them. */
tw_ref tw_object_string(tw_front *f, const char *text, size_t size);
tw_ref tw_object_text(tw_front *f, const char *text);
tw_object *tw_object_aggregate(tw_front *f, tw_object_kind kind, const tw_ref *items, int count);
tw_ref tw_object_tuple(tw_front *f, const tw_ref *items, int count);
/* An aggregate like `model`, with other items. */
tw_ref tw_object_refill(tw_front *f, tw_ref model, const tw_ref *items);
tw_ref tw_object_dtype(tw_front *f, tw_element element);
tw_ref tw_object_type(tw_front *f, tw_element element, tw_type shaped);
tw_ref tw_object_shape(tw_front *f, int rank, const int32_t *shape);
tw_ref tw_object_unusable(tw_front *f, const char *why);
/* A number marked as computed from an argument, if `is_argument` is set. */
tw_ref tw_object_derived(tw_front *f, tw_ref number, bool is_argument);

bool tw_object_is_integer(tw_ref x);
bool tw_object_is_number(tw_ref x);
bool tw_object_is_aggregate(tw_ref x);
bool tw_object_is_text(tw_ref x, const char *text);
bool tw_object_is_builtin(tw_ref x, const char *name);
bool tw_object_holds_tensor(tw_front *f, tw_ref x);
/* Whether one could stand for the other anywhere. */
bool tw_object_same(tw_front *f, tw_ref a, tw_ref b);
/* Also accepts the scalar that assigning an integer makes. */
bool tw_object_known_integer(tw_ref x, tw_wide *integer);
double tw_number_real(tw_ref number);

tw_element tw_element_number(tw_dtype dtype);
bool tw_element_equal(tw_element a, tw_element b);
tw_type tw_element_type(tw_element element);

/* spelling.c */

/* Triton's short names: "fp32", "int8", "pointer<fp16>". */
const char *tw_element_name(tw_front *f, tw_element element);
/* Finds a dtype by its name in `tl`, such as "float32", or else by its short name. */
bool tw_dtype_from_name(const char *name, bool is_short, tw_dtype *dtype);
const char *tw_shape_text(tw_front *f, tw_type shaped);
/* Python's str and repr. */
const char *tw_object_str(tw_front *f, tw_ref x);
const char *tw_object_repr(tw_front *f, tw_ref x);
const char *tw_object_format(tw_front *f, tw_ref x, const char *specification);
/* A short phrase for an error message, such as "the constant 3" or "a tensor of fp32[64]". */
const char *tw_object_describe(tw_front *f, tw_ref x);

#endif
