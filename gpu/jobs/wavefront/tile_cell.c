// The cell as tiles need it: neighbours come as arguments, and so does whatever was worked out beforehand.
#include "gpu/jobs/wavefront/tiles.h"

#include "gpu/formula/analyse.h"
#include "gpu/jobs/wavefront/cell.h"

static Operand slot_holding(const Tiles *tiles, Lagged wanted) {
  static const char *const cells[2][2] = {{"made", "left"}, {"above", "between"}};
  Neighbour neighbour = neighbour_holding(tiles, wanted);
  return operand("%s.of[%d]", cells[neighbour.is_above][neighbour.is_left], neighbour.slot);
}

Operand neighbour_of(const Tiles *tiles, const Statement *statement, const Expr *read) {
  return slot_holding(tiles, lagged_by_read(tiles->program, &tiles->holding, statement, read));
}

typedef struct {
  const Program *program;
  const Statement *statement;
} Place;

static bool is_impure(const Expr *expr, void *context) {
  const Place *place = context;
  if (is_table_read(place->program, expr) && neighbour_is_defined(place->program, place->statement, expr))
    return false;
  return expr->op == OP_FOLD || operation_can_fault(place->program, expr);
}

bool is_pure_cell(const Tiles *tiles) {
  for (const Statement *s = tiles->program->body; s; s = s->next)
    if (expr_find(s->value, is_impure, &(Place){tiles->program, s}))
      return false;
  return !stores_in_each_row(tiles);
}

bool stores_in_each_row(const Tiles *tiles) {
  for (int i = 0; i < tiles->returns->capture_count; i++)
    if (!is_in_last_row(tiles->program, &tiles->returns->captures[i], tiles->row_axis))
      return true;
  return tiles->returns->stores_tables;
}

static Operand neighbour(Printer *printer, const CellPrinter *cell, const Expr *read, const Operand at[2]) {
  (void)printer;
  (void)at;
  return neighbour_of(cell->plan, cell->statement, read);
}

static Operand held(const Expr *expr, const char *name, int part) {
  return operand(part == NONE ? "((%s)%s)" : "((%s)%s.part%d)", type_name(expr->type), name, part);
}

static bool substitute_in_margin(Printer *printer, const Expr *expr, Operand *value) {
  return substitute_table_read(printer, expr, value) || print_in_32_bits(printer, expr, value);
}

static bool substitute_hoisted(Printer *printer, const Expr *expr, Operand *value) {
  const Tiles *tiles = ((const CellPrinter *)printer->context)->plan;
  for (int axis = 0; axis < 2; axis++) {
    int index = hoisted_index(&tiles->hoisted[axis], expr);
    if (index != NONE) {
      *value = held(expr, axis == tiles->row_axis ? "of_row" : "of_column", index);
      return true;
    }
  }
  return substitute_in_margin(printer, expr, value);
}

static bool substitute_in_cell(Printer *printer, const Expr *expr, Operand *value) {
  const Tiles *tiles = ((const CellPrinter *)printer->context)->plan;
  if (!expr_equal(expr, tiles->lookup.expr) && !expr_equal(expr, tiles->scattered))
    return substitute_hoisted(printer, expr, value);
  // A GPU holds a cell's own input as it is stored.
  *value = tiles->on_gpu && tiles->scattered
               ? print_loaded(printer, tiles->program->arrays[expr->array].dtype, expr->type, "entry")
               : held(expr, "entry", NONE);
  return true;
}

static bool substitute_letter(Printer *printer, const Expr *expr, Operand *value) {
  *value = held(expr, "letter", NONE);
  return expr_equal(expr, printer->context);
}

static void print_lookup(const Tiles *tiles, Text *out) {
  const Lookup *lookup = &tiles->lookup;
  text_add(out, "#define HAS_LOOKUP %d\ntypedef %s Entry;\n", lookup->expr != NULL,
           tiles->scattered          ? tiles->on_gpu ? own_input_type(tiles) : hoisted_type(tiles->scattered)
                    : lookup->entry_bytes > 1 ? hoisted_type(lookup->expr)
                                     : "i8");
  if (!lookup->expr)
    return;
  Printer printer = {tiles->program, out, .substitute = substitute_letter,
                     .context = (void *)tiles->hoisted[tiles->row_axis].exprs[lookup->letter]};
  text_add(out,
           "#define LETTER part%d\n#define PROFILE_BYTES %d\nINLINE Entry entry_at(Item *it, int letter, int "
           "column) {\nINDICES(0, column)\n"
           "const bool inside = false;\n",
           lookup->letter, profile_bytes(tiles, tiles->shape));
  Operand entry = print_expr(&printer, lookup->expr);
  text_add(out, "return (Entry)(%s - bias_of(it, PROFILE_TABLE));\n}\n", entry.text);
}

void print_scattered_read(const Tiles *tiles, Text *out) {
  CellPrinter cell = {{tiles->program, out, .substitute = substitute_hoisted, .context = &cell},
                      .plan = tiles};
  text_add(out, "#define HAS_SCATTERED %d\n", tiles->scattered != NULL);
  text_append(out,
              "INLINE Entry scattered_at(Item *it, int row, int column, Row of_row, Column of_column) {\n"
              "INDICES(row, column)\nconst bool inside = false;\n");
  Operand entry = tiles->scattered ? print_expr(&cell.printer, tiles->scattered) : operand("0");
  text_add(out, "return (Entry)%s;\n}\n", entry.text);
}

static void print_made(const Tiles *tiles, bool with_copies, Text *out) {
  const Holding *holding = &tiles->holding;
  text_append(out, "Cell made;\n");
  for (int t = 0; t < holding->count; t++)
    text_add(out, "made.of[%d] = %s;\n", t,
             t < holding->tables ? operand("(Value)cell%d", holding->slots[t].array).text
             : with_copies       ? slot_holding(tiles, holding->slots[t]).text
                                 : "0");
  text_append(out, "return made;\n}\n");
}

static void print_margin(const Tiles *tiles, CellPrinter *cell, Text *out) {
  const Holding *holding = &tiles->holding;
  text_append(out, "INLINE Cell margin_tables(Item *it, int row, int column) {\nINDICES(row, column)\n");
  print_cell(cell, CELLS_OUTSIDE);
  print_made(tiles, false, out);
  text_append(out, "INLINE Cell margin_cell(Item *it, int row, int column) {\nCell made = margin_tables(it, "
                   "row, column - SHEAR * row);\n");
  for (int t = holding->tables; t < holding->count; t++)
    text_add(out, "made.of[%d] = margin_tables(it, row - %d, column - %d - SHEAR * (row - %d)).of[%d];\n", t,
             (int)rows_back(tiles, holding->slots[t]), (int)columns_back(tiles, holding->slots[t]),
             (int)rows_back(tiles, holding->slots[t]), table_number(tiles->program, holding->slots[t].array));
  text_append(out, "return made;\n}\n");
}

static void print_stores(const Tiles *tiles, Text *out) {
  const Program *program = tiles->program;
  for (int t = 0; t < program->array_count && !tiles->on_gpu; t++) // a GPU stores whole rows
    if (program->arrays[t].is_table && program->arrays[t].storage != ARRAY_UNSTORED)
      text_add(out, "it->a%d[i0 * it->s%d + i1] = cell%d;\n", t, program->table_dimension[1], t);
  for (int i = 0; i < tiles->returns->capture_count; i++) {
    const Capture *capture = &tiles->returns->captures[i];
    if (!is_in_last_row(program, capture, tiles->row_axis))
      print_capture(program, capture, operand("cell%d", capture->read->array).text, out);
  }
}

static void print_cells(const Tiles *tiles, Text *out) {
  CellPrinter cell = {{tiles->program, out, .substitute = substitute_in_margin, .context = &cell},
                      NULL,
                      neighbour,
                      true,
                      tiles};
  print_margin(tiles, &cell, out);
  if (tiles->is_paired) {
    print_paired_cell(tiles, out);
    return;
  }
  text_append(
      out, "INLINE Cell next_cell(Item *it, bool is_real, int row, int column, Row of_row, Column of_column, "
           "Entry entry, Cell above, Cell left, Cell between) {\nINDICES(row, column)\n");
  cell.printer.substitute = substitute_in_cell;
  print_cell(&cell, CELLS_INSIDE);
  text_append(out, "if (is_real) {\nreport_fault(it, outcome, i0, i1, 0, 0);\n");
  print_stores(tiles, out);
  text_append(out, "}\n");
  print_made(tiles, true, out);
}

static void print_last_row(const Tiles *tiles, Text *out) {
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

void print_tile_cell(const Tiles *tiles, Text *out) {
  const Program *program = tiles->program;
  text_skeleton(out, "wavefront/arguments.h");
  text_add(out,
           "typedef %s Value;\nenum { TABLES = %d, OWN_TABLES = %d, PASSED = %u, PASSED_TABLES = %d };\n"
           "typedef struct {\nValue of[TABLES];\n} Cell;\n#define IS_PAIRED %d\n"
           "#define SKIPS_ROWS (SHEAR || (IS_BANDED && !%d))\n",
           tiles->proofs.table_bits ? "i32" : type_name(dtype_type(program->dtype)), tiles->holding.count,
           tiles->holding.tables, tiles->passed, __builtin_popcount(tiles->passed), tiles->is_paired,
           stores_in_each_row(tiles));
  int shear = tiles->holding.shear, slack = (int)longest_lag(&tiles->holding) * (shear ? shear : 1);
  print_axes(program, (Axes){tiles->row_axis, shear, slack}, out);
  print_definitions(program, out);
  print_hoisted(program, &tiles->hoisted[tiles->row_axis], PARTS_OF_ROW, out);
  print_hoisted(program, &tiles->hoisted[!tiles->row_axis], PARTS_OF_COLUMN, out);
  print_bias(tiles, out);
  print_lookup(tiles, out);
  if (tiles->is_paired)
    text_skeleton(out, "wavefront/skeletons/pairs.cuh");
  print_cells(tiles, out);
  print_tally(tile_tally(tiles), out);
  print_last_row(tiles, out);
}

void start_tile_source(const Job *job, const Tiles *tiles, Text *out) {
  bool needs_registers = tiles->is_paired || (tiles->shape.in_strips && tiles->scattered);
  job_start_source(job, out);
  print_preamble(tiles->program, out);
  text_skeleton(out, "statement/work.h");
  text_add(
      out,
      "enum { BLOCK_THREADS = %d, GROUP = %d, WIDTH = %d, HEIGHT = %d, UNROLL = %d, LEAST_BLOCKS = %d };\n",
      TILE_THREADS, tiles->shape.lanes, tiles->shape.columns, tiles->shape.rows, tiles->is_paired ? 4 : 2,
      (int)(job_forced(job, "blocks", needs_registers ? 3 : 4) & 15));
  print_tile_cell(tiles, out);
  print_traffic(tiles, out);
  text_skeleton(out, "wavefront/skeletons/tile.cuh");
}
