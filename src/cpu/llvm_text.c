/* Regions as basic blocks. A loop's phis name values that its body has yet to print, so each body
   goes to a text of its own first. */
#include "cpu/llvm_text.h"

static void print_region(tw_llvm_printer *p, const tw_region *region);

static const char *label(tw_llvm_printer *p, const char *role, const tw_op *op)
{
    return tw_format(p->c, "%s%d", role, op->id);
}

static void begin_block(tw_llvm_printer *p, const char *name)
{
    p->block = name;
    tw_text_printf(&p->code, "%s:\n", name);
}

/* Values that reach a block from one of its predecessors. */
typedef struct {
    tw_value *const *values;
    const char *block;
} edge;

static void print_phis(tw_llvm_printer *p, tw_value *const *defined, int count, edge first,
                       edge second)
{
    for (int i = 0; i < count; i++) {
        tw_llvm_value phi = tw_llvm_operand(p, defined[i]);
        tw_llvm_do(p, "%s = phi %s [%s, %%%s], [%s, %%%s]", phi.name, phi.type,
                   tw_llvm_operand(p, first.values[i]).name, first.block,
                   tw_llvm_operand(p, second.values[i]).name, second.block);
    }
}

static void print_branch(tw_llvm_printer *p, const char *condition, const char *yes, const char *no,
                         bool rare)
{
    tw_llvm_do(p, "br i1 %s, label %%%s, label %%%s%s", condition, yes, no,
               rare ? ", !prof !0" : "");
}

static void print_if(tw_llvm_printer *p, const tw_op *op)
{
    const char *arms[] = {label(p, "then", op), label(p, "else", op)};
    const char *join = label(p, "join", op);
    print_branch(p, tw_llvm_operand(p, op->operands[0]).name, arms[0], arms[1], op->attributes[0]);
    edge edges[2];
    for (int i = 0; i < TW_COUNT_OF(edges); i++) {
        begin_block(p, arms[i]);
        print_region(p, op->regions[i]);
        edges[i] = (edge){op->regions[i]->yields.items, p->block};
        tw_llvm_do(p, "br label %%%s", join);
    }
    begin_block(p, join);
    print_phis(p, op->results, op->result_count, edges[0], edges[1]);
}

/* Starts a loop's first block, and sets aside all the text up to there. */
static tw_text begin_loop(tw_llvm_printer *p, const char *head)
{
    begin_block(p, head);
    tw_text before = p->code;
    p->code = (tw_text){.c = p->c};
    return before;
}

/* Returns to the place for the phis, and gives the loop's text to append after them. */
static tw_text return_to_head(tw_llvm_printer *p, tw_text before)
{
    tw_text loop = p->code;
    p->code = before;
    return loop;
}

static void print_for(tw_llvm_printer *p, const tw_op *op)
{
    const tw_region *body = op->regions[0];
    const char *head = label(p, "for", op);
    const char *done = label(p, "done", op);
    tw_llvm_value start = tw_llvm_operand(p, op->operands[TW_FOR_START]);
    const char *stop = tw_llvm_operand(p, op->operands[TW_FOR_STOP]).name;
    const char *counter = tw_llvm_operand(p, body->arguments.items[0]).name;
    const char *less = tw_dtype_is_signed(op->operands[TW_FOR_START]->type.dtype) ? "slt" : "ult";
    print_branch(p, tw_llvm_let(p, "icmp %s %s %s, %s", less, start.type, start.name, stop), head,
                 done, false);
    edge entry = {op->operands + TW_FOR_CARRIED, p->block};

    tw_text before = begin_loop(p, head);
    print_region(p, body);
    const char *next = tw_llvm_let(p, "add %s %s, %s", start.type, counter,
                                   tw_llvm_operand(p, op->operands[TW_FOR_STEP]).name);
    print_branch(p, tw_llvm_let(p, "icmp %s %s %s, %s", less, start.type, next, stop), head, done,
                 false);
    edge back = {body->yields.items, p->block};

    tw_text loop = return_to_head(p, before);
    tw_llvm_do(p, "%s = phi %s [%s, %%%s], [%s, %%%s]", counter, start.type, start.name,
               entry.block, next, back.block);
    print_phis(p, body->arguments.items + 1, op->result_count, entry, back);
    tw_text_append(&p->code, loop.data, loop.size);
    begin_block(p, done);
    print_phis(p, op->results, op->result_count, entry, back);
}

static void print_while(tw_llvm_printer *p, const tw_op *op)
{
    const tw_region *condition = op->regions[0];
    const tw_region *body = op->regions[1];
    const char *head = label(p, "while", op);
    const char *again = label(p, "do", op);
    const char *done = label(p, "done", op);
    for (int i = 0; i < op->result_count; i++) {
        const char *carried = tw_llvm_operand(p, condition->arguments.items[i]).name;
        p->names[body->arguments.items[i]->id] = carried;
        p->names[op->results[i]->id] = carried;
    }
    tw_llvm_do(p, "br label %%%s", head);
    edge entry = {op->operands, p->block};

    tw_text before = begin_loop(p, head);
    print_region(p, condition);
    print_branch(p, tw_llvm_operand(p, condition->yields.items[0]).name, again, done, false);
    begin_block(p, again);
    print_region(p, body);
    tw_llvm_do(p, "br label %%%s", head);
    edge back = {body->yields.items, p->block};

    tw_text loop = return_to_head(p, before);
    print_phis(p, condition->arguments.items, op->result_count, entry, back);
    tw_text_append(&p->code, loop.data, loop.size);
    begin_block(p, done);
}

static void print_region(tw_llvm_printer *p, const tw_region *region)
{
    TW_EACH_OP (op, region) {
        if (op->code == TW_OP_IF) {
            print_if(p, op);
        } else if (op->code == TW_OP_FOR) {
            print_for(p, op);
        } else if (op->code == TW_OP_WHILE) {
            print_while(p, op);
        } else if (!tw_llvm_is_literal(op)) {
            const char *name = tw_llvm_op(p, op);
            if (name)
                p->names[op->results[0]->id] = name;
        }
    }
}

tw_text tw_llvm_print(tw_compiler *c, const tw_function *loops, const tw_cpu_features *features)
{
    tw_llvm_printer p = {
        .c = c,
        .features = features,
        .code = {.c = c},
        .globals = {.c = c},
        .names = TW_NEW_ARRAY(c, const char *, loops->value_count),
    };
    tw_text_printf(&p.code, "define void @%s(", loops->name);
    for (int i = 0; i < loops->body->arguments.count; i++) {
        tw_llvm_value argument = tw_llvm_operand(&p, loops->body->arguments.items[i]);
        tw_text_printf(&p.code, "%s%s %s", i ? ", " : "", argument.type, argument.name);
    }
    tw_text_add(&p.code, ") nounwind {\n");
    begin_block(&p, "entry");
    print_region(&p, loops->body);
    tw_text_printf(&p.code, "  ret void\n}\n\n%s", tw_text_string(&p.globals));
    tw_text_add(&p.code, "!0 = !{!\"branch_weights\", i32 1, i32 1000}\n!1 = !{i32 1}\n");
    return p.code;
}
