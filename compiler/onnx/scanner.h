/* The tokens of ONNX's text syntax.
 *
 * After an error the scanner stays where it is and matches nothing. So the parser's loops end by
 * themselves, and the current token is the place to report. */
#ifndef WEFT_COMPILER_ONNX_SCANNER_H
#define WEFT_COMPILER_ONNX_SCANNER_H

#include "compiler/onnx/draft.h"

typedef enum token_kind {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_STRING,
    TOKEN_INTEGER,
    TOKEN_REAL,
    TOKEN_SYMBOL, /* any other single character */
} token_kind;

typedef struct token {
    token_kind kind;
    const char *start;
    size_t length;
    int line;
    const char *line_start;
} token;

typedef struct scanner {
    draft_model *draft;
    weft_context *context;
    token token;
    const char *end;
    int line; /* of the place just past the token */
    const char *line_start;
    int depth; /* of nested graphs and types */
} scanner;

void scanner_start(scanner *self, draft_model *draft, const char *text, size_t length);
void scanner_advance(scanner *self);
/* Puts the file, line and column in front of the error, if there is one. */
void scanner_locate_error(const scanner *self, const char *file_name);
/* Fails with "expected <what>, but found <the token>". */
void scanner_refuse(scanner *self, const char *what);

bool at_kind(const scanner *self, token_kind kind);
bool at_symbol(const scanner *self, char symbol);
bool at_word(const scanner *self, const char *word);
/* A word, or a string in its place. */
bool at_name(const scanner *self);
/* A number with or without a fraction, or inf or nan. */
bool at_number(const scanner *self);

bool accept_symbol(scanner *self, char symbol);
void expect_symbol(scanner *self, char symbol);
/* For `for (int i = 0; list_continues(self, i, ')'); i++)`, after the opening bracket: takes the
 * comma before each item but the first, and the closing bracket at the end. */
bool list_continues(scanner *self, int64_t index, char close);

/* These give the token's value, or fail and give 0. They do not advance, so that a caller which
 * refuses the value still points at it. `type` is the one whose range or precision applies. */
int64_t token_integer(scanner *self, weft_type type);
double token_real(scanner *self, weft_type type);

/* These advance. Texts are interned, and "" after an error. */
int64_t expect_integer(scanner *self);
const char *expect_name(scanner *self, const char *what);
const char *expect_string(scanner *self);

#endif
