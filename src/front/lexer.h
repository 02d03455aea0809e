/* Python source to tokens. Literals are only delimited here; literal.c reads their values. */
#ifndef TW_FRONT_LEXER_H
#define TW_FRONT_LEXER_H

#include "base/compiler.h"

#include <tilewright/host.h>

/* clang-format off */
#define TW_KEYWORDS(X)                                                                             \
    X(FALSE, "False") X(NONE, "None") X(TRUE, "True") X(AND, "and") X(AS, "as")                    \
    X(ASSERT, "assert") X(ASYNC, "async") X(AWAIT, "await") X(BREAK, "break") X(CLASS, "class")    \
    X(CONTINUE, "continue") X(DEF, "def") X(DEL, "del") X(ELIF, "elif") X(ELSE, "else")            \
    X(EXCEPT, "except") X(FINALLY, "finally") X(FOR, "for") X(FROM, "from") X(GLOBAL, "global")    \
    X(IF, "if") X(IMPORT, "import") X(IN, "in") X(IS, "is") X(LAMBDA, "lambda")                    \
    X(NONLOCAL, "nonlocal") X(NOT, "not") X(OR, "or") X(PASS, "pass") X(RAISE, "raise")            \
    X(RETURN, "return") X(TRY, "try") X(WHILE, "while") X(WITH, "with") X(YIELD, "yield")

/* A symbol comes before any other that it starts with. */
#define TW_SYMBOLS(X)                                                                              \
    X(COMMA, ",") X(OPEN_ROUND, "(") X(CLOSE_ROUND, ")") X(OPEN_SQUARE, "[") X(CLOSE_SQUARE, "]")  \
    X(ELLIPSIS, "...") X(DOT, ".") X(WALRUS, ":=") X(COLON, ":") X(EQUAL, "==") X(ASSIGN, "=")     \
    X(ARROW, "->") X(PLUS, "+") X(MINUS, "-") X(POWER, "**") X(STAR, "*") X(FLOOR_DIVIDE, "//")    \
    X(SLASH, "/") X(PERCENT, "%") X(AT, "@") X(AMPERSAND, "&") X(BAR, "|") X(CARET, "^")           \
    X(SHIFT_LEFT, "<<") X(SHIFT_RIGHT, ">>") X(LESS_EQUAL, "<=") X(GREATER_EQUAL, ">=")            \
    X(LESS, "<") X(GREATER, ">") X(NOT_EQUAL, "!=") X(BANG, "!") X(TILDE, "~") X(SEMICOLON, ";")   \
    X(OPEN_CURLY, "{") X(CLOSE_CURLY, "}")

#define TW_OTHER_TOKENS(X)                                                                         \
    X(END, "the end of the source") X(NEWLINE, "the end of the line") X(INDENT, "an indent")       \
    X(DEDENT, "the end of the block") X(NAME, "a name") X(NUMBER, "a number")                      \
    X(STRING, "a string") X(FORMAT_START, "an f-string") X(FORMAT_END, "the end of the f-string")  \
    X(AUGMENTED, "an augmented assignment") X(IS_NOT, "is not") X(NOT_IN, "not in")

#define TW_TOKEN_ENUM(id, text) TW_TOKEN_##id,
typedef enum tw_token_kind {
    TW_OTHER_TOKENS(TW_TOKEN_ENUM)
    TW_KEYWORDS(TW_TOKEN_ENUM)
    TW_SYMBOLS(TW_TOKEN_ENUM)
} tw_token_kind;
#undef TW_TOKEN_ENUM
/* clang-format on */

enum {
    TW_STRING_RAW = 1 << 0,
    TW_STRING_BYTES = 1 << 1,
    TW_STRING_FORMAT = 1 << 2
};

typedef struct tw_position {
    const char *line_text;
    int line;   /* from 0, in the source's text */
    int column; /* from 0, in characters */
} tw_position;

typedef struct tw_token {
    tw_token_kind kind;
    int detail;       /* a string's flags, or the operator of an augmented assignment */
    const char *text; /* a string's lacks the prefix and quotes */
    size_t size;
    tw_position position;
} tw_token;

/* Copies the text. The first line sets the outermost indentation. The last token is TW_TOKEN_END.
 */
const tw_token *tw_source_tokenise(tw_compiler *c, const tw_source *source);

const char *tw_token_spelling(tw_token_kind kind);
tw_loc tw_source_locate(const tw_source *source, tw_position position);

#endif
