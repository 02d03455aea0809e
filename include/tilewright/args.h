/* Constructors for launch arguments. An argument borrows whatever it points to. */
#ifndef TILEWRIGHT_ARGS_H
#define TILEWRIGHT_ARGS_H

#include <string.h>
#include <tilewright/types.h>

static inline tw_arg tw_arg_of_kind(tw_arg_kind kind)
{
    tw_arg arg;
    memset(&arg, 0, sizeof arg);
    arg.kind = kind;
    return arg;
}

static inline tw_arg tw_arg_none(void)
{
    return tw_arg_of_kind(TW_ARG_NONE);
}

static inline tw_arg tw_arg_bool(bool value)
{
    tw_arg arg = tw_arg_of_kind(TW_ARG_BOOL);
    arg.as.boolean = value;
    return arg;
}

static inline tw_arg tw_arg_uint(uint64_t value)
{
    tw_arg arg = tw_arg_of_kind(TW_ARG_INT);
    arg.as.integer.low = value;
    return arg;
}

static inline tw_arg tw_arg_int(int64_t value)
{
    tw_arg arg = tw_arg_uint((uint64_t)value);
    arg.as.integer.high = value < 0 ? -1 : 0;
    return arg;
}

static inline tw_arg tw_arg_float(double value)
{
    tw_arg arg = tw_arg_of_kind(TW_ARG_FLOAT);
    arg.as.real = value;
    return arg;
}

static inline tw_arg tw_arg_string(const char *text)
{
    tw_arg arg = tw_arg_of_kind(TW_ARG_STRING);
    arg.as.string.text = text;
    arg.as.string.size = text ? strlen(text) : 0;
    return arg;
}

static inline tw_arg tw_arg_type(tw_dtype dtype)
{
    tw_arg arg = tw_arg_of_kind(TW_ARG_TYPE);
    arg.as.type.dtype = dtype;
    return arg;
}

static inline tw_arg tw_arg_pointer_type(tw_dtype element)
{
    tw_arg arg = tw_arg_type(element);
    arg.as.type.pointer_depth = 1;
    return arg;
}

static inline tw_arg tw_arg_tuple(const tw_arg *items, size_t count)
{
    tw_arg arg = tw_arg_of_kind(TW_ARG_TUPLE);
    arg.as.tuple.items = items;
    arg.as.tuple.count = count;
    return arg;
}

/* Memory of unknown extent, which is taken to overlap every other buffer. */
static inline tw_arg tw_arg_pointer(void *data, tw_dtype dtype)
{
    tw_arg arg = tw_arg_of_kind(TW_ARG_BUFFER);
    arg.as.buffer.data = data;
    arg.as.buffer.dtype = dtype;
    return arg;
}

/* `count` elements, and the kernel reaches nothing outside them through this argument. */
static inline tw_arg tw_arg_array(void *data, tw_dtype dtype, size_t count)
{
    tw_arg arg = tw_arg_pointer(data, dtype);
    if (data) {
        arg.as.buffer.begin = data;
        arg.as.buffer.end = (const char *)data + count * tw_dtype_size(dtype);
    }
    return arg;
}

/* The same, and a kernel that may store to it is refused. */
static inline tw_arg tw_arg_const_array(const void *data, tw_dtype dtype, size_t count)
{
    tw_arg arg = tw_arg_array((void *)data, dtype, count);
    arg.as.buffer.read_only = true;
    return arg;
}

/* One of the three above, for memory that is on a GPU. The kernel then runs there. */
static inline tw_arg tw_arg_on_device(tw_arg buffer, int device)
{
    buffer.as.buffer.device = (uint16_t)device;
    return buffer;
}

#endif
