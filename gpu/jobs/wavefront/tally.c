#include "gpu/jobs/wavefront/tally.h"

#include "gpu/formula/analyse.h"

#include <math.h>

// A row is kept with each column's best for `coords`, and to tell an empty fold of integers.
static bool keeps_rows(TallyPlan tally) {
  const Expr *fold = tally.fold;
  return fold->fold != FOLD_SUM &&
         (tally.program->coords != NONE || (fold->type == TYPE_INT && fold->args[FOLD_CONDITION]));
}

static bool has_narrow_terms(const Expr *fold) {
  return fold->fold != FOLD_SUM && fold->args[FOLD_BODY]->bits;
}

// How many low bits of a term can hold its row, which makes keeping it free; or 0.
static int spare_bits(TallyPlan tally) {
  const Expr *fold = tally.fold;
  if (!keeps_rows(tally) || !has_narrow_terms(fold))
    return 0;
  Interval terms = interval_of(tally.program, tally.proofs, fold->args[FOLD_BODY]);
  int64_t rows = table_axis(tally.program, tally.row_axis)->size;
  int bits = rows <= 1 << 12 ? 12 : (int)ceil(log2((double)rows));
  return ldexp(fmax(-terms.low, terms.high) + 2, bits) < INT32_MAX ? bits : 0;
}

int gathered_words(TallyPlan tally) {
  const Expr *fold = tally.fold;
  return !fold ? 0
               : (has_narrow_terms(fold) || fold->type == TYPE_F32 ? 1 : 2) +
                     (keeps_rows(tally) && !spare_bits(tally));
}

static bool substitute_own_cell(Printer *printer, const Expr *expr, Operand *value) {
  if (!is_table_read(printer->program, expr))
    return print_in_32_bits(printer, expr, value);
  *value = operand("((%s)cell.of[%d])", type_name(expr->type), table_number(printer->program, expr->array));
  return true;
}

static void print_term(TallyPlan tally, Text *out) {
  const Expr *fold = tally.fold;
  Printer printer = {tally.program, out, .substitute = substitute_own_cell};
  text_append(out, "INLINE Term term_of(Item *it, int row, int column, Cell cell) {\nINDICES(row, "
                   "column)\nconst bool inside = false;\nTerm term;\n");
  for (int loop = 0; loop < 2; loop++)
    text_add(out, "const i64 i%d = i%d;\n", fold->variables[loop].slot, loop ^ tally.first_axis);
  print_assignment(&printer, operand("term.value"), fold->args[FOLD_BODY]);
  Operand counts =
      fold->args[FOLD_CONDITION] ? print_expr(&printer, fold->args[FOLD_CONDITION]) : operand("1");
  text_add(out, "term.counts = %s != 0;\nreturn term;\n}\n", counts.text);
}

static void print_totals(TallyPlan tally, Text *out) {
  const Program *program = tally.program;
  const Expr *fold = tally.fold;
  const char *type = type_name(fold->type);
  text_add(
      out,
      "typedef %s Wide;\n#define WIDE(name) name##_%s\n#define IS_REAL %d\n#define SEEKS %d\n#define "
      "KEEPS_ROWS %d\n#define SPARE_BITS %d\n"
      "#define COORDS_ROW %lldLL\ntypedef %s Total;\ntypedef struct {\nTotal value;\nbool counts;\n} Term;\n",
      type, type, fold->type != TYPE_INT,
      fold->fold == FOLD_MAX   ? 1
      : fold->fold == FOLD_MIN ? -1
                               : 0,
      keeps_rows(tally), spare_bits(tally), COORDS_ROW, has_narrow_terms(fold) ? "i32" : type);
  print_term(tally, out);
  text_add(out, "INLINE void write_tally(Item *it, WIDE(Best) best) {\n*it->a%d = best.value;\n",
           tally.total);
  if (program->coords != NONE)
    text_add(out, "*it->a%d = best.key == LARGEST_I64 ? -1 : best.key;\n", program->coords);
  if (fold->type == TYPE_INT && fold->fold != FOLD_SUM)
    text_add(out, "if (best.key == LARGEST_I64) write_fault(it->status, %d, it->item, 0, 0, 0, 0, 0);\n",
             fold->site);
  text_append(out, "}\n");
}

void print_tally(TallyPlan tally, Text *out) {
  text_add(out, "#define HAS_TALLY %d\n", tally.fold != NULL);
  if (tally.fold)
    print_totals(tally, out);
  text_skeleton(out, "wavefront/skeletons/tally.h");
}
