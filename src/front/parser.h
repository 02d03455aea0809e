/* What the two halves of the parser share. */
#ifndef TW_FRONT_PARSER_H
#define TW_FRONT_PARSER_H

#include "base/map.h"
#include "front/syntax.h"

typedef struct tw_parser {
    tw_compiler *c;
    tw_tree *tree;
    const tw_token *token;
    tw_map slots;
    int depth;
    bool allows_as; /* in a `with` item or a pattern, where brackets may hold `x as y` */
    tw_node *loop;  /* the innermost one */
    int return_count;
} tw_parser;

bool tw_parser_at(const tw_parser *p, tw_token_kind kind);
bool tw_parser_accept(tw_parser *p, tw_token_kind kind);
void tw_parser_expect(tw_parser *p, tw_token_kind kind);
_Noreturn void tw_parser_fail(tw_parser *p, const char *expected);
/* Counts one level of nesting, which the caller takes off `depth` again. */
void tw_parser_descend(tw_parser *p);
/* A node at the current token. */
tw_node *tw_parser_node(tw_parser *p, tw_node_kind kind);
tw_node *tw_parser_unsupported(tw_parser *p, const char *message);
/* Notes that the names in an assignment's target are assigned here. */
void tw_parser_record_stores(tw_parser *p, const tw_node *target);
bool tw_parser_at_expression(const tw_parser *p);

/* A node of this kind that holds the next name. */
tw_node *tw_parse_name(tw_parser *p, tw_node_kind kind);
tw_node *tw_parse_expression(tw_parser *p);
/* An expression that may also be starred, or hold `:=`. */
tw_node *tw_parse_element(tw_parser *p);
/* An element with no operator looser than `|`. */
tw_node *tw_parse_target(tw_parser *p);
/* One item, or a tuple without brackets. */
tw_node *tw_parse_list(tw_parser *p, tw_node *(*parse_item)(tw_parser *p));
/* The same for elements, or a `yield`. */
tw_node *tw_parse_value(tw_parser *p);
/* These two consume the token that closes the list. */
tw_nodes tw_parse_arguments(tw_parser *p);
tw_nodes tw_parse_parameters(tw_parser *p, tw_token_kind closer);

#endif
