// A formula as written: names are not yet looked up.
#ifndef GPUMAT_GPU_FORMULA_PARSE_H
#define GPUMAT_GPU_FORMULA_PARSE_H

#include "gpu/formula/operations.h"
#include "gpu/formula/source.h"

enum { MAX_FORMULA_BYTES = 256 * 1024, MAX_NESTING = 100 };

typedef enum {
  SYNTAX_INTEGER,
  SYNTAX_REAL,
  SYNTAX_NAME,
  SYNTAX_INDEXED, // name[parts]
  SYNTAX_CALL,    // name(parts)
  SYNTAX_OPERATOR,
  SYNTAX_FOLD, // name(parts for loops if condition)
  SYNTAX_LOOP, // name in range(parts); no parts without a range
} SyntaxKind;

typedef struct Syntax {
  SyntaxKind kind;
  Span span;
  const char *name;
  Op op;
  int64_t integer;
  double real;
  struct Syntax *parts, *loops, *condition;
  struct Syntax *next; // in whichever list holds it
} Syntax;

typedef enum { CLAUSE_ASSIGN, CLAUSE_INIT, CLAUSE_LET, CLAUSE_EDGE, CLAUSE_RETURN } ClauseKind;

// One statement as written: the lists on either side of its '='.
typedef struct Clause {
  ClauseKind kind;
  Span span;
  Syntax *left, *right;
  struct Clause *next;
} Clause;

// Each returns NULL with the arena's error set.
Clause *parse_formula(Arena *arena, GmText text);
Syntax *parse_expression(Arena *arena, GmText text);

int syntax_count(const Syntax *list);

#endif
