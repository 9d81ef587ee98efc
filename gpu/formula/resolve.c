#include "gpu/formula/checker.h"

#include "gpu/formula/arithmetic.h"

#include <math.h>
#include <string.h>

// What a name means at one place: a variable, or an argument that is written out at each use.
typedef struct Scope {
  const char *name; // NULL marks the start of a let's body, which hides the caller's arguments
  Variable *variable;
  const Syntax *argument;
  const struct Scope *argument_scope;
  const Clause *let;
  const struct Scope *outer;
} Scope;

typedef struct {
  Checker *checker;
  Program *program;
  Statement *statement;
  Place place;
  int axis_link; // of the innermost brackets, or NONE
  bool in_edge;
  Variable *live[MAX_SLOTS]; // fold variables, by slot
  int next_slot;
  int depth;
} Resolver;

static Expr *resolve(Resolver *r, const Syntax *syntax, const Scope *scope);

#define REFUSED(r, span, ...) (REFUSE((r)->checker, span, __VA_ARGS__), (Expr *)NULL)

static Expr *needing_reals(Resolver *r, Expr *expr) {
  if (expr && r->place != PLACE_UNTIL && !r->checker->needs_reals) {
    r->checker->needs_reals = true;
    r->checker->first_real = expr->span;
  }
  return expr;
}

static const Scope *find_in_scope(const Scope *scope, const char *name) {
  for (bool sees_arguments = true; scope; scope = scope->outer) {
    if (!scope->name)
      sees_arguments = false;
    else if ((scope->variable || sees_arguments) && !strcmp(scope->name, name))
      return scope;
  }
  return NULL;
}

// A let's argument may be an array's name: let lap(f) = f[i-1] + f[i+1].
static const char *name_behind(const Scope *scope, const char *name) {
  for (const Scope *found; (found = find_in_scope(scope, name));) {
    if (!found->argument || found->argument->kind != SYNTAX_NAME)
      return "";
    name = found->argument->name;
    scope = found->argument_scope;
  }
  return name;
}

// ---- Lets

static Expr *named(Expr *expr) {
  if (expr)
    expr->is_named = expr->op >= OP_READ;
  return expr;
}

static Expr *write_out_let(Resolver *r, const Syntax *use, const Clause *let, const Scope *scope) {
  for (const Scope *s = scope; s; s = s->outer)
    if (s->let == let)
      return REFUSED(r, use->span, "'%s' uses itself, and a let cannot recur", use->name);
  int count = syntax_count(let->left->parts);
  if (use->kind != let->left->kind || syntax_count(use->parts) != count)
    return let->left->kind == SYNTAX_NAME
               ? REFUSED(r, use->span, "'%s' is a let without parameters; write it with no brackets",
                         use->name)
               : REFUSED(r, use->span, "'%s' is a function of %d arguments", use->name, count);
  Scope *frames = arena_new(&r->program->arena, (size_t)(count + 1) * sizeof *frames);
  if (!frames)
    return NULL;
  frames[0] = (Scope){.let = let, .outer = scope};
  const Syntax *parameter = let->left->parts, *argument = use->parts;
  for (int i = 1; i <= count; i++, parameter = parameter->next, argument = argument->next)
    frames[i] =
        (Scope){parameter->name, .argument = argument, .argument_scope = scope, .outer = &frames[i - 1]};
  return named(resolve(r, let->right, &frames[count]));
}

// ---- Reads

static Expr *resolve_index(Resolver *r, const Syntax *syntax, const Scope *scope, int link) {
  int outer = r->axis_link;
  r->axis_link = link;
  Expr *index = resolve(r, syntax, scope);
  r->axis_link = outer;
  if (index && r->place == PLACE_RETURN && index->op == OP_CONSTANT && index->type == TYPE_INT &&
      index->constant.integer < 0)
    return REFUSED(r, syntax->span, "a negative index does not count from the end; write end, or end-1");
  return index;
}

Expr *resolve_edge(Checker *checker, const Syntax *syntax, int depth) {
  Resolver bare = {checker, checker->program, NULL, PLACE_INIT, NONE, .in_edge = true, .depth = depth};
  return resolve(&bare, syntax, NULL);
}

static bool may_read(Resolver *r, const Syntax *syntax, const Array *array) {
  if (!check_index_count(r->checker, syntax, array))
    return false;
  if (r->in_edge && (array->rank > 0 || array->storage != ARRAY_INPUT))
    return REFUSE(r->checker, syntax->span, "an edge is a fixed number: it cannot read '%s'", array->name);
  if (array->is_record && r->place != PLACE_RETURN)
    return REFUSE(r->checker, syntax->span,
                  "'%s' is a record, which only return can read; carry earlier values in another array",
                  array->name);
  return true;
}

static Expr *resolve_read(Resolver *r, const Syntax *syntax, const Name *name, const Scope *scope) {
  const Array *array = &r->program->arrays[name->index];
  Expr *read = may_read(r, syntax, array) ? build_read(r->program, syntax->span, name->index) : NULL;
  const Syntax *index = syntax->parts;
  for (int axis = 0; read && index; axis++, index = index->next) {
    const Syntax *edge = name->edge_numbers[axis];
    if (!(read->args[axis] = resolve_index(r, index, scope, array->dimension[axis])) ||
        (edge && !(read->args[array->rank + axis] = resolve_edge(r->checker, edge, r->depth))))
      return NULL;
  }
  return read;
}

// In brackets an integer input is a constant, so that u[i-r] is a shift like u[i-2].
static Expr *resolve_number(Resolver *r, const Syntax *syntax, const Name *name) {
  if (syntax->kind != SYNTAX_NAME)
    return REFUSED(r, syntax->span, "'%s' is a number, and takes no indices", name->name);
  if (r->axis_link != NONE && name->input->dtype == GM_INT64)
    return build_integer(r->program, syntax->span, name->input->number.integer);
  Expr *expr = build_expr(r->program, OP_NUMBER, syntax->span, 0);
  if (expr)
    expr->number = name->index;
  return expr;
}

static Expr *resolve_declared(Resolver *r, const Syntax *syntax, Name *name, const Scope *scope) {
  name->is_used = true;
  if (name->kind == NAME_LET)
    return write_out_let(r, syntax, name->let, scope);
  if (syntax->kind == SYNTAX_CALL || syntax->kind == SYNTAX_FOLD)
    return REFUSED(r, syntax->span, "'%s' is no function here; indices go in square brackets", name->name);
  return name->kind == NAME_NUMBER ? resolve_number(r, syntax, name) : resolve_read(r, syntax, name, scope);
}

// ---- Bare names

static Expr *resolve_free_index(Resolver *r, const Syntax *syntax) {
  Statement *statement = r->statement;
  if (statement->index[0])
    return REFUSED(r, syntax->span, "return has one free index at most, and '%s' is one already; %s",
                   statement->index[0]->name,
                   "return a whole array by its name, or its last cell as A[end,end]");
  Variable *variable = arena_new(&r->program->arena, sizeof *variable);
  if (!variable)
    return NULL;
  *variable = (Variable){syntax->name, syntax->span, 0, new_open_link(r->checker)};
  statement->index[0] = variable;
  return variable->dimension == NONE ? NULL : build_variable(r->program, syntax->span, variable);
}

static const char *advice_on_name(const Resolver *r, const char *name) {
  const Expr *target = r->statement ? r->statement->target : NULL;
  bool is_on_left = target && target->count > 0 && !target->args[target->count / 2 - 1];
  if (r->in_edge)
    return "an edge is a number, wrap, clamp or mirror";
  if (name[1])
    return is_on_left
               ? "an index on the left is a single letter; a longer name picks a cell, so give it as an input"
               : "give it as an input, or assign it";
  if (target && target->count == 0 && r->axis_link != NONE && r->next_slot == MAX_AXES)
    return "this statement assigns one number; for a value that differs from cell to cell, start it with let";
  if (*name == 'e' && r->axis_link == NONE)
    return "give it as an input, or write exp(a) for e^a";
  return is_on_left
             ? "an index on the left stands alone, so shift the reads on the right instead, or gather: h[j] "
               "= sum(b[k] == j for k)"
             : "give it as an input; or if it is an index, let it stand alone in the brackets on the left, "
               "or after 'for'";
}

static Expr *resolve_built_in(Resolver *r, const Syntax *syntax) {
  const char *name = syntax->name;
  if (!strcmp(name, "inf") || !strcmp(name, "nan") || !strcmp(name, "pi"))
    return needing_reals(r, build_real(r->program, syntax->span,
                                       *name == 'i'   ? INFINITY
                                       : *name == 'n' ? NAN
                                                      : M_PI));
  if (!strcmp(name, "end"))
    return r->axis_link == NONE
               ? REFUSED(r, syntax->span, "'end' stands only in brackets; elsewhere use size(x)")
               : build_of_dimension(r->program, OP_END, syntax->span, r->axis_link);
  if (!strcmp(name, "t") && r->program->request.kind == FORMULA_ITERATE)
    return r->place == PLACE_RETURN || r->in_edge
               ? REFUSED(r, syntax->span, "'t' is the step, and has no value here")
               : build_expr(r->program, OP_STEP, syntax->span, 0);
  if (r->place == PLACE_RETURN && !name[1])
    return resolve_free_index(r, syntax);
  return refuse_unknown(r->checker, syntax, advice_on_name(r, name));
}

static Expr *resolve_name(Resolver *r, const Syntax *syntax, const Scope *scope) {
  const Scope *found = find_in_scope(scope, syntax->name);
  if (found)
    return found->variable ? build_variable(r->program, syntax->span, found->variable)
                           : named(resolve(r, found->argument, found->argument_scope));
  for (int axis = 0; r->statement && axis < MAX_AXES; axis++)
    if (r->statement->index[axis] && !strcmp(r->statement->index[axis]->name, syntax->name))
      return build_variable(r->program, syntax->span, r->statement->index[axis]);
  Name *name = find_name(r->checker, syntax->name);
  return name ? resolve_declared(r, syntax, name, scope) : resolve_built_in(r, syntax);
}

// ---- Operators and functions

static bool is_integer(const Expr *expr) { return expr->op == OP_CONSTANT && expr->type == TYPE_INT; }

// Constants are worked out where their value decides a plan: signs, and whole indices.
static Expr *simplified(const Resolver *r, Expr *expr) {
  Expr *first = expr->args[0], *last = expr->args[expr->count - 1];
  Number result = first->constant;
  if (expr->op == OP_NEGATE && first->op == OP_CONSTANT && first->type != TYPE_INT)
    result.real = -result.real;
  else if ((expr->op != OP_NEGATE && r->axis_link == NONE) || expr->op < OP_NEGATE || op_is_real(expr->op) ||
           !is_integer(first) || !is_integer(last) ||
           !integer_arithmetic(expr->op, first->constant.integer, last->constant.integer, &result.integer))
    return expr;
  first->constant = result;
  first->span = expr->span;
  return first;
}

static Expr *resolve_operation(Resolver *r, Op op, const Syntax *syntax, const Scope *scope) {
  Expr *expr = build_expr(r->program, op, syntax->span, syntax_count(syntax->parts));
  const Syntax *part = syntax->parts;
  for (int i = 0; expr && part; i++, part = part->next)
    if (!(expr->args[i] = resolve(r, part, scope)))
      return NULL;
  if (!expr)
    return NULL;
  return op_is_real(op) ? needing_reals(r, expr) : simplified(r, expr);
}

static Expr *resolve_chain(Resolver *r, Op op, const Syntax *syntax, const Scope *scope) {
  int count = syntax_count(syntax->parts);
  if (count < 2)
    return REFUSED(r, syntax->span, "%s takes two or more arguments, or a loop, as in %s(x[k] for k)",
                   syntax->name, syntax->name);
  r->depth += count; // the chain is that deep
  Expr *chain = resolve(r, syntax->parts, scope);
  for (const Syntax *part = syntax->parts->next; chain && part; part = part->next)
    chain = build_binary(r->program, op, syntax->span, chain, resolve(r, part, scope));
  r->depth -= count;
  return op_is_real(op) ? needing_reals(r, chain) : chain;
}

// Its operands are the variables in scope, so that each cell and each term of a fold draws its own number.
static Expr *resolve_random(Resolver *r, Op op, const Syntax *syntax) {
  if (r->in_edge || r->program->request.kind == FORMULA_CONDITION)
    return REFUSED(r, syntax->span, "random numbers have no place here");
  Expr *expr = build_expr(r->program, op, syntax->span, r->next_slot);
  for (int slot = 0; expr && slot < r->next_slot; slot++) {
    Variable *variable = slot < MAX_AXES ? r->statement->index[slot] : r->live[slot];
    if (variable && !(expr->args[slot] = build_variable(r->program, syntax->span, variable)))
      return NULL;
  }
  if (expr)
    expr->constant.integer = r->checker->random_places++;
  return needing_reals(r, expr);
}

static Expr *resolve_size(Resolver *r, const Syntax *syntax, const Scope *scope) {
  const Syntax *of = syntax->parts, *axis = of ? of->next : NULL;
  Name *name = of && of->kind == SYNTAX_NAME ? find_name(r->checker, name_behind(scope, of->name)) : NULL;
  if (!name || name->kind != NAME_ARRAY || (axis && (axis->next || axis->kind != SYNTAX_INTEGER)))
    return REFUSED(r, syntax->span,
                   "size takes an array's name, and perhaps an axis: size(x), or size(x, 0)");
  const Array *array = &r->program->arrays[name->index];
  if (axis && axis->integer >= array->rank)
    return REFUSED(r, axis->span, "'%s' has %d axes, counted from 0", array->name, array->rank);
  if (array->is_record && r->place != PLACE_RETURN)
    return REFUSED(r, of->span, "'%s' is a record, whose size only return can ask", array->name);
  name->is_used = true;
  if (axis)
    return build_of_dimension(r->program, OP_EXTENT, syntax->span, array->dimension[axis->integer]);
  Expr *expr = build_expr(r->program, OP_COUNT, syntax->span, 0);
  if (expr)
    expr->array = name->index;
  return expr;
}

static Expr *resolve_call(Resolver *r, const Syntax *syntax, const Scope *scope) {
  const BuiltIn *function = function_named(syntax->name);
  FoldKind kind;
  if (!strcmp(syntax->name, "size"))
    return resolve_size(r, syntax, scope);
  if (!function && fold_named(syntax->name, &kind))
    return REFUSED(r, syntax->span, "%s needs a loop, as in %s(x[k] for k)", syntax->name, syntax->name);
  if (!function)
    return refuse_unknown(r->checker, syntax, "a function is defined with let");
  if (function->arity == TWO_OR_MORE)
    return resolve_chain(r, function->op, syntax, scope);
  if (function->arity != syntax_count(syntax->parts))
    return REFUSED(r, syntax->span, "%s takes %d argument%s", syntax->name, function->arity,
                   function->arity == 1 ? "" : "s");
  return function->arity ? resolve_operation(r, function->op, syntax, scope)
                         : resolve_random(r, function->op, syntax);
}

// ---- Folds

static bool resolve_bounds(Resolver *r, const Syntax *loop, const Scope *scope, Variable *variable,
                           Expr **bounds) {
  const Syntax *start = loop->parts && loop->parts->next ? loop->parts : NULL;
  if (syntax_count(loop->parts) > 2)
    return REFUSE(r->checker, loop->span,
                  "a range has a start and an end, and no step; scale the variable instead");
  bounds[0] = start ? resolve(r, start, scope) : build_integer(r->program, loop->span, 0);
  if (loop->parts)
    bounds[1] = resolve(r, start ? start->next : loop->parts, scope);
  else if ((variable->dimension = new_open_link(r->checker)) != NONE)
    bounds[1] = build_of_dimension(r->program, OP_EXTENT, loop->span, variable->dimension);
  return bounds[0] && bounds[1];
}

static bool check_fold_form(Resolver *r, const Syntax *syntax, FoldKind *kind) {
  int loops = syntax_count(syntax->loops);
  if (!fold_named(syntax->name, kind))
    return REFUSE(r->checker, syntax->span,
                  "'%s' is no fold; use sum, prod, min, max, argmin, argmax or logsumexp", syntax->name);
  if (r->in_edge || r->program->request.kind == FORMULA_CONDITION)
    return REFUSE(r->checker, syntax->span, "a fold has no place here");
  if (loops > 1 && (*kind == FOLD_ARGMIN || *kind == FOLD_ARGMAX))
    return REFUSE(r->checker, syntax->span, "%s gives one variable's value; nest a min or max for the others",
                  syntax->name);
  if (r->next_slot + loops > MAX_SLOTS)
    return fail_at(r->checker->error, GM_TOO_LARGE, syntax->span, "folds nest %d loops deep at most",
                   MAX_SLOTS - MAX_AXES);
  for (const Syntax *loop = syntax->loops; loop; loop = loop->next) {
    for (const Syntax *later = loop->next; later; later = later->next)
      if (!strcmp(loop->name, later->name))
        return REFUSE(r->checker, later->span, "this fold has two loops over '%s'", loop->name);
    if (!check_variable_name(r->checker, loop))
      return false;
  }
  return true;
}

static bool resolve_fold_parts(Resolver *r, const Syntax *syntax, const Scope *scope, Expr *fold) {
  size_t count = (size_t)fold_loop_count(fold);
  Scope *frames = arena_new(&r->program->arena, count * sizeof *frames);
  if (!frames || !(fold->variables = arena_new(&r->program->arena, count * sizeof(Variable))))
    return false;
  const Syntax *loop = syntax->loops;
  for (size_t i = 0; i < count; i++, loop = loop->next) {
    Variable *variable = &fold->variables[i];
    *variable = (Variable){loop->name, loop->span, r->next_slot, NONE};
    if (!resolve_bounds(r, loop, scope, variable, &fold->args[FOLD_BOUNDS + 2 * i]))
      return false;
    r->live[r->next_slot++] = variable;
    frames[i] = (Scope){loop->name, variable, .outer = scope};
    scope = &frames[i];
  }
  bool has_key = fold->fold == FOLD_ARGMIN || fold->fold == FOLD_ARGMAX;
  return (fold->args[FOLD_BODY] = resolve(r, syntax->parts, scope)) &&
         (!syntax->condition || (fold->args[FOLD_CONDITION] = resolve(r, syntax->condition, scope))) &&
         (!has_key || (fold->args[FOLD_KEY] = build_variable(r->program, syntax->span, fold->variables)));
}

static Expr *resolve_fold(Resolver *r, const Syntax *syntax, const Scope *scope) {
  FoldKind kind = FOLD_SUM;
  if (!check_fold_form(r, syntax, &kind))
    return NULL;
  Expr *fold = build_expr(r->program, OP_FOLD, syntax->span, FOLD_BOUNDS + 2 * syntax_count(syntax->loops));
  if (!fold)
    return NULL;
  fold->fold = kind;
  int first_slot = r->next_slot;
  bool ok = resolve_fold_parts(r, syntax, scope, fold);
  r->next_slot = first_slot;
  return !ok ? NULL : kind == FOLD_LOGSUMEXP ? needing_reals(r, fold) : fold;
}

// ---- Any expression

static Expr *resolve_bracketed(Resolver *r, const Syntax *syntax, const Scope *scope) {
  const char *meant = name_behind(scope, syntax->name);
  if (!*meant)
    return REFUSED(r, syntax->span, "'%s' is a number here, and takes no brackets", syntax->name);
  Name *name = find_name(r->checker, meant);
  if (name)
    return resolve_declared(r, syntax, name, scope);
  if (syntax->kind == SYNTAX_INDEXED)
    return refuse_unknown(r->checker, syntax, "give it as an input, or assign it");
  return syntax->kind == SYNTAX_CALL ? resolve_call(r, syntax, scope) : resolve_fold(r, syntax, scope);
}

static Expr *resolve_by_kind(Resolver *r, const Syntax *syntax, const Scope *scope) {
  switch (syntax->kind) {
  case SYNTAX_INTEGER:
    return build_integer(r->program, syntax->span, syntax->integer);
  case SYNTAX_REAL:
    return needing_reals(r, build_real(r->program, syntax->span, syntax->real));
  case SYNTAX_NAME:
    return resolve_name(r, syntax, scope);
  case SYNTAX_OPERATOR:
    return resolve_operation(r, syntax->op, syntax, scope);
  default:
    return resolve_bracketed(r, syntax, scope);
  }
}

static Expr *resolve(Resolver *r, const Syntax *syntax, const Scope *scope) {
  if (r->depth >= most_depth(r->program)) {
    fail_at(
        r->checker->error, GM_TOO_LARGE, syntax->span,
        "the formula is more than %d deep (the limit `formula_depth`) once each let is written out; assign "
        "parts of it to arrays",
        most_depth(r->program));
    return NULL;
  }
  if (++r->checker->visits > 10 * most_terms(r->program)) { // lets can multiply without making a term
    refuse_size(r->program, syntax->span);
    return NULL;
  }
  r->depth++;
  Expr *expr = resolve_by_kind(r, syntax, scope);
  r->depth--;
  return expr;
}

Expr *resolve_expression(Checker *checker, const Syntax *syntax, Statement *statement, Place place,
                         int axis_link) {
  Resolver resolver = {checker, checker->program, statement, place, axis_link, .next_slot = MAX_AXES};
  return resolve(&resolver, syntax, NULL);
}
