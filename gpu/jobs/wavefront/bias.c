// Finds a table that pairs can hold with a constant already added, which saves one addition in every cell.
#include "gpu/jobs/wavefront/tiles.h"

#include "gpu/formula/analyse.h"

static bool adds_constant(const Program *program, const Expr *expr) {
  return (expr->op == OP_ADD || expr->op == OP_SUBTRACT) && expr->args[0]->op == OP_READ &&
         program->arrays[expr->args[0]->array].is_table && is_same_for_all(expr->args[1]);
}

static bool is_like(const Program *program, const Expr *expr, const Expr *sum) {
  return sum && adds_constant(program, expr) && expr->op == sum->op &&
         expr->args[0]->array == sum->args[0]->array && expr_equal(expr->args[1], sum->args[1]);
}

bool is_biased_sum(const Tiles *tiles, const Expr *expr) {
  return is_like(tiles->program, expr, tiles->bias.sum);
}

// How the cell uses one table and the look-up.
typedef struct {
  const Tiles *tiles;
  const Expr *sum;
  int reads, sums, lookups, added_lookups;
} Uses;

static bool count_use(const Expr *expr, void *context) {
  Uses *uses = context;
  int table = uses->sum->args[0]->array;
  uses->reads += expr->op == OP_READ && expr->array == table;
  uses->sums += is_like(uses->tiles->program, expr, uses->sum);
  uses->lookups += expr_equal(expr, uses->tiles->lookup.expr);
  for (int side = 0; side < 2 && expr->op == OP_ADD; side++)
    uses->added_lookups += expr->args[side]->op == OP_READ && expr->args[side]->array == table &&
                           expr_equal(expr->args[!side], uses->tiles->lookup.expr);
  return false;
}

static bool profile_can_take_out(const Tiles *tiles, const Expr *sum) {
  Interval entries = interval_of(tiles->program, &tiles->proofs, tiles->lookup.expr);
  double bias = interval_of(tiles->program, &tiles->proofs, sum->args[1]).low * (sum->op == OP_ADD ? 1 : -1);
  return entries.low - bias >= INT8_MIN && entries.high - bias <= INT8_MAX;
}

typedef struct {
  const Tiles *tiles;
  Bias found;
} Search;

static bool gives_bias(const Expr *expr, void *context) {
  Search *search = context;
  const Program *program = search->tiles->program;
  if (!adds_constant(program, expr))
    return false;
  Uses uses = {search->tiles, expr};
  for (const Statement *s = program->body; s; s = s->next)
    if (statement_is_general(s))
      expr_find(s->value, count_use, &uses);
  if (uses.sums < 2 || uses.reads != uses.sums + uses.added_lookups ||
      (uses.added_lookups &&
       (uses.added_lookups != uses.lookups || !profile_can_take_out(search->tiles, expr))))
    return false;
  search->found = (Bias){expr, uses.added_lookups > 0};
  return true;
}

Bias find_bias(const Tiles *tiles) {
  Search search = {tiles};
  for (const Statement *s = tiles->program->body; s && !search.found.sum; s = s->next)
    if (statement_is_general(s))
      expr_find(s->value, gives_bias, &search);
  return search.found;
}

void print_bias(const Tiles *tiles, Text *out) {
  const Expr *sum = tiles->bias.sum, *tally = tiles->returns->tally;
  int table = sum ? table_number(tiles->program, sum->args[0]->array) : NONE;
  text_add(
      out,
      "enum { PROFILE_TABLE = %d, TALLY_TABLE = %d };\nINLINE i32 bias_of(const Item *it, int table) {\n",
      tiles->bias.is_in_profile ? table : NONE,
      sum && tally ? table_number(tiles->program, tally->args[FOLD_BODY]->array) : NONE);
  if (sum) {
    Operand constant = print_expr(&(Printer){tiles->program, out}, sum->args[1]);
    text_add(out, "if (table == %d) return %s(i32)%s;\n", table, sum->op == OP_ADD ? "" : "-", constant.text);
  }
  text_append(out, "return 0;\n}\n");
}
