#include "gpu/formula/parse.h"

#include "gpu/formula/lex.h"

#include <stdio.h>

typedef struct {
  Arena *arena;
  Lexer lexer;
  Token token, previous;
  int nesting;
} Parser;

typedef struct {
  const char *spelling;
  Op op;
  int level;
} Binary;

enum { LEVEL_OR, LEVEL_AND, LEVEL_COMPARE, LEVEL_SUM, LEVEL_PRODUCT, LEVEL_UNARY };

static const Binary binaries[] = {
    {"||", OP_OR, LEVEL_OR},
    {"&&", OP_AND, LEVEL_AND},
    {"<", OP_LESS, LEVEL_COMPARE},
    {"<=", OP_LESS_EQUAL, LEVEL_COMPARE},
    {">", OP_GREATER, LEVEL_COMPARE},
    {">=", OP_GREATER_EQUAL, LEVEL_COMPARE},
    {"==", OP_EQUAL, LEVEL_COMPARE},
    {"!=", OP_NOT_EQUAL, LEVEL_COMPARE},
    {"+", OP_ADD, LEVEL_SUM},
    {"-", OP_SUBTRACT, LEVEL_SUM},
    {"*", OP_MULTIPLY, LEVEL_PRODUCT},
    {"/", OP_DIVIDE, LEVEL_PRODUCT},
    {"//", OP_FLOOR_DIVIDE, LEVEL_PRODUCT},
    {"%", OP_MODULO, LEVEL_PRODUCT},
};

static Syntax *expression(Parser *p);
static Syntax *unary(Parser *p);

int syntax_count(const Syntax *list) {
  int count = 0;
  for (; list; list = list->next)
    count++;
  return count;
}

static void advance(Parser *p) {
  p->previous = p->token;
  p->token = lex_next(&p->lexer);
}

static bool at(const Parser *p, const char *spelling) { return token_is(&p->token, spelling); }

static bool consume(Parser *p, const char *spelling) {
  if (!at(p, spelling))
    return false;
  advance(p);
  return true;
}

static void *refuse(Parser *p, const char *why) {
  fail_at(p->arena->error, GM_BAD_FORMULA, p->token.span, "%s", why);
  return NULL;
}

// What a newcomer from C or Python probably meant by a token that does not belong.
static const char *hint(const Parser *p) {
  if (at(p, "and") || at(p, "or") || at(p, "not"))
    return "; write &&, || and ! for and, or and not";
  if (at(p, "if") || at(p, "else"))
    return "; a choice is written condition ? a : b";
  if (at(p, "["))
    return "; all indices go in one pair of brackets, as in A[i,j]";
  if (at(p, ":"))
    return "; there are no slices: use an index, as in A[i,j]";
  if (at(p, "="))
    return "; a comparison is written ==";
  if (at(p, "for"))
    return "; 'for' belongs in a fold, as in sum(x[k] for k)";
  return "";
}

// The same, where the mistake is the name before the token.
static const char *hint_on_previous(const Parser *p) {
  if (token_is(&p->previous, "not"))
    return "; write ! for not";
  if (token_is(&p->previous, "if") || token_is(&p->previous, "else"))
    return "; a choice is part of a value: A[i] = condition ? a : b";
  if (token_is(&p->previous, "def") || token_is(&p->previous, "function"))
    return "; a function is written let f(a) = ...";
  if (token_is(&p->previous, "while"))
    return "; iterate repeats the whole formula, and stops by steps, tol or until";
  return NULL;
}

static void *expected(Parser *p, const char *what) {
  bool ended = p->token.kind == TOKEN_END || p->token.kind == TOKEN_SEPARATOR;
  const char *earlier = hint_on_previous(p);
  fail_at(p->arena->error, GM_BAD_FORMULA, p->token.span, "expected %s%s%s", what,
          ended ? " before the statement ends" : " here", earlier ? earlier : hint(p));
  return NULL;
}

static bool expect(Parser *p, const char *spelling) {
  char quoted[16];
  snprintf(quoted, sizeof quoted, "'%s'", spelling);
  return consume(p, spelling) || expected(p, quoted);
}

static Syntax *start(Parser *p, SyntaxKind kind) {
  Syntax *node = arena_new(p->arena, sizeof *node);
  if (node)
    *node = (Syntax){.kind = kind, .span = p->token.span};
  return node;
}

static Syntax *finish(const Parser *p, Syntax *node) {
  node->span.end = p->previous.span.end;
  return node;
}

static Syntax *operation(Parser *p, Op op, Span from, Syntax *operands) {
  Syntax *node = start(p, SYNTAX_OPERATOR);
  if (!node)
    return NULL;
  *node = (Syntax){.kind = SYNTAX_OPERATOR, .span = from, .op = op, .parts = operands};
  return finish(p, node);
}

// item (',' item)*
static Syntax *list(Parser *p, Syntax *(*item)(Parser *)) {
  Syntax *first = NULL, **last = &first;
  do {
    if (!(*last = item(p)))
      return NULL;
    last = &(*last)->next;
  } while (consume(p, ","));
  return first;
}

static Syntax *name(Parser *p) {
  if (p->token.kind != TOKEN_NAME)
    return expected(p, "a name");
  Syntax *node = start(p, SYNTAX_NAME);
  Span span = p->token.span;
  if (!node || !(node->name = arena_text(p->arena, (GmText){span.text + span.start, span.end - span.start})))
    return NULL;
  advance(p);
  return node;
}

// name ('in' 'range' '(' list ')')?
static Syntax *loop(Parser *p) {
  Syntax *node = name(p);
  if (!node)
    return NULL;
  node->kind = SYNTAX_LOOP;
  if (!consume(p, "in"))
    return node;
  if (!consume(p, "range"))
    return refuse(p, "expected 'range' here, as in: for k in range(a, b), which leaves out b");
  return expect(p, "(") && (node->parts = list(p, expression)) && expect(p, ")") ? node : NULL;
}

// ('for' loop (',' loop)*)+ ('if' expression)?
static bool fold_loops(Parser *p, Syntax *fold) {
  if (fold->parts->next)
    return refuse(p, "a fold takes one expression before 'for'");
  fold->kind = SYNTAX_FOLD;
  for (Syntax **last = &fold->loops; consume(p, "for");) {
    if (!(*last = list(p, loop)))
      return false;
    while (*last)
      last = &(*last)->next;
  }
  return !consume(p, "if") || (fold->condition = expression(p));
}

// name, name '[' list ']', or name '(' list? loops? ')'
static Syntax *reference(Parser *p) {
  Syntax *node = name(p);
  if (node && consume(p, "[")) {
    node->kind = SYNTAX_INDEXED;
    return (node->parts = list(p, expression)) && expect(p, "]") ? finish(p, node) : NULL;
  }
  if (!node || !consume(p, "("))
    return node;
  node->kind = SYNTAX_CALL;
  if (!at(p, ")") && (!(node->parts = list(p, expression)) || (at(p, "for") && !fold_loops(p, node))))
    return NULL;
  return expect(p, ")") ? finish(p, node) : NULL;
}

static Syntax *literal(Parser *p) {
  Syntax *node = start(p, p->token.kind == TOKEN_REAL ? SYNTAX_REAL : SYNTAX_INTEGER);
  if (!node)
    return NULL;
  node->integer = p->token.integer;
  node->real = p->token.real;
  advance(p);
  return node;
}

static Syntax *primary(Parser *p) {
  if (p->token.kind == TOKEN_NAME)
    return reference(p);
  if (p->token.kind == TOKEN_INTEGER || p->token.kind == TOKEN_REAL)
    return literal(p);
  if (at(p, "["))
    return refuse(p, "there are no lists; give the values as an input, or as arguments: min(a, b, c)");
  if (!consume(p, "("))
    return expected(p, "a number, a name or '('");
  Syntax *inner = expression(p);
  return inner && expect(p, ")") ? inner : NULL;
}

// primary ('^' unary)?
static Syntax *power(Parser *p) {
  Span from = p->token.span;
  Syntax *base = primary(p);
  if (!base || !(consume(p, "^") || consume(p, "**")))
    return base;
  return (base->next = unary(p)) ? operation(p, OP_POWER, from, base) : NULL;
}

// Every cycle in the grammar passes through here, which bounds the stack.
static Syntax *nested(Parser *p, Syntax *(*rule)(Parser *)) {
  if (p->nesting >= 2 * MAX_NESTING) {
    fail_at(p->arena->error, GM_TOO_LARGE, p->token.span,
            "the formula nests more than %d deep; split it into statements", MAX_NESTING);
    return NULL;
  }
  p->nesting++;
  Syntax *node = rule(p);
  p->nesting--;
  return node;
}

static Syntax *signed_power(Parser *p) {
  Span from = p->token.span;
  if (consume(p, "+"))
    return unary(p);
  Op op = at(p, "-") ? OP_NEGATE : OP_NOT;
  if (!consume(p, "-") && !consume(p, "!"))
    return power(p);
  Syntax *operand = unary(p);
  return operand ? operation(p, op, from, operand) : NULL;
}

static Syntax *unary(Parser *p) { return nested(p, signed_power); }

static const Binary *binary_here(const Parser *p, int level) {
  for (size_t i = 0; i < sizeof binaries / sizeof *binaries; i++)
    if (binaries[i].level == level && at(p, binaries[i].spelling))
      return &binaries[i];
  return NULL;
}

static Syntax *binary(Parser *p, int level) {
  if (level == LEVEL_UNARY)
    return unary(p);
  Span from = p->token.span;
  Syntax *left = binary(p, level + 1);
  for (const Binary *found; left && (found = binary_here(p, level));) {
    advance(p);
    left = (left->next = binary(p, level + 1)) ? operation(p, found->op, from, left) : NULL;
    if (left && level == LEVEL_COMPARE && binary_here(p, level))
      return refuse(p, "comparisons do not chain; write a < b && b < c");
  }
  return left;
}

// binary ('?' expression ':' expression)?
static Syntax *choice(Parser *p) {
  Span from = p->token.span;
  Syntax *condition = binary(p, LEVEL_OR);
  if (!condition || !consume(p, "?"))
    return condition;
  Syntax *chosen = condition->next = expression(p);
  if (!chosen || !expect(p, ":") || !(chosen->next = expression(p)))
    return NULL;
  return operation(p, OP_CHOOSE, from, condition);
}

static Syntax *expression(Parser *p) { return nested(p, choice); }

static Token peek(const Parser *p) {
  Lexer ahead = p->lexer;
  return lex_next(&ahead);
}

// Whether the brackets that open here hold a comma of their own: `(wrap, 0)` does, `(1 + 2) / 3` does not.
static bool at_tuple(const Parser *p) {
  Lexer ahead = p->lexer;
  for (Token token = p->token; at(p, "(") && token.kind != TOKEN_END && ahead.open_brackets > 0;) {
    token = lex_next(&ahead);
    if (ahead.open_brackets == 1 && token_is(&token, ","))
      return true;
  }
  return false;
}

static Syntax *edge_rules(Parser *p) {
  if (!at_tuple(p))
    return expression(p);
  advance(p);
  Syntax *rules = list(p, expression);
  return rules && expect(p, ")") ? rules : NULL;
}

// The words are keywords only before a name, so that `edge` and `init` can still name arrays.
static ClauseKind keyword(Parser *p) {
  if (consume(p, "return"))
    return CLAUSE_RETURN;
  if (p->token.kind != TOKEN_NAME || peek(p).kind != TOKEN_NAME)
    return CLAUSE_ASSIGN;
  if (consume(p, "let"))
    return CLAUSE_LET;
  if (consume(p, "edge"))
    return CLAUSE_EDGE;
  return consume(p, "init") ? CLAUSE_INIT : CLAUSE_ASSIGN;
}

static bool sides(Parser *p, Clause *clause) {
  if (clause->kind == CLAUSE_RETURN)
    return (clause->right = expression(p)) &&
           (!at(p, ",") || refuse(p, "return gives one result; iterate adds more arrays with outputs"));
  if (p->token.kind == TOKEN_SYMBOL)
    return refuse(p, "a statement starts with a name; to continue a line, end it with the operator");
  if (at(p, "for") && peek(p).kind == TOKEN_NAME)
    return refuse(p, "a statement needs no loop: u[i] = ... assigns every cell");
  if (clause->kind == CLAUSE_LET)
    return (clause->left = reference(p)) && expect(p, "=") && (clause->right = expression(p));
  if (clause->kind == CLAUSE_EDGE)
    return (clause->left = list(p, name)) && expect(p, "=") && (clause->right = edge_rules(p));
  return (clause->left = list(p, reference)) && expect(p, "=") && (clause->right = list(p, expression));
}

static Clause *statement(Parser *p) {
  Clause *clause = arena_new(p->arena, sizeof *clause);
  if (!clause)
    return NULL;
  clause->span = p->token.span;
  clause->kind = keyword(p);
  if (!sides(p, clause))
    return NULL;
  clause->span.end = p->previous.span.end;
  if (p->token.kind != TOKEN_SEPARATOR && p->token.kind != TOKEN_END)
    return expected(p, "an operator or the end of the statement");
  return clause;
}

static bool open_parser(Parser *p, Arena *arena, GmText text) {
  if (text.length > MAX_FORMULA_BYTES)
    return gm_fail(arena->error, GM_TOO_LARGE, "the formula has %zu bytes; the limit is %d", text.length,
                   MAX_FORMULA_BYTES);
  char *copy = arena_text(arena, text);
  if (!copy)
    return false;
  *p = (Parser){.arena = arena, .lexer = {.text = copy, .length = (int)text.length, .error = arena->error}};
  advance(p);
  return true;
}

Clause *parse_formula(Arena *arena, GmText text) {
  Parser p = {0};
  Clause *first = NULL, **last = &first;
  if (!open_parser(&p, arena, text))
    return NULL;
  while (p.token.kind != TOKEN_END) {
    if (p.token.kind == TOKEN_SEPARATOR)
      advance(&p);
    else if ((*last = statement(&p)))
      last = &(*last)->next;
    else
      return NULL;
  }
  if (!first)
    gm_fail(arena->error, GM_BAD_FORMULA, "the formula is empty; write one such as u[i] = u[i] / 2");
  return arena->error->code == GM_OK ? first : NULL;
}

Syntax *parse_expression(Arena *arena, GmText text) {
  Parser p = {0};
  Syntax *node = open_parser(&p, arena, text) ? expression(&p) : NULL;
  while (node && p.token.kind == TOKEN_SEPARATOR)
    advance(&p);
  if (node && p.token.kind != TOKEN_END)
    return expected(&p, "an operator or the end");
  return arena->error->code == GM_OK ? node : NULL;
}
