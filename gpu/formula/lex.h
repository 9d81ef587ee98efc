// Cuts a formula into tokens, one at a time.
#ifndef GPUMAT_GPU_FORMULA_LEX_H
#define GPUMAT_GPU_FORMULA_LEX_H

#include "gpu/formula/source.h"

typedef enum {
  TOKEN_END, // also after an error
  TOKEN_SEPARATOR,
  TOKEN_NAME,
  TOKEN_INTEGER,
  TOKEN_REAL,
  TOKEN_SYMBOL
} TokenKind;

typedef struct {
  TokenKind kind;
  Span span;
  int64_t integer;
  double real;
} Token;

// A copy of a lexer can look ahead without disturbing the original.
typedef struct {
  const char *text;
  int at, length;
  int open_brackets;
  bool after_operator;
  GmError *error;
} Lexer;

Token lex_next(Lexer *lexer);

// Whether a name or symbol is spelt so.
bool token_is(const Token *token, const char *spelling);

bool is_name(GmText text);

#endif
