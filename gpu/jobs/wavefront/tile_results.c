// What tiles do with a finished cell: gather it into the tally, and copy the captures of the last row.
#include "gpu/jobs/wavefront/tiles.h"

#include "gpu/formula/analyse.h"

#include <math.h>

// A row is kept with each column's best for `coords`, and to tell an empty fold of integers.
static bool keeps_rows(const Tiles *tiles) {
  const Expr *fold = tiles->returns->tally;
  return fold->fold != FOLD_SUM &&
         (tiles->program->coords != NONE || (fold->type == TYPE_INT && fold->args[FOLD_CONDITION]));
}

static bool has_narrow_terms(const Expr *fold) {
  return fold->fold != FOLD_SUM && fold->args[FOLD_BODY]->bits;
}

// How many low bits of a term can hold its row, which makes keeping it free; or 0.
static int spare_bits(const Tiles *tiles) {
  const Expr *fold = tiles->returns->tally;
  if (!keeps_rows(tiles) || !has_narrow_terms(fold))
    return 0;
  Interval terms = interval_of(tiles->program, &tiles->proofs, fold->args[FOLD_BODY]);
  int bits = tile_rows(tiles) <= 1 << 12 ? 12 : (int)ceil(log2((double)tile_rows(tiles)));
  return ldexp(fmax(-terms.low, terms.high) + 2, bits) < INT32_MAX ? bits : 0;
}

int gathered_words(const Tiles *tiles) {
  const Expr *fold = tiles->returns->tally;
  return !fold ? 0
               : (has_narrow_terms(fold) || fold->type == TYPE_F32 ? 1 : 2) +
                     (keeps_rows(tiles) && !spare_bits(tiles));
}

static bool substitute_own_cell(Printer *printer, const Expr *expr, Operand *value) {
  if (expr->op != OP_READ || !printer->program->arrays[expr->array].is_table)
    return print_in_32_bits(printer, expr, value);
  *value = operand("((%s)cell.of[%d])", type_name(expr->type), table_number(printer->program, expr->array));
  return true;
}

static void print_term(const Tiles *tiles, Text *out) {
  const Expr *fold = tiles->returns->tally;
  Printer printer = {tiles->program, out, .substitute = substitute_own_cell, .context = (void *)tiles};
  text_append(out, "INLINE Term term_of(Item *it, int row, int column, Cell cell) {\nINDICES(row, "
                   "column)\nconst bool inside = false;\nTerm term;\n");
  for (int loop = 0; loop < 2; loop++)
    text_add(out, "const i64 i%d = i%d;\n", fold->variables[loop].slot, loop ^ tiles->returns->tally_axis);
  print_assignment(&printer, operand("term.value"), fold->args[FOLD_BODY]);
  Operand counts =
      fold->args[FOLD_CONDITION] ? print_expr(&printer, fold->args[FOLD_CONDITION]) : operand("1");
  text_add(out, "term.counts = %s != 0;\nreturn term;\n}\n", counts.text);
}

static void print_tally(const Tiles *tiles, Text *out) {
  const Program *program = tiles->program;
  const Expr *fold = tiles->returns->tally;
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
      keeps_rows(tiles), spare_bits(tiles), COORDS_ROW, has_narrow_terms(fold) ? "i32" : type);
  print_term(tiles, out);
  text_add(out, "INLINE void write_tally(Item *it, WIDE(Best) best) {\n*it->a%d = best.value;\n",
           tiles->returns->total);
  if (program->coords != NONE)
    text_add(out, "*it->a%d = best.key == LARGEST_I64 ? -1 : best.key;\n", program->coords);
  if (fold->type == TYPE_INT && fold->fold != FOLD_SUM)
    text_add(out, "if (best.key == LARGEST_I64) write_fault(it->status, %d, it->item, 0, 0, 0, 0, 0);\n",
             fold->site);
  text_append(out, "}\n");
}

void print_tile_results(const Tiles *tiles, Text *out) {
  text_add(out, "#define HAS_TALLY %d\n", tiles->returns->tally != NULL);
  if (tiles->returns->tally)
    print_tally(tiles, out);
  text_skeleton(out, "wavefront/skeletons/tally.h");
  text_append(out,
              "INLINE void capture_last_row(Item *it, int column, Cell cell) {\nINDICES(ROWS - 1, column)\n");
  for (int i = 0; i < tiles->returns->capture_count; i++) {
    const Capture *capture = &tiles->returns->captures[i];
    if (is_in_last_row(tiles->program, capture, tiles->row_axis))
      print_capture(tiles->program, capture,
                    operand("cell.of[%d]", table_number(tiles->program, capture->read->array)).text, out);
  }
  text_append(out, "}\n");
}
