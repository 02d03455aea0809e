#include "front/show.h"

#include "base/environment.h"
#include "device/site.h"

#include <string.h>

/* A list of values, as far as it has been written. */
typedef struct {
    tw_front *f;
    tw_values *operands;
    bool is_print;
    tw_text text;
    int count;
} listing;

static listing begin_listing(tw_front *f, tw_values *operands, bool is_print)
{
    return (listing){f, operands, is_print, .text = {.c = f->c}};
}

static void write_number(tw_text *text, int number)
{
    tw_text_printf(text, "%d ", number);
}

static void write_string(tw_text *text, const char *string)
{
    tw_text_printf(text, "%zu %s", strlen(string), string);
}

static void write_listing(tw_text *text, const listing *list)
{
    write_number(text, list->count);
    tw_text_add(text, tw_text_string(&list->text));
}

static tw_shown_kind kind_of(tw_ref x)
{
    switch (x->kind) {
    case TW_OBJECT_TENSOR:
        return x->element.pointer_depth ? TW_SHOWN_POINTERS : TW_SHOWN_TILE;
    case TW_OBJECT_TUPLE:
    case TW_OBJECT_RECORD:
    case TW_OBJECT_DESCRIPTOR:
    case TW_OBJECT_BLOCK_POINTER:
        return TW_SHOWN_GROUP;
    case TW_OBJECT_NONE:
        return TW_SHOWN_NONE;
    case TW_OBJECT_BOOL:
        return TW_SHOWN_BOOL;
    case TW_OBJECT_INT:
        return TW_SHOWN_INT;
    case TW_OBJECT_FLOAT:
        return TW_SHOWN_FLOAT;
    case TW_OBJECT_STRING:
        return TW_SHOWN_STRING;
    default:
        return TW_SHOWN_OTHER;
    }
}

/* -1 if a branch, a loop or a cast hides it. */
static int slot_behind(const tw_front *f, const tw_value *pointer)
{
    while (pointer->op && (pointer->op->code == TW_OP_OFFSET || tw_op_is_view(pointer->op)))
        pointer = pointer->op->operands[0];
    return !pointer->op && pointer->region == f->b.function->body ? pointer->position : -1;
}

static const char *field_name(tw_ref group, int index)
{
    static const char *const of_block[] = {"base", "shape", "strides", "offsets", "block"};
    static const char *const of_descriptor[] = {"base",    "shape",  "strides",
                                                "padding", "rounds", "block"};
    if (group->kind == TW_OBJECT_BLOCK_POINTER && index < TW_COUNT_OF(of_block))
        return of_block[index];
    if (group->kind == TW_OBJECT_DESCRIPTOR && index < TW_COUNT_OF(of_descriptor))
        return of_descriptor[index];
    return group->fields ? group->fields[index] : "";
}

/* Nobody asked for a variable to be spelled, so that must not run a host's code, which may fail. */
static const char *constant_text(const listing *list, tw_ref x)
{
    return x->kind == TW_OBJECT_FOREIGN && !list->is_print ? "<object>" : tw_object_str(list->f, x);
}

static void add_value(listing *list, const char *name, const char *format, tw_ref x)
{
    tw_front *f = list->f;
    tw_shown_kind kind = kind_of(x);
    list->count++;
    write_number(&list->text, (int)kind);
    write_string(&list->text, name);
    write_string(&list->text, format);
    if (x->kind == TW_OBJECT_TENSOR)
        TW_PUSH(f->c, list->operands, x->value);
    if (kind == TW_SHOWN_POINTERS) {
        int slot = slot_behind(f, x->value);
        write_string(&list->text, slot < 0 ? "" : f->b.function->parameters.items[slot].name);
        write_number(&list->text, (int)x->value->type.pointee);
        write_number(&list->text, slot);
    } else if (kind == TW_SHOWN_GROUP) {
        listing items = begin_listing(f, list->operands, list->is_print);
        for (int i = 0; i < x->count; i++)
            add_value(&items, field_name(x, i), "", x->items[i]);
        write_string(&list->text, "");
        write_listing(&list->text, &items);
    } else {
        write_string(&list->text, kind == TW_SHOWN_TILE ? "" : constant_text(list, x));
    }
}

static void add_piece(listing *list, tw_ref x)
{
    add_value(list, "", "", x);
}

static void build_site(tw_front *f, const tw_text *text, const tw_values *operands)
{
    tw_op_spec spec = {
        .code = TW_OP_PRINT,
        .operands = operands->items,
        .operand_count = operands->count,
        .attributes = (int64_t[]){TW_PRINT_SITE},
        .attribute_count = 1,
        .text = tw_text_string(text),
    };
    tw_ir_append(&f->b, &spec);
}

static void build_print(const listing *pieces)
{
    tw_text text = {.c = pieces->f->c};
    write_number(&text, TW_SITE_PRINT);
    write_listing(&text, pieces);
    build_site(pieces->f, &text, pieces->operands);
}

/* ---- Printing ---- */

typedef struct {
    tw_ref value;
    const char *format;
    bool starts_argument;
} piece;

typedef struct {
    TW_LIST(piece) pieces;
    tw_ref separator;
    tw_ref end;
    bool hexadecimal;
} printing;

static piece evaluate_part(tw_front *f, const tw_node *part)
{
    if (part->kind != TW_NODE_FIELD) {
        tw_text text = {.c = f->c};
        tw_literal_string(f, part, &text);
        return (piece){tw_object_text(f, tw_text_string(&text)), .format = ""};
    }
    tw_ref value = tw_evaluate(f, part->first);
    const char *format = part->second ? tw_evaluate(f, part->second)->text : "";
    tw_front_locate(f, part);
    if (part->detail && !tw_object_holds_tensor(f, value))
        value = tw_object_text(f, (part->detail == 's' ? tw_object_str : tw_object_repr)(f, value));
    return (piece){value, .format = format};
}

static void read_keyword(tw_front *f, const tw_node *keyword, printing *p)
{
    tw_ref value = tw_evaluate(f, keyword->first);
    bool is_separator = strcmp(keyword->text, "sep") == 0;
    tw_front_locate(f, keyword);
    if (is_separator || strcmp(keyword->text, "end") == 0) {
        if (value->kind == TW_OBJECT_STRING)
            *(is_separator ? &p->separator : &p->end) = value;
        else if (value->kind != TW_OBJECT_NONE)
            tw_front_fail(f, "print: `%s` is %s, but must be a string", keyword->text,
                          tw_object_describe(f, value));
    } else if (strcmp(keyword->text, "hex") == 0) {
        p->hexadecimal = tw_truth(f, value);
    } else if (strcmp(keyword->text, "flush") != 0) {
        tw_front_fail(f, "print has no keyword `%s` in a kernel; it takes sep, end, flush and hex",
                      keyword->text);
    }
}

static void read_argument(tw_front *f, const tw_node *node, printing *p)
{
    if (node->kind == TW_NODE_KEYWORD) {
        read_keyword(f, node, p);
    } else if (node->kind == TW_NODE_STARRED) {
        tw_ref items = tw_items(f, tw_evaluate(f, node->first));
        for (int i = 0; i < items->count; i++)
            TW_PUSH(f->c, &p->pieces, (piece){items->items[i], "", true});
    } else if (node->kind == TW_NODE_JOINED) {
        TW_PUSH(f->c, &p->pieces, (piece){tw_object_text(f, ""), "", true});
        for (int i = 0; i < node->items.count; i++)
            TW_PUSH(f->c, &p->pieces, evaluate_part(f, node->items.items[i]));
    } else {
        TW_PUSH(f->c, &p->pieces, (piece){tw_evaluate(f, node), "", true});
    }
}

static void add_bits(listing *list, tw_ref x)
{
    tw_front *f = list->f;
    if (x->kind != TW_OBJECT_TENSOR || x->element.pointer_depth || x->element.dtype == TW_BOOL) {
        add_value(list, "", x->kind == TW_OBJECT_INT ? "#x" : "", x);
        return;
    }
    tw_type bits = tw_type_scalar(tw_dtype_integer(tw_dtype_bits(x->element.dtype), false));
    add_value(list, "", "#x", tw_tensor_of(f, tw_ir_bitcast(&f->b, x->value, bits)));
}

void tw_show_print(tw_front *f, const tw_node *call)
{
    printing p = {.separator = tw_object_text(f, " "), .end = tw_object_text(f, "\n")};
    for (int i = 0; i < call->items.count; i++)
        read_argument(f, call->items.items[i], &p);
    tw_front_locate(f, call);
    tw_values operands = {0};
    listing list = begin_listing(f, &operands, true);
    for (int i = 0; i < p.pieces.count; i++) {
        const piece *next = &p.pieces.items[i];
        if (i && next->starts_argument)
            add_piece(&list, p.separator);
        if (p.hexadecimal)
            add_bits(&list, next->value);
        else
            add_value(&list, "", next->format, next->value);
    }
    add_piece(&list, p.end);
    build_print(&list);
}

/* A line for each value, which starts with the program. */
void tw_show_device_print(tw_front *f, const char *prefix, tw_refs values, bool hexadecimal)
{
    int size = (int)strlen(prefix);
    while (values.count && size && strchr(": ", prefix[size - 1]))
        size--;
    const char *label = tw_format(f->c, ") %.*s%s", size, prefix, values.count && size ? ": " : "");
    tw_values operands = {0};
    listing list = begin_listing(f, &operands, true);
    for (int i = 0; i == 0 || i < values.count; i++) {
        for (int axis = 0; axis < 3; axis++) {
            add_piece(&list, tw_object_text(f, axis ? ", " : "("));
            add_piece(&list, tw_tensor_of(f, tw_ir_grid(&f->b, TW_OP_PROGRAM_ID, axis)));
        }
        add_piece(&list, tw_object_text(f, label));
        if (values.count)
            (hexadecimal ? add_bits : add_piece)(&list, values.items[i]);
        add_piece(&list, tw_object_text(f, "\n"));
    }
    build_print(&list);
}

/* ---- Stopping ---- */

/* Writes the frames from the kernel's to this one, which is at `loc`. Returns how many. */
static int write_frames(tw_front *f, const tw_frame *frame, const tw_loc *loc, tw_text *text,
                        tw_values *operands)
{
    int outer_count = frame->call ? write_frames(f, frame->outer, frame->call, text, operands) : 0;
    const tw_definition *definition = frame->definition;
    if (definition->entry)
        return outer_count;
    listing variables = begin_listing(f, operands, false);
    for (int slot = 0; slot < definition->tree->names.count; slot++) {
        tw_ref x = frame->variables[TW_STATE_COUNT + slot];
        if (x && x->kind != TW_OBJECT_UNSET && x->kind != TW_OBJECT_UNUSABLE &&
            x->kind != TW_OBJECT_NAMESPACE)
            add_value(&variables, definition->tree->names.items[slot], "", x);
    }
    write_string(text, loc->file);
    write_string(text, definition->name);
    write_number(text,
                 tw_source_locate(&definition->tree->source, definition->node->position).line);
    write_number(text, loc->line);
    write_listing(text, &variables);
    return outer_count + 1;
}

static void build_stop(tw_front *f, int reason)
{
    tw_values operands = {0};
    tw_text frames = {.c = f->c};
    tw_text text = {.c = f->c};
    write_number(&text, reason);
    write_number(&text, write_frames(f, f->frame, f->b.loc, &frames, &operands));
    tw_text_add(&text, tw_text_string(&frames));
    build_site(f, &text, &operands);
    f->stepped_operands += operands.count;
}

tw_ref tw_show_breakpoint(tw_front *f, const tw_call *call)
{
    const char *hook = tw_environment_text("PYTHONBREAKPOINT");
    bool is_off = call->variant == TW_STOP_BREAKPOINT && hook && strcmp(hook, "0") == 0;
    if (is_off || f->showing == TW_SHOWING_IGNORED)
        return &tw_none;
    if (f->showing == TW_SHOWING_REFUSED)
        tw_front_fail(f,
                      "%s() stops a kernel only under TRITON_INTERPRET=1, with neither "
                      "TILEWRIGHT_SIMULATE nor TILEWRIGHT_HOST_ON_GPU; set it, or remove the call",
                      call->name);
    f->has_breakpoint = true;
    build_stop(f, call->variant);
    return &tw_none;
}

void tw_show_step(tw_front *f, const tw_node *statement)
{
    if (!f->has_steps || f->scalar_depth || f->frame->definition->entry ||
        statement->kind == TW_NODE_JOINED || f->stepped_operands > TW_MAX_STEPPED_OPERANDS)
        return;
    tw_front_locate(f, statement);
    build_stop(f, TW_STOP_STEP);
}

bool tw_show_import_pdb(tw_front *f, const tw_node *import)
{
    const tw_tree *tree = f->frame->definition->tree;
    for (int i = 0; i < import->items.count; i++) {
        const tw_node *alias = import->items.items[i];
        if (strcmp(alias->items.items[0]->text, "pdb") != 0)
            return false;
        tw_ref value = tw_namespace_find("pdb");
        for (int j = 1; j < alias->items.count; j++)
            value = tw_member(f, value, alias->items.items[j]->text);
        for (int slot = 0; slot < tree->names.count; slot++) {
            if (strcmp(tree->names.items[slot], alias->text) == 0)
                *tw_variable(f, slot) = value;
        }
    }
    return true;
}
