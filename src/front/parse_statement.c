/* Python's statements, by recursive descent. */
#include "front/parser.h"

#include <string.h>

static void parse_statement(tw_parser *p, tw_nodes *block);

static bool at_word(const tw_parser *p, const char *word)
{
    return tw_parser_at(p, TW_TOKEN_NAME) && p->token->size == strlen(word) &&
           memcmp(p->token->text, word, p->token->size) == 0;
}

static void skip_type_parameters(tw_parser *p)
{
    if (tw_parser_accept(p, TW_TOKEN_OPEN_SQUARE))
        tw_parse_parameters(p, TW_TOKEN_CLOSE_SQUARE);
}

static void parse_path(tw_parser *p, tw_nodes *path)
{
    do
        TW_PUSH(p->c, path, tw_parse_name(p, TW_NODE_ATTRIBUTE));
    while (tw_parser_accept(p, TW_TOKEN_DOT));
}

static tw_node *parse_import(tw_parser *p)
{
    tw_node *node = tw_parser_node(p, TW_NODE_IMPORT);
    p->token++;
    do {
        tw_node *alias = tw_parser_node(p, TW_NODE_ALIAS);
        parse_path(p, &alias->items);
        if (tw_parser_accept(p, TW_TOKEN_AS)) {
            alias->text = tw_parse_name(p, TW_NODE_KEYWORD)->text;
        } else {
            alias->items.count = 1;
            alias->text = alias->items.items[0]->text;
        }
        TW_PUSH(p->c, &node->items, alias);
    } while (tw_parser_accept(p, TW_TOKEN_COMMA));
    return node;
}

static tw_node *parse_imported_name(tw_parser *p, const tw_nodes *package)
{
    tw_node *alias = tw_parser_node(p, TW_NODE_ALIAS);
    for (int i = 0; i < package->count; i++)
        TW_PUSH(p->c, &alias->items, package->items[i]);
    if (tw_parser_accept(p, TW_TOKEN_STAR)) {
        alias->text = "*";
        return alias;
    }
    tw_node *name = tw_parse_name(p, TW_NODE_ATTRIBUTE);
    TW_PUSH(p->c, &alias->items, name);
    if (tw_parser_accept(p, TW_TOKEN_AS))
        name = tw_parse_name(p, TW_NODE_KEYWORD);
    alias->text = name->text;
    return alias;
}

static tw_node *parse_from(tw_parser *p)
{
    tw_node *node = tw_parser_node(p, TW_NODE_IMPORT);
    tw_nodes package = {0};
    p->token++;
    for (; tw_parser_at(p, TW_TOKEN_DOT) || tw_parser_at(p, TW_TOKEN_ELLIPSIS); p->token++) {
        tw_node *dot = tw_parser_node(p, TW_NODE_ATTRIBUTE);
        dot->text = "";
        for (int i = tw_parser_at(p, TW_TOKEN_DOT) ? 1 : 3; i > 0; i--)
            TW_PUSH(p->c, &package, dot);
    }
    if (!package.count || !tw_parser_at(p, TW_TOKEN_IMPORT))
        parse_path(p, &package);
    tw_parser_expect(p, TW_TOKEN_IMPORT);
    bool is_bracketed = tw_parser_accept(p, TW_TOKEN_OPEN_ROUND);
    do
        TW_PUSH(p->c, &node->items, parse_imported_name(p, &package));
    while (tw_parser_accept(p, TW_TOKEN_COMMA) && !tw_parser_at(p, TW_TOKEN_CLOSE_ROUND));
    if (is_bracketed)
        tw_parser_expect(p, TW_TOKEN_CLOSE_ROUND);
    return node;
}

static tw_node *parse_assignment(tw_parser *p)
{
    tw_node *first = tw_parse_value(p);
    tw_token_kind kind = p->token->kind;
    if (kind != TW_TOKEN_AUGMENTED && kind != TW_TOKEN_COLON && kind != TW_TOKEN_ASSIGN)
        return first;
    tw_node *node = tw_parser_node(p, TW_NODE_ASSIGN);
    node->first = first;
    if (kind == TW_TOKEN_AUGMENTED) {
        node->kind = TW_NODE_AUGMENTED;
        node->token = (tw_token_kind)p->token->detail;
        p->token++;
        node->second = tw_parse_value(p);
        tw_parser_record_stores(p, first);
    } else if (tw_parser_accept(p, TW_TOKEN_COLON)) {
        node->kind = TW_NODE_ANNOTATED;
        node->second = tw_parse_expression(p);
        node->third = tw_parser_accept(p, TW_TOKEN_ASSIGN) ? tw_parse_value(p) : NULL;
        tw_parser_record_stores(p, first);
    } else {
        while (tw_parser_accept(p, TW_TOKEN_ASSIGN)) {
            tw_parser_record_stores(p, node->first);
            TW_PUSH(p->c, &node->items, node->first);
            node->first = tw_parse_value(p);
        }
    }
    return node;
}

static tw_node *parse_type_alias(tw_parser *p)
{
    tw_node *node = tw_parser_unsupported(p, "a kernel cannot use `type`; assign the dtype");
    p->token += 2;
    skip_type_parameters(p);
    tw_parser_expect(p, TW_TOKEN_ASSIGN);
    tw_parse_expression(p);
    return node;
}

static tw_node *start(tw_parser *p, tw_node_kind kind)
{
    tw_node *node = tw_parser_node(p, kind);
    p->token++;
    return node;
}

static tw_node *parse_name_list(tw_parser *p, const char *message)
{
    tw_node *node = tw_parser_unsupported(p, message);
    p->token++;
    tw_parse_list(p, tw_parse_target);
    return node;
}

static tw_node *parse_simple(tw_parser *p)
{
    tw_node *node = NULL;
    switch (p->token->kind) {
    case TW_TOKEN_PASS:
        return start(p, TW_NODE_PASS);
    case TW_TOKEN_BREAK:
        if (p->loop)
            p->loop->loop.breaks = true;
        return start(p, TW_NODE_BREAK);
    case TW_TOKEN_CONTINUE:
        return start(p, TW_NODE_CONTINUE);
    case TW_TOKEN_RETURN:
        p->return_count++;
        node = start(p, TW_NODE_RETURN);
        node->first = tw_parser_at_expression(p) ? tw_parse_value(p) : NULL;
        return node;
    case TW_TOKEN_ASSERT:
        node = start(p, TW_NODE_ASSERT);
        node->first = tw_parse_expression(p);
        node->second = tw_parser_accept(p, TW_TOKEN_COMMA) ? tw_parse_expression(p) : NULL;
        return node;
    case TW_TOKEN_RAISE:
        node = start(p, TW_NODE_RAISE);
        node->first = tw_parser_at_expression(p) ? tw_parse_expression(p) : NULL;
        node->second = tw_parser_accept(p, TW_TOKEN_FROM) ? tw_parse_expression(p) : NULL;
        return node;
    case TW_TOKEN_IMPORT:
        return parse_import(p);
    case TW_TOKEN_FROM:
        return parse_from(p);
    case TW_TOKEN_DEL:
        return parse_name_list(p, "a kernel cannot use `del`; remove the statement");
    case TW_TOKEN_GLOBAL:
    case TW_TOKEN_NONLOCAL:
        return parse_name_list(p, "a kernel cannot assign to outer names; return the value");
    default:
        if (at_word(p, "type") && p->token[1].kind == TW_TOKEN_NAME)
            return parse_type_alias(p);
        return parse_assignment(p);
    }
}

static void parse_line(tw_parser *p, tw_nodes *block)
{
    do
        TW_PUSH(p->c, block, parse_simple(p));
    while (tw_parser_accept(p, TW_TOKEN_SEMICOLON) && !tw_parser_at(p, TW_TOKEN_NEWLINE));
    tw_parser_expect(p, TW_TOKEN_NEWLINE);
}

/* Appends the statements after a colon to `block`. */
static void parse_block(tw_parser *p, tw_nodes *block)
{
    tw_parser_expect(p, TW_TOKEN_COLON);
    tw_parser_descend(p);
    if (tw_parser_accept(p, TW_TOKEN_NEWLINE)) {
        tw_parser_expect(p, TW_TOKEN_INDENT);
        while (!tw_parser_accept(p, TW_TOKEN_DEDENT))
            parse_statement(p, block);
    } else {
        parse_line(p, block);
    }
    p->depth--;
}

static void skip_block(tw_parser *p)
{
    tw_nodes unused = {0};
    parse_block(p, &unused);
}

static void parse_if(tw_parser *p, tw_nodes *block)
{
    do {
        tw_node *node = start(p, TW_NODE_IF);
        node->first = tw_parse_element(p);
        parse_block(p, &node->items);
        TW_PUSH(p->c, block, node);
        block = &node->others;
    } while (tw_parser_at(p, TW_TOKEN_ELIF));
    if (tw_parser_accept(p, TW_TOKEN_ELSE))
        parse_block(p, block);
}

static tw_node *parse_loop(tw_parser *p, tw_node_kind kind)
{
    tw_node *node = start(p, kind);
    if (kind == TW_NODE_FOR) {
        node->first = tw_parse_list(p, tw_parse_target);
        tw_parser_record_stores(p, node->first);
        tw_parser_expect(p, TW_TOKEN_IN);
        node->second = tw_parse_value(p);
    } else {
        int store_count = p->tree->stores.count;
        node->first = tw_parse_element(p);
        if (p->tree->stores.count != store_count) {
            node->first->kind = TW_NODE_UNSUPPORTED;
            node->first->text = "a loop's condition cannot use `:=`; assign in the loop's body";
        }
    }
    tw_node *outer = p->loop;
    int return_count = p->return_count;
    p->loop = node;
    node->loop.first_store = p->tree->stores.count;
    parse_block(p, &node->items);
    node->loop.end_store = p->tree->stores.count;
    node->loop.returns = p->return_count != return_count;
    p->loop = outer;
    if (tw_parser_accept(p, TW_TOKEN_ELSE))
        parse_block(p, &node->others);
    return node;
}

static tw_node *parse_try(tw_parser *p)
{
    tw_node *node = start(p, TW_NODE_TRY);
    parse_block(p, &node->items);
    if (!tw_parser_at(p, TW_TOKEN_EXCEPT) && !tw_parser_at(p, TW_TOKEN_FINALLY))
        tw_parser_fail(p, "`except` or `finally`");
    while (tw_parser_accept(p, TW_TOKEN_EXCEPT)) {
        if (tw_parser_at_expression(p))
            tw_parse_value(p);
        if (tw_parser_accept(p, TW_TOKEN_AS))
            tw_parser_expect(p, TW_TOKEN_NAME);
        skip_block(p);
    }
    if (tw_parser_accept(p, TW_TOKEN_ELSE))
        parse_block(p, &node->items);
    if (tw_parser_accept(p, TW_TOKEN_FINALLY))
        parse_block(p, &node->items);
    return node;
}

static tw_node *parse_with(tw_parser *p)
{
    tw_node *node = tw_parser_unsupported(p, "a kernel cannot use `with`; write its body directly");
    p->token++;
    p->allows_as = true;
    tw_parse_value(p);
    p->allows_as = false;
    parse_block(p, &node->items);
    return node;
}

/* `match` is a keyword only on a line that ends with a colon. */
static bool at_match(const tw_parser *p)
{
    if (!at_word(p, "match"))
        return false;
    const tw_token *token = p->token;
    while (token[1].kind != TW_TOKEN_NEWLINE && token[1].kind != TW_TOKEN_END)
        token++;
    return token->kind == TW_TOKEN_COLON;
}

/* Patterns are spelt as expressions are, apart from `as`. */
static void parse_case(tw_parser *p)
{
    if (!at_word(p, "case"))
        tw_parser_fail(p, "`case`");
    p->token++;
    p->allows_as = true;
    do
        tw_parse_list(p, tw_parse_target);
    while (tw_parser_accept(p, TW_TOKEN_AS));
    p->allows_as = false;
    if (tw_parser_accept(p, TW_TOKEN_IF))
        tw_parse_element(p);
    skip_block(p);
}

static tw_node *parse_match(tw_parser *p)
{
    tw_node *node = tw_parser_unsupported(p, "a kernel cannot use `match`; use `if` and `elif`");
    p->token++;
    tw_parse_value(p);
    tw_parser_expect(p, TW_TOKEN_COLON);
    tw_parser_expect(p, TW_TOKEN_NEWLINE);
    tw_parser_expect(p, TW_TOKEN_INDENT);
    while (!tw_parser_accept(p, TW_TOKEN_DEDENT))
        parse_case(p);
    return node;
}

static tw_node *parse_class(tw_parser *p)
{
    tw_node *node = start(p, TW_NODE_CLASS);
    node->text = tw_parse_name(p, TW_NODE_KEYWORD)->text;
    skip_type_parameters(p);
    if (tw_parser_accept(p, TW_TOKEN_OPEN_ROUND))
        tw_parse_arguments(p);
    skip_block(p);
    return node;
}

static const char *end_of_previous_statement(const tw_parser *p)
{
    const tw_token *token = p->token - 1;
    while (token->kind == TW_TOKEN_DEDENT)
        token--;
    return token->text;
}

static tw_node *parse_definition(tw_parser *p)
{
    tw_node *decorators = tw_parser_node(p, TW_NODE_TUPLE);
    while (tw_parser_accept(p, TW_TOKEN_AT)) {
        TW_PUSH(p->c, &decorators->items, tw_parse_element(p));
        tw_parser_expect(p, TW_TOKEN_NEWLINE);
    }
    if (tw_parser_at(p, TW_TOKEN_CLASS))
        return parse_class(p);
    tw_node *node = tw_parser_node(p, TW_NODE_DEF);
    node->first = decorators;
    node->source.begin = node->position.line_text;
    bool is_async = tw_parser_accept(p, TW_TOKEN_ASYNC);
    tw_parser_expect(p, TW_TOKEN_DEF);
    node->text = tw_parse_name(p, TW_NODE_KEYWORD)->text;
    skip_type_parameters(p);
    tw_parser_expect(p, TW_TOKEN_OPEN_ROUND);
    node->others = tw_parse_parameters(p, TW_TOKEN_CLOSE_ROUND);
    if (tw_parser_accept(p, TW_TOKEN_ARROW))
        tw_parse_expression(p);
    parse_block(p, &node->items);
    node->source.end = end_of_previous_statement(p);
    if (is_async) {
        node->kind = TW_NODE_UNSUPPORTED;
        node->text = "a kernel cannot be `async`; use a plain `def`";
    }
    return node;
}

static tw_node *parse_async(tw_parser *p)
{
    if (p->token[1].kind == TW_TOKEN_DEF)
        return parse_definition(p);
    tw_node *node = tw_parser_unsupported(p, "a kernel cannot use `async`; remove it");
    p->token++;
    if (tw_parser_at(p, TW_TOKEN_FOR))
        parse_loop(p, TW_NODE_FOR);
    else if (tw_parser_at(p, TW_TOKEN_WITH))
        parse_with(p);
    else
        tw_parser_fail(p, "`def`, `for` or `with`");
    return node;
}

/* NULL if a simple statement or an `if` comes next. */
static tw_node *parse_compound(tw_parser *p)
{
    switch (p->token->kind) {
    case TW_TOKEN_FOR:
        return parse_loop(p, TW_NODE_FOR);
    case TW_TOKEN_WHILE:
        return parse_loop(p, TW_NODE_WHILE);
    case TW_TOKEN_TRY:
        return parse_try(p);
    case TW_TOKEN_WITH:
        return parse_with(p);
    case TW_TOKEN_ASYNC:
        return parse_async(p);
    case TW_TOKEN_AT:
    case TW_TOKEN_DEF:
    case TW_TOKEN_CLASS:
        return parse_definition(p);
    default:
        return at_match(p) ? parse_match(p) : NULL;
    }
}

static void parse_statement(tw_parser *p, tw_nodes *block)
{
    tw_node *compound = parse_compound(p);
    if (compound)
        TW_PUSH(p->c, block, compound);
    else if (tw_parser_at(p, TW_TOKEN_IF))
        parse_if(p, block);
    else
        parse_line(p, block);
}

const tw_tree *tw_source_parse(tw_compiler *c, const tw_source *source)
{
    tw_tree *tree = TW_NEW(c, tw_tree);
    const char *file = source->file ? source->file : "<kernel>";
    tree->source = *source;
    tree->source.file = tw_arena_string(c, file, strlen(file));
    tw_parser p = {.c = c, .tree = tree, .token = tw_source_tokenise(c, &tree->source)};
    tree->source.text = NULL; /* the caller's text may not last, and the tokens hold a copy */
    while (!tw_parser_at(&p, TW_TOKEN_END))
        parse_statement(&p, &tree->statements);
    return tree;
}
