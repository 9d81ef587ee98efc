// Prints integer arithmetic in the width that its proven bounds allow: 32 bits, or two items' 16 bits in one
// word.
#include "gpu/jobs/wavefront/tiles.h"

#include "gpu/formula/analyse.h"
#include "gpu/jobs/wavefront/cell.h"

#include <string.h>

// ---- 32 bits

// Cells past the table's end hold any values, so sums and products must wrap.
static const char *narrow_form(Op op) {
  switch (op) {
  case OP_ADD:
    return "(i32)((u32)%s + (u32)%s)";
  case OP_SUBTRACT:
    return "(i32)((u32)%s - (u32)%s)";
  case OP_MULTIPLY:
  case OP_SQUARE:
    return "(i32)((u32)%s * (u32)%s)";
  case OP_MIN:
    return "min_i32((i32)%s, (i32)%s)";
  case OP_MAX:
    return "max_i32((i32)%s, (i32)%s)";
  case OP_ABS:
    return "max_i32((i32)%s, (i32)-(u32)%s)";
  case OP_LESS:
    return "(i32)%s < (i32)%s";
  case OP_LESS_EQUAL:
    return "(i32)%s <= (i32)%s";
  case OP_GREATER:
    return "(i32)%s > (i32)%s";
  case OP_GREATER_EQUAL:
    return "(i32)%s >= (i32)%s";
  case OP_EQUAL:
    return "(i32)%s == (i32)%s";
  case OP_NOT_EQUAL:
    return "(i32)%s != (i32)%s";
  default:
    return NULL;
  }
}

bool print_in_32_bits(Printer *printer, const Expr *expr, Operand *value) {
  if (!expr->bits || !narrow_form(expr->op) || !expr->args[0]->bits || !expr->args[expr->count - 1]->bits ||
      index_form(expr).base != BASE_COMPUTED)
    return false;
  Operand a = print_expr(printer, expr->args[0]),
          b = expr->count > 1 ? print_expr(printer, expr->args[1]) : a;
  Operand narrow = print_value(printer, "i32", narrow_form(expr->op), a.text, b.text);
  *value = operand("((i64)%s)", narrow.text);
  return true;
}

// ---- Pairs

bool is_same_for_all(const Expr *expr) {
  if (expr->op == OP_NEGATE || expr->op == OP_ADD || expr->op == OP_SUBTRACT || expr->op == OP_MULTIPLY)
    return is_same_for_all(expr->args[0]) && is_same_for_all(expr->args[expr->count - 1]);
  return expr->op == OP_CONSTANT || expr->op == OP_NUMBER;
}

static bool can_pair_expr(const Tiles *tiles, const Statement *statement, const Expr *expr) {
  if (expr->bits != 16)
    return false;
  if (is_table_read(tiles->program, expr))
    return expr->args[2] || neighbour_is_defined(tiles->program, statement, expr);
  if (is_same_for_all(expr) || expr_equal(expr, tiles->lookup.expr))
    return true;
  bool suits = expr->op == OP_ADD || expr->op == OP_MIN || expr->op == OP_MAX || expr->op == OP_NARROW ||
               (expr->op == OP_SUBTRACT && is_same_for_all(expr->args[1]));
  return suits && can_pair_expr(tiles, statement, expr->args[0]) &&
         can_pair_expr(tiles, statement, expr->args[expr->count - 1]) &&
         (expr->op != OP_NARROW || expr->dtype == GM_INT32 || expr->dtype == GM_INT16);
}

bool can_pair(const Tiles *tiles) {
  const Program *program = tiles->program;
  const Expr *tally = tiles->returns->tally;
  if (tiles->lookup.entry_bytes != 1 || tiles->proofs.table_bits != 16 || program->window != NONE ||
      stores_in_each_row(tiles) || longest_lag(&tiles->holding) > 0 ||
      (tally && (tally->fold == FOLD_SUM || tally->args[FOLD_CONDITION] || program->coords != NONE ||
                 !is_table_read(program, tally->args[FOLD_BODY]))))
    return false;
  for (const Statement *s = program->body; s; s = s->next)
    if (statement_is_general(s) ? !can_pair_expr(tiles, s, s->value) : !is_outside_table(s))
      return false;
  return true;
}

typedef struct {
  Printer printer;
  const Tiles *tiles;
  const Statement *statement;
} Pairing;

static Operand print_pair(Pairing *p, const Expr *expr);

static Operand print_twice(Pairing *p, const Expr *expr, const char *sign) {
  return print_value(&p->printer, "Value", "twice(%s(i32)%s)", sign, print_expr(&p->printer, expr).text);
}

// Nested mins or maxes. A zero in a max costs nothing on Hopper; and with sums last, the compiler compares
// three values at once and leaves the adding to another pipe.
typedef struct {
  Op op;
  Operand joined;
  bool has_zero, is_clamped;
} Chain;

static void add_to_chain(Pairing *p, const Expr *expr, bool takes_sums, Chain *chain) {
  if (expr->op == chain->op && !expr_equal(expr, p->tiles->lookup.expr)) {
    add_to_chain(p, expr->args[0], takes_sums, chain);
    add_to_chain(p, expr->args[1], takes_sums, chain);
  } else if (chain->op == OP_MAX && expr->op == OP_CONSTANT && expr->constant.integer == 0) {
    chain->has_zero = true;
  } else if (takes_sums ==
             ((expr->op == OP_ADD || expr->op == OP_SUBTRACT) && !is_biased_sum(p->tiles, expr))) {
    Operand next = print_pair(p, expr);
    chain->joined =
        !chain->joined.text[0]
            ? next
            : print_value(&p->printer, "Value", "%s_pairs%s(%s, %s)", chain->op == OP_MAX ? "max" : "min",
                          chain->has_zero ? "_and_zero" : "", chain->joined.text, next.text);
    chain->is_clamped |= chain->has_zero && strcmp(chain->joined.text, next.text) != 0;
  }
}

static Operand print_chain(Pairing *p, const Expr *expr) {
  Chain chain = {expr->op};
  add_to_chain(p, expr, false, &chain);
  add_to_chain(p, expr, true, &chain);
  if (!chain.has_zero || chain.is_clamped)
    return chain.joined;
  return print_value(&p->printer, "Value", "max_pairs(%s, 0)",
                     chain.joined.text[0] ? chain.joined.text : "0");
}

static Operand print_pair(Pairing *p, const Expr *expr) {
  if (expr_equal(expr, p->tiles->lookup.expr))
    return operand("entry");
  if (is_same_for_all(expr))
    return print_twice(p, expr, "");
  if (expr->op == OP_READ)
    return neighbour_of(p->tiles, p->statement, expr);
  if (expr->op == OP_NARROW || is_biased_sum(p->tiles, expr))
    return print_pair(p, expr->args[0]);
  if (expr->op == OP_MIN || expr->op == OP_MAX)
    return print_chain(p, expr);
  Operand a = print_pair(p, expr->args[0]),
          b = expr->op == OP_ADD ? print_pair(p, expr->args[1]) : print_twice(p, expr->args[1], "-");
  return print_value(&p->printer, "Value", "add_pairs(%s, %s)", a.text, b.text);
}

void print_paired_cell(const Tiles *tiles, Text *out) {
  Pairing pairing = {{tiles->program, out}, tiles};
  text_append(
      out,
      "INLINE Cell next_pair(Item *it, Value entry, Cell above, Cell left, Cell between) {\nCell made;\n");
  for (const Statement *s = tiles->program->body; s; s = s->next) {
    if (!statement_is_general(pairing.statement = s))
      continue;
    Operand value = print_pair(&pairing, s->value);
    if (tiles->bias.sum && tiles->bias.sum->args[0]->array == s->target->array)
      value = print_value(&pairing.printer, "Value", "add_pairs(%s, twice(bias_of(it, %d)))", value.text,
                          table_number(tiles->program, s->target->array));
    text_add(out, "made.of[%d] = %s;\n", table_number(tiles->program, s->target->array), value.text);
  }
  text_append(out, "return made;\n}\n");
}
