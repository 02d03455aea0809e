/* Python's expressions, by recursive descent. */
#include "base/text.h"
#include "front/bounds.h"
#include "front/parser.h"

enum {
    LONGEST_QUOTED_TOKEN = 40
};

bool tw_parser_at(const tw_parser *p, tw_token_kind kind)
{
    return p->token->kind == kind;
}

bool tw_parser_accept(tw_parser *p, tw_token_kind kind)
{
    if (!tw_parser_at(p, kind))
        return false;
    p->token++;
    return true;
}

void tw_parser_fail(tw_parser *p, const char *expected)
{
    const tw_token *token = p->token;
    const char *found = tw_token_spelling(token->kind);
    if (token->kind != TW_TOKEN_STRING && token->size && token->size <= LONGEST_QUOTED_TOKEN)
        found = tw_format(p->c, "`%.*s`", (int)token->size, token->text);
    tw_loc loc = tw_source_locate(&p->tree->source, token->position);
    tw_error_raise(p->c, &loc, "invalid syntax: expected %s but found %s", expected, found);
}

void tw_parser_expect(tw_parser *p, tw_token_kind kind)
{
    if (tw_parser_accept(p, kind))
        return;
    const char *spelling = tw_token_spelling(kind);
    tw_parser_fail(p, kind >= TW_TOKEN_FALSE ? tw_format(p->c, "`%s`", spelling) : spelling);
}

void tw_parser_descend(tw_parser *p)
{
    if (++p->depth <= TW_MAX_SYNTAX_DEPTH)
        return;
    tw_loc loc = tw_source_locate(&p->tree->source, p->token->position);
    tw_status_raise(p->c, TW_ERROR_LIMIT, &loc,
                    "the source nests more than %d deep; split it into simpler statements",
                    TW_MAX_SYNTAX_DEPTH);
}

tw_node *tw_parser_node(tw_parser *p, tw_node_kind kind)
{
    tw_node *node = TW_NEW(p->c, tw_node);
    node->kind = kind;
    node->token = p->token->kind;
    node->position = p->token->position;
    return node;
}

static tw_node *take(tw_parser *p, tw_node_kind kind)
{
    tw_node *node = tw_parser_node(p, kind);
    p->token++;
    return node;
}

tw_node *tw_parser_unsupported(tw_parser *p, const char *message)
{
    tw_node *node = tw_parser_node(p, TW_NODE_UNSUPPORTED);
    node->text = message;
    return node;
}

/* A node that starts where `first` does. */
static tw_node *extend(tw_parser *p, tw_node_kind kind, tw_node *first)
{
    tw_node *node = tw_parser_node(p, kind);
    node->position = first->position;
    node->first = first;
    return node;
}

void tw_parser_record_stores(tw_parser *p, const tw_node *target)
{
    while (target->kind == TW_NODE_SUBSCRIPT)
        target = target->first;
    if (target->kind == TW_NODE_NAME)
        TW_PUSH(p->c, &p->tree->stores, target->slot);
    if (target->kind == TW_NODE_STARRED)
        tw_parser_record_stores(p, target->first);
    for (int i = 0; target->kind == TW_NODE_TUPLE && i < target->items.count; i++)
        tw_parser_record_stores(p, target->items.items[i]);
}

bool tw_parser_at_expression(const tw_parser *p)
{
    static const tw_token_kind starters[] = {
        TW_TOKEN_NAME,       TW_TOKEN_NUMBER,      TW_TOKEN_STRING,     TW_TOKEN_FORMAT_START,
        TW_TOKEN_OPEN_ROUND, TW_TOKEN_OPEN_SQUARE, TW_TOKEN_OPEN_CURLY, TW_TOKEN_MINUS,
        TW_TOKEN_PLUS,       TW_TOKEN_TILDE,       TW_TOKEN_STAR,       TW_TOKEN_NOT,
        TW_TOKEN_NONE,       TW_TOKEN_TRUE,        TW_TOKEN_FALSE,      TW_TOKEN_ELLIPSIS,
        TW_TOKEN_LAMBDA,     TW_TOKEN_AWAIT,
    };
    for (int i = 0; i < TW_COUNT_OF(starters); i++) {
        if (tw_parser_at(p, starters[i]))
            return true;
    }
    return false;
}

tw_node *tw_parse_name(tw_parser *p, tw_node_kind kind)
{
    const tw_token *token = p->token;
    tw_node *node = tw_parser_node(p, kind);
    tw_parser_expect(p, TW_TOKEN_NAME);
    if (kind != TW_NODE_NAME && kind != TW_NODE_PARAMETER) {
        node->text = tw_arena_string(p->c, token->text, token->size);
        return node;
    }
    const int *slot = tw_map_get(&p->slots, token->text, token->size);
    if (slot) {
        node->slot = *slot;
    } else {
        node->slot = p->tree->names.count;
        TW_PUSH(p->c, &p->tree->names, tw_arena_string(p->c, token->text, token->size));
        tw_map_put(p->c, &p->slots, token->text, token->size, &node->slot);
    }
    node->text = p->tree->names.items[node->slot];
    return node;
}

static tw_node *parse_literal(tw_parser *p, tw_node_kind kind)
{
    const tw_token *token = p->token;
    tw_node *node = take(p, kind);
    node->text = token->text;
    node->size = token->size;
    node->detail = token->detail;
    return node;
}

static void parse_template(tw_parser *p, tw_node *joined);

static void parse_field(tw_parser *p, tw_node *joined)
{
    const char *start = p->token->text + 1;
    tw_node *field = take(p, TW_NODE_FIELD);
    field->first = tw_parse_value(p);
    if (tw_parser_accept(p, TW_TOKEN_ASSIGN)) {
        tw_node *label = tw_parser_node(p, TW_NODE_STRING);
        label->text = start;
        label->size = (size_t)(p->token->text - start);
        label->detail = TW_STRING_RAW;
        TW_PUSH(p->c, &joined->items, label);
        field->detail = tw_parser_at(p, TW_TOKEN_COLON) ? 0 : 'r';
    }
    if (tw_parser_accept(p, TW_TOKEN_BANG))
        field->detail = (unsigned char)tw_parse_name(p, TW_NODE_KEYWORD)->text[0];
    if (tw_parser_accept(p, TW_TOKEN_COLON)) {
        field->second = tw_parser_node(p, TW_NODE_JOINED);
        parse_template(p, field->second);
    }
    tw_parser_expect(p, TW_TOKEN_CLOSE_CURLY);
    TW_PUSH(p->c, &joined->items, field);
}

static void parse_template(tw_parser *p, tw_node *joined)
{
    for (;;) {
        if (tw_parser_at(p, TW_TOKEN_STRING))
            TW_PUSH(p->c, &joined->items, parse_literal(p, TW_NODE_STRING));
        else if (tw_parser_at(p, TW_TOKEN_OPEN_CURLY))
            parse_field(p, joined);
        else
            return;
    }
}

static tw_node *parse_strings(tw_parser *p)
{
    tw_node *joined = tw_parser_node(p, TW_NODE_JOINED);
    for (;;) {
        if (tw_parser_at(p, TW_TOKEN_STRING)) {
            TW_PUSH(p->c, &joined->items, parse_literal(p, TW_NODE_STRING));
        } else if (tw_parser_accept(p, TW_TOKEN_FORMAT_START)) {
            parse_template(p, joined);
            tw_parser_expect(p, TW_TOKEN_FORMAT_END);
        } else {
            return joined;
        }
    }
}

static tw_node *parse_logical(tw_parser *p, tw_token_kind token);

static bool at_comprehension(const tw_parser *p)
{
    return tw_parser_at(p, TW_TOKEN_FOR) || tw_parser_at(p, TW_TOKEN_ASYNC);
}

/* Returns `element` itself if no clause follows it. */
static tw_node *parse_comprehension(tw_parser *p, tw_node *element)
{
    if (!at_comprehension(p))
        return element;
    tw_node *node = extend(p, TW_NODE_COMPREHENSION, element);
    while (at_comprehension(p)) {
        tw_node *clause = tw_parser_node(p, TW_NODE_CLAUSE);
        tw_parser_accept(p, TW_TOKEN_ASYNC);
        tw_parser_expect(p, TW_TOKEN_FOR);
        clause->first = tw_parse_list(p, tw_parse_target);
        tw_parser_expect(p, TW_TOKEN_IN);
        clause->second = parse_logical(p, TW_TOKEN_OR);
        TW_PUSH(p->c, &node->items, clause);
        while (tw_parser_accept(p, TW_TOKEN_IF))
            TW_PUSH(p->c, &node->items, parse_logical(p, TW_TOKEN_OR));
    }
    return node;
}

static tw_node *parse_sequence(tw_parser *p, tw_token_kind closer)
{
    tw_node *tuple = take(p, TW_NODE_TUPLE);
    tuple->detail = closer == TW_TOKEN_CLOSE_SQUARE;
    while (!tw_parser_at(p, closer)) {
        tw_node *item = tw_parser_at(p, TW_TOKEN_YIELD) ? tw_parse_value(p) : tw_parse_element(p);
        bool is_alone = closer == TW_TOKEN_CLOSE_ROUND && tw_parser_at(p, closer);
        if (!tuple->items.count && (is_alone || at_comprehension(p))) {
            tuple = parse_comprehension(p, item);
            break;
        }
        TW_PUSH(p->c, &tuple->items, item);
        if (!tw_parser_accept(p, TW_TOKEN_COMMA))
            break;
    }
    tw_parser_expect(p, closer);
    return tuple;
}

static tw_node *parse_braces(tw_parser *p)
{
    tw_node *node = tw_parser_unsupported(p, "a kernel cannot build a dict or a set; use a tuple");
    p->token++;
    while (!tw_parser_at(p, TW_TOKEN_CLOSE_CURLY)) {
        tw_parser_accept(p, TW_TOKEN_POWER);
        tw_node *item = tw_parse_element(p);
        if (tw_parser_accept(p, TW_TOKEN_COLON))
            tw_parse_element(p);
        parse_comprehension(p, item);
        if (!tw_parser_accept(p, TW_TOKEN_COMMA))
            break;
    }
    tw_parser_expect(p, TW_TOKEN_CLOSE_CURLY);
    return node;
}

static tw_node *parse_atom(tw_parser *p)
{
    switch (p->token->kind) {
    case TW_TOKEN_NAME:
        return tw_parse_name(p, TW_NODE_NAME);
    case TW_TOKEN_NUMBER:
        return parse_literal(p, TW_NODE_NUMBER);
    case TW_TOKEN_STRING:
    case TW_TOKEN_FORMAT_START:
        return parse_strings(p);
    case TW_TOKEN_NONE:
    case TW_TOKEN_TRUE:
    case TW_TOKEN_FALSE:
    case TW_TOKEN_ELLIPSIS:
        return take(p, TW_NODE_SINGLETON);
    case TW_TOKEN_OPEN_ROUND:
        return parse_sequence(p, TW_TOKEN_CLOSE_ROUND);
    case TW_TOKEN_OPEN_SQUARE:
        return parse_sequence(p, TW_TOKEN_CLOSE_SQUARE);
    case TW_TOKEN_OPEN_CURLY:
        return parse_braces(p);
    default:
        tw_parser_fail(p, "an expression");
    }
}

static tw_node *parse_argument(tw_parser *p)
{
    if (tw_parser_at(p, TW_TOKEN_POWER)) {
        tw_node *node =
            tw_parser_unsupported(p, "a kernel cannot pass `**keywords`; name each one");
        p->token++;
        tw_parse_expression(p);
        return node;
    }
    if (!tw_parser_at(p, TW_TOKEN_NAME) || p->token[1].kind != TW_TOKEN_ASSIGN)
        return parse_comprehension(p, tw_parse_element(p));
    tw_node *keyword = tw_parse_name(p, TW_NODE_KEYWORD);
    p->token++;
    keyword->first = tw_parse_element(p);
    return keyword;
}

tw_nodes tw_parse_arguments(tw_parser *p)
{
    tw_nodes arguments = {0};
    while (!tw_parser_at(p, TW_TOKEN_CLOSE_ROUND)) {
        TW_PUSH(p->c, &arguments, parse_argument(p));
        if (!tw_parser_accept(p, TW_TOKEN_COMMA))
            break;
    }
    tw_parser_expect(p, TW_TOKEN_CLOSE_ROUND);
    return arguments;
}

static tw_node *parse_optional(tw_parser *p)
{
    return tw_parser_at_expression(p) ? tw_parse_element(p) : NULL;
}

static tw_node *parse_index(tw_parser *p)
{
    tw_node *start = tw_parser_at(p, TW_TOKEN_COLON) ? NULL : tw_parse_element(p);
    if (!tw_parser_at(p, TW_TOKEN_COLON))
        return start;
    tw_node *slice = take(p, TW_NODE_SLICE);
    slice->first = start;
    slice->second = parse_optional(p);
    if (tw_parser_accept(p, TW_TOKEN_COLON))
        slice->third = parse_optional(p);
    return slice;
}

static tw_node *parse_primary(tw_parser *p)
{
    tw_node *node = parse_atom(p);
    for (;;) {
        if (tw_parser_accept(p, TW_TOKEN_DOT)) {
            tw_node *attribute = tw_parse_name(p, TW_NODE_ATTRIBUTE);
            attribute->first = node;
            if (node->kind == TW_NODE_NAME || node->kind == TW_NODE_ATTRIBUTE)
                attribute->position = node->position;
            node = attribute;
        } else if (tw_parser_accept(p, TW_TOKEN_OPEN_ROUND)) {
            node = extend(p, TW_NODE_CALL, node);
            node->items = tw_parse_arguments(p);
        } else if (tw_parser_accept(p, TW_TOKEN_OPEN_SQUARE)) {
            node = extend(p, TW_NODE_SUBSCRIPT, node);
            node->second = tw_parse_list(p, parse_index);
            tw_parser_expect(p, TW_TOKEN_CLOSE_SQUARE);
        } else {
            return node;
        }
    }
}

static tw_node *parse_unary(tw_parser *p)
{
    tw_node *node = NULL;
    tw_parser_descend(p);
    if (tw_parser_at(p, TW_TOKEN_MINUS) || tw_parser_at(p, TW_TOKEN_PLUS) ||
        tw_parser_at(p, TW_TOKEN_TILDE)) {
        node = take(p, TW_NODE_UNARY);
        node->first = parse_unary(p);
    } else if (tw_parser_at(p, TW_TOKEN_AWAIT)) {
        node = tw_parser_unsupported(p, "a kernel cannot `await`; call the function directly");
        p->token++;
        parse_unary(p);
    } else {
        node = parse_primary(p);
        if (tw_parser_at(p, TW_TOKEN_POWER)) {
            tw_node *base = node;
            node = take(p, TW_NODE_BINARY);
            node->first = base;
            node->second = parse_unary(p);
        }
    }
    p->depth--;
    return node;
}

/* 0 for a token that is no binary operator. */
static int precedence(tw_token_kind kind)
{
    static const int levels[] = {
        [TW_TOKEN_BAR] = 1,          [TW_TOKEN_CARET] = 2,       [TW_TOKEN_AMPERSAND] = 3,
        [TW_TOKEN_SHIFT_LEFT] = 4,   [TW_TOKEN_SHIFT_RIGHT] = 4, [TW_TOKEN_PLUS] = 5,
        [TW_TOKEN_MINUS] = 5,        [TW_TOKEN_STAR] = 6,        [TW_TOKEN_SLASH] = 6,
        [TW_TOKEN_FLOOR_DIVIDE] = 6, [TW_TOKEN_PERCENT] = 6,     [TW_TOKEN_AT] = 6,
    };
    return (int)kind < TW_COUNT_OF(levels) ? levels[kind] : 0;
}

static tw_node *parse_binary(tw_parser *p, int above)
{
    tw_node *left = parse_unary(p);
    while (precedence(p->token->kind) > above) {
        tw_node *node = take(p, TW_NODE_BINARY);
        node->first = left;
        node->second = parse_binary(p, precedence(node->token));
        left = node;
    }
    return left;
}

static tw_node *parse_comparator(tw_parser *p)
{
    tw_token_kind kind = p->token->kind;
    bool is_ordering = kind >= TW_TOKEN_LESS_EQUAL && kind <= TW_TOKEN_NOT_EQUAL;
    if (!is_ordering && kind != TW_TOKEN_EQUAL && kind != TW_TOKEN_IN && kind != TW_TOKEN_IS &&
        kind != TW_TOKEN_NOT)
        return NULL;
    tw_node *node = take(p, TW_NODE_UNARY);
    if (kind == TW_TOKEN_IS && tw_parser_accept(p, TW_TOKEN_NOT))
        node->token = TW_TOKEN_IS_NOT;
    if (kind == TW_TOKEN_NOT) {
        tw_parser_expect(p, TW_TOKEN_IN);
        node->token = TW_TOKEN_NOT_IN;
    }
    node->first = parse_binary(p, 0);
    return node;
}

static tw_node *parse_comparison(tw_parser *p)
{
    if (tw_parser_at(p, TW_TOKEN_NOT)) {
        tw_parser_descend(p);
        tw_node *negation = take(p, TW_NODE_UNARY);
        negation->first = parse_comparison(p);
        p->depth--;
        return negation;
    }
    tw_node *first = parse_binary(p, 0);
    tw_node *comparator = parse_comparator(p);
    if (!comparator)
        return first;
    tw_node *node = extend(p, TW_NODE_COMPARISON, first);
    for (; comparator; comparator = parse_comparator(p))
        TW_PUSH(p->c, &node->items, comparator);
    return node;
}

static tw_node *parse_logical(tw_parser *p, tw_token_kind token)
{
    tw_node *node = NULL;
    do {
        tw_node *item = token == TW_TOKEN_OR ? parse_logical(p, TW_TOKEN_AND) : parse_comparison(p);
        if (!node && !tw_parser_at(p, token))
            return item;
        node = node ? node : tw_parser_node(p, TW_NODE_LOGICAL);
        TW_PUSH(p->c, &node->items, item);
    } while (tw_parser_accept(p, token));
    return node;
}

static tw_node *parse_lambda(tw_parser *p)
{
    tw_node *node =
        tw_parser_unsupported(p, "a kernel cannot use `lambda`; define a @triton.jit function");
    p->token++;
    tw_parser_descend(p);
    tw_parse_parameters(p, TW_TOKEN_COLON);
    tw_parse_expression(p);
    p->depth--;
    return node;
}

tw_node *tw_parse_expression(tw_parser *p)
{
    if (tw_parser_at(p, TW_TOKEN_LAMBDA))
        return parse_lambda(p);
    tw_node *value = parse_logical(p, TW_TOKEN_OR);
    if (!tw_parser_at(p, TW_TOKEN_IF))
        return value;
    tw_parser_descend(p);
    tw_node *node = take(p, TW_NODE_CONDITIONAL);
    node->second = value;
    node->first = parse_logical(p, TW_TOKEN_OR);
    tw_parser_expect(p, TW_TOKEN_ELSE);
    node->third = tw_parse_expression(p);
    p->depth--;
    return node;
}

tw_node *tw_parse_target(tw_parser *p)
{
    if (!tw_parser_at(p, TW_TOKEN_STAR))
        return parse_binary(p, 0);
    tw_node *node = take(p, TW_NODE_STARRED);
    node->first = parse_binary(p, 0);
    return node;
}

tw_node *tw_parse_element(tw_parser *p)
{
    tw_node *starred = tw_parser_at(p, TW_TOKEN_STAR) ? take(p, TW_NODE_STARRED) : NULL;
    tw_node *node = tw_parse_expression(p);
    if (starred) {
        starred->first = node;
        return starred;
    }
    if (node->kind == TW_NODE_NAME && tw_parser_accept(p, TW_TOKEN_WALRUS)) {
        tw_parser_record_stores(p, node);
        node = extend(p, TW_NODE_WALRUS, node);
        node->second = tw_parse_expression(p);
    }
    if (p->allows_as && tw_parser_accept(p, TW_TOKEN_AS))
        tw_parse_target(p);
    return node;
}

tw_node *tw_parse_list(tw_parser *p, tw_node *(*parse_item)(tw_parser *p))
{
    tw_node *first = parse_item(p);
    if (!tw_parser_at(p, TW_TOKEN_COMMA))
        return first;
    tw_node *tuple = extend(p, TW_NODE_TUPLE, first);
    TW_PUSH(p->c, &tuple->items, first);
    while (tw_parser_accept(p, TW_TOKEN_COMMA)) {
        bool at_slice = parse_item == parse_index && tw_parser_at(p, TW_TOKEN_COLON);
        if (!at_slice && !tw_parser_at_expression(p))
            break;
        TW_PUSH(p->c, &tuple->items, parse_item(p));
    }
    return tuple;
}

tw_node *tw_parse_value(tw_parser *p)
{
    if (!tw_parser_at(p, TW_TOKEN_YIELD))
        return tw_parse_list(p, tw_parse_element);
    tw_node *node = tw_parser_unsupported(p, "a kernel cannot `yield`; return a tuple");
    p->token++;
    if (tw_parser_accept(p, TW_TOKEN_FROM) || tw_parser_at_expression(p))
        tw_parse_list(p, tw_parse_element);
    return node;
}

static tw_node *parse_parameter(tw_parser *p, tw_parameter_role role, bool is_annotated)
{
    tw_node *node = tw_parse_name(p, TW_NODE_PARAMETER);
    node->detail = (int)role;
    if (is_annotated && tw_parser_accept(p, TW_TOKEN_COLON))
        node->first = tw_parse_element(p);
    if (tw_parser_accept(p, TW_TOKEN_ASSIGN))
        node->second = tw_parse_element(p);
    return node;
}

tw_nodes tw_parse_parameters(tw_parser *p, tw_token_kind closer)
{
    tw_nodes parameters = {0};
    tw_parameter_role role = TW_ROLE_ORDINARY;
    bool is_annotated = closer != TW_TOKEN_COLON;
    bool saw_slash = false;
    while (!tw_parser_at(p, closer)) {
        if (!saw_slash && tw_parser_accept(p, TW_TOKEN_SLASH)) {
            saw_slash = true;
            for (int i = 0; i < parameters.count; i++)
                parameters.items[i]->detail = TW_ROLE_POSITIONAL_ONLY;
        } else if (tw_parser_accept(p, TW_TOKEN_POWER)) {
            TW_PUSH(p->c, &parameters, parse_parameter(p, TW_ROLE_REST_KEYWORDS, is_annotated));
        } else if (tw_parser_accept(p, TW_TOKEN_STAR)) {
            role = TW_ROLE_KEYWORD_ONLY;
            if (tw_parser_at(p, TW_TOKEN_NAME))
                TW_PUSH(p->c, &parameters, parse_parameter(p, TW_ROLE_REST, is_annotated));
        } else {
            TW_PUSH(p->c, &parameters, parse_parameter(p, role, is_annotated));
        }
        if (!tw_parser_accept(p, TW_TOKEN_COMMA))
            break;
    }
    tw_parser_expect(p, closer);
    return parameters;
}
