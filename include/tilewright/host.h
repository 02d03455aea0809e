/* For language bindings: how the compiler reads a kernel's source, its globals and foreign
   objects. C programs that compile kernel text need none of this. */
#ifndef TILEWRIGHT_HOST_H
#define TILEWRIGHT_HOST_H

#include <tilewright/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tw_source {
    const char *text; /* one `def`, at any indentation, with or without its decorators */
    size_t size;
    const char *file;
    int first_line;    /* the line of the file on which `text` starts, from 1 */
    int column_offset; /* the indentation that was removed from every line */
} tw_source;

/* One compilation makes all its calls on one thread, between `begin` and `end`. Every handle,
   string and tuple that a callback returns stays valid until `end`, and one object always has one
   handle. A callback may re-enter the library. It reports a failure through tw_host_fail. */
typedef struct tw_host {
    size_t size; /* sizeof(tw_host), so that callbacks can be added */
    void *data;

    /* Sets the `state` that the other callbacks receive. */
    tw_status (*begin)(void *data, void **state);
    /* Follows every successful `begin`, whatever the outcome. */
    void (*end)(void *state);

    tw_status (*source)(void *state, void *function, tw_source *source);
    /* The default value of the function's parameter `name`. */
    tw_status (*default_value)(void *state, void *function, const char *name, tw_arg *result);
    /* Searches the function's closure, then its globals, then the host's builtins. */
    tw_status (*lookup)(void *state, void *function, const char *name, bool *found, tw_arg *result);
    /* `object` may also be a function. */
    tw_status (*attribute)(void *state, void *object, const char *name, bool *found,
                           tw_arg *result);
    /* `names[i]` is NULL for a positional argument. */
    tw_status (*call)(void *state, void *object, const tw_arg *args, const char *const *names,
                      size_t count, tw_arg *result);
    /* Applies an operator to values of which one at least is foreign. `name` is a function of
       Python's `operator` module ("add", "eq", "getitem", "truth", "contains"), or one of "str",
       "int", "float", "len", "tuple", "getattr" and "isinstance". "getattr" is also asked of
       constants, for such members as a string's methods. */
    tw_status (*operate)(void *state, const char *name, const tw_arg *args, size_t count,
                         tw_arg *result);

    /* Both or neither. They bracket code generation, which follows `end`, takes most of a
       compilation's time and reads nothing of the host's, so that it can give up its own lock. */
    void (*suspend)(void *data);
    void (*resume)(void *data);

    /* Receives what tl.static_print writes. If it is NULL, that goes to standard output. */
    tw_status (*print)(void *state, const char *text);
} tw_host;

/* Records why a callback failed and returns TW_ERROR_HOST. The compiler adds the position. */
TW_API tw_status tw_host_fail(const char *reason);

/* Every name that TW_ARG_BUILTIN accepts, by index; NULL past the last. */
TW_API const char *tw_builtin_name(size_t index);

#ifdef __cplusplus
}
#endif
#endif
