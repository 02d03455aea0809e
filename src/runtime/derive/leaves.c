#include "runtime/derive/leaves.h"

#include "base/dtype.h"
#include "runtime/launch.h"

#include <stdlib.h>
#include <tilewright/derivative.h>

typedef struct {
    const tw_kernel *kernel;
    const uint64_t *at;
    const uint16_t *groups;
    int parameter;
    tw_leaves *leaves;
} walker;

static tw_status refuse(const walker *w, const char *why)
{
    return tw_fail(TW_ERROR_TYPE, "the shadow of argument '%s' of %s() %s",
                   w->kernel->parameters[w->parameter].name, w->kernel->name, why);
}

static tw_status walk(walker *w, const tw_arg *value, const tw_arg *shadow);

static tw_status walk_tuple(walker *w, tw_head head, const tw_arg *value, const tw_arg *shadow)
{
    if (shadow && (shadow->kind != TW_ARG_TUPLE || shadow->as.tuple.count != head.count ||
                   (head.count && !shadow->as.tuple.items)))
        return refuse(w, "must be a tuple with as many items as the argument has");
    tw_status status = TW_OK;
    for (uint32_t i = 0; status == TW_OK && i < head.count; i++) {
        if (head.flag)
            tw_key_skip_value(&w->at);
        status = walk(w, &value->as.tuple.items[i], shadow ? &shadow->as.tuple.items[i] : NULL);
    }
    return status;
}

static tw_status walk(walker *w, const tw_arg *value, const tw_arg *shadow)
{
    if (shadow && shadow->kind == TW_ARG_NONE)
        shadow = NULL;
    const uint64_t *start = w->at;
    tw_head head = tw_key_read_head(&w->at);
    if (head.kind == TW_HEAD_TUPLE)
        return walk_tuple(w, head, value, shadow);
    bool is_leaf = head.kind == TW_HEAD_SCALAR || head.kind == TW_HEAD_POINTER;
    if (shadow && (!is_leaf || !tw_dtype_is_float(head.dtype)))
        return refuse(w, "must be None, since only run-time floats have derivatives");
    if (!is_leaf) {
        w->at = start;
        tw_key_skip_value(&w->at);
        return TW_OK;
    }
    w->leaves->items[w->leaves->count++] = (tw_leaf){
        .value = value,
        .shadow = shadow,
        .parameter = w->parameter,
        .dtype = head.dtype,
        .is_pointer = head.kind == TW_HEAD_POINTER,
        .group = head.kind == TW_HEAD_POINTER ? *w->groups++ : 0,
    };
    return TW_OK;
}

static void share_uses(tw_leaves *leaves, const tw_image_parameter *uses)
{
    for (tw_leaf *leaf = leaves->items; leaf < leaves->items + leaves->count; leaf++) {
        for (int i = 0; leaf->is_pointer && i < leaves->count; i++) {
            if (leaves->items[i].is_pointer && leaves->items[i].group == leaf->group) {
                leaf->is_read |= uses[i].may_read;
                leaf->is_written |= uses[i].may_write;
            }
        }
    }
}

tw_status tw_leaves_find(const tw_variant *variant, const tw_arg *const *values,
                         const tw_arg *const *shadows, tw_leaves *leaves)
{
    walker w = {
        .kernel = variant->family->kernel,
        .at = variant->family->words + 1,
        .groups = variant->groups,
        .leaves = leaves,
    };
    leaves->count = 0;
    for (; w.parameter < w.kernel->parameter_count; w.parameter++) {
        tw_status status = walk(&w, values[w.parameter], shadows ? shadows[w.parameter] : NULL);
        if (status != TW_OK)
            return status;
    }
    share_uses(leaves, variant->compiled.program->image.parameters);
    return TW_OK;
}

tw_status tw_kernel_uses(tw_kernel *kernel, const tw_call *call,
                         void (*visit)(void *data, size_t parameter, const tw_arg *buffer,
                                       bool is_read, bool is_written),
                         void *data)
{
    if (!kernel || !visit)
        return tw_fail(TW_ERROR_VALUE, "tw_kernel_uses: an argument is NULL");
    struct {
        tw_matched matched;
        tw_frame frame;
        tw_leaves leaves;
    } *work = malloc(sizeof *work);
    if (!work)
        return tw_fail_memory();
    tw_destination destination;
    tw_variant *variant = NULL;
    tw_status status = tw_call_check(call);
    if (status == TW_OK)
        status = tw_match_arguments(kernel, call, &work->matched);
    if (status == TW_OK)
        status = tw_launch_find(kernel, call, &work->matched, &work->frame, &destination, &variant);
    if (status == TW_OK)
        status = tw_leaves_find(variant, work->matched.values, NULL, &work->leaves);
    for (int i = 0; status == TW_OK && i < work->leaves.count; i++) {
        const tw_leaf *leaf = &work->leaves.items[i];
        if (leaf->is_pointer)
            visit(data, (size_t)leaf->parameter, leaf->value, leaf->is_read, leaf->is_written);
    }
    free(work);
    return status;
}
