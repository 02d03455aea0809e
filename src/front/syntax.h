/* The syntax tree of any Python source. What a kernel can never use becomes TW_NODE_UNSUPPORTED,
   which is an error only if evaluation reaches it. A tree never changes once it is parsed. */
#ifndef TW_FRONT_SYNTAX_H
#define TW_FRONT_SYNTAX_H

#include "front/lexer.h"

typedef enum tw_node_kind {
    TW_NODE_UNSUPPORTED,   /* text: the error message; items: the body of a `with` */
    TW_NODE_NAME,          /* text, slot */
    TW_NODE_NUMBER,        /* text, size */
    TW_NODE_STRING,        /* text, size; detail: its flags */
    TW_NODE_JOINED,        /* items: strings and fields */
    TW_NODE_FIELD,         /* {first!detail:second} */
    TW_NODE_SINGLETON,     /* token: None, True, False or an ellipsis */
    TW_NODE_TUPLE,         /* items; detail: whether it is a list */
    TW_NODE_COMPREHENSION, /* first, for each of items: clauses and conditions */
    TW_NODE_CLAUSE,        /* for first in second */
    TW_NODE_STARRED,       /* *first */
    TW_NODE_KEYWORD,       /* text=first */
    TW_NODE_CALL,          /* first(items) */
    TW_NODE_ATTRIBUTE,     /* first.text */
    TW_NODE_SUBSCRIPT,     /* first[second] */
    TW_NODE_SLICE,         /* first:second:third, each optional */
    TW_NODE_UNARY,         /* token first */
    TW_NODE_BINARY,        /* first token second */
    TW_NODE_LOGICAL,       /* items, joined by token */
    TW_NODE_COMPARISON,    /* first, then items: each a unary node holding a comparison's token */
    TW_NODE_CONDITIONAL,   /* second if first else third */
    TW_NODE_WALRUS,        /* first := second */

    TW_NODE_ASSIGN,    /* items = first */
    TW_NODE_AUGMENTED, /* first token= second */
    TW_NODE_ANNOTATED, /* first: second = third, which is optional */
    TW_NODE_IF,        /* if first: items, else: others */
    TW_NODE_FOR,       /* for first in second: items, else: others */
    TW_NODE_WHILE,     /* while first: items, else: others */
    TW_NODE_RETURN,    /* first is optional */
    TW_NODE_BREAK,
    TW_NODE_CONTINUE,
    TW_NODE_PASS,
    TW_NODE_ASSERT,    /* first, and optionally second */
    TW_NODE_RAISE,     /* first is optional */
    TW_NODE_DEF,       /* def text(others): items; first: a tuple of decorators; source */
    TW_NODE_PARAMETER, /* text: first = second; slot; detail: its role */
    TW_NODE_CLASS,     /* text */
    TW_NODE_TRY,       /* items: the body, `else` and `finally`, as run when nothing is raised */
    TW_NODE_IMPORT,    /* items: aliases */
    TW_NODE_ALIAS      /* text: the name bound, or "*"; items: the names along its path */
} tw_node_kind;

typedef enum tw_parameter_role {
    TW_ROLE_ORDINARY,
    TW_ROLE_POSITIONAL_ONLY,
    TW_ROLE_KEYWORD_ONLY,
    TW_ROLE_REST,
    TW_ROLE_REST_KEYWORDS
} tw_parameter_role;

typedef TW_LIST(struct tw_node *) tw_nodes;

typedef struct tw_node {
    tw_node_kind kind;
    tw_token_kind token;
    int detail;
    int slot; /* the same for all uses of a name in one tree */
    tw_position position;
    const char *text; /* ends with NUL unless the node has a size */
    size_t size;
    struct tw_node *first;
    struct tw_node *second;
    struct tw_node *third;
    tw_nodes items;
    tw_nodes others;
    union {
        struct {
            int first_store; /* the range of the tree's stores that lie in the body */
            int end_store;
            bool breaks;
            bool returns;
        } loop;
        struct {
            const char *begin; /* from the start of the line that holds `def` */
            const char *end;
        } source;
    };
} tw_node;

typedef struct tw_tree {
    tw_source source;
    tw_nodes statements;
    TW_LIST(const char *) names; /* by slot */
    TW_LIST(int) stores;         /* the slot of each name assigned, in source order */
} tw_tree;

const tw_tree *tw_source_parse(tw_compiler *c, const tw_source *source);

#endif
