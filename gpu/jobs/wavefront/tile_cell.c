// The cell as register tiles need it: neighbours come as arguments, and so does whatever depends on one
// index.
#include "gpu/jobs/wavefront/tiles.h"

#include "gpu/formula/analyse.h"
#include "gpu/jobs/wavefront/cell.h"

// ---- Rearranging

typedef struct {
  const Program *program;
  int column_axis;
} Chain;

static bool is_left_neighbour(const Expr *read, void *context) {
  const Chain *chain = context;
  return read->op == OP_READ && chain->program->arrays[read->array].is_table &&
         index_form(read->args[!chain->column_axis]).offset == 0;
}

static void rotate_chains(Expr *expr, Chain *chain) {
  for (int i = 0; expr && i < expr->count; i++)
    rotate_chains(expr->args[i], chain);
  if (!expr || (expr->op != OP_MIN && expr->op != OP_MAX))
    return;
  Expr **args = expr->args, *first = args[0], *last = args[1];
  if (expr_find(last, is_left_neighbour, chain) || !expr_find(first, is_left_neighbour, chain))
    return;
  Expr **late = first->op == expr->op ? &first->args[1] : &args[0];
  args[1] = *late;
  *late = last;
}

void put_left_neighbour_last(Program *program, int row_axis) {
  for (Statement *statement = program->body; statement; statement = statement->next)
    rotate_chains(statement->value, &(Chain){program, !row_axis});
}

// ---- Hoisting

static const char *hoisted_type(const Program *program, const Expr *expr) {
  bool is_narrow = expr->op == OP_READ && expr->type == TYPE_INT && !expr->args[expr->count - 1] &&
                   (gm_dtype_size(program->arrays[expr->array].dtype) < 4 ||
                    program->arrays[expr->array].dtype == GM_INT32);
  for (int i = expr->count / 2; is_narrow && i < expr->count; i++)
    is_narrow = !expr->args[i];
  return is_narrow ? "i32" : type_name(expr->type);
}

static int hoisted_index(const Hoisted *hoisted, const Expr *expr) {
  for (int i = 0; i < hoisted->count; i++)
    if (expr_equal(hoisted->exprs[i], expr))
      return i;
  return NONE;
}

// What can fault stays in place, where a condition may guard it.
static void hoist(const Program *program, const Expr *expr, int axis, Hoisted *hoisted) {
  if (expr_index_mask(expr) == 1U << axis && expr_cost(program, expr) > 0 &&
      index_form(expr).base == BASE_COMPUTED && !expr_find_table_read(program, expr) &&
      !expr_can_fault(program, expr)) {
    if (hoisted->count < MAX_HOISTED && hoisted_index(hoisted, expr) == NONE) {
      hoisted->exprs[hoisted->count++] = expr;
      hoisted->words += hoisted_type(program, expr)[1] == '6' ? 2 : 1;
    }
    return;
  }
  for (int i = 0; expr->op != OP_FOLD && i < expr->count; i++) {
    const Expr *operand = expr->args[i];
    for (int factor = 0; i == expr->fused && factor < operand->count; factor++)
      hoist(program, operand->args[factor], axis, hoisted);
    if (operand && i != expr->fused)
      hoist(program, operand, axis, hoisted);
  }
}

void find_hoisted(const Program *program, int axis, Hoisted *hoisted) {
  for (const Statement *statement = program->body; statement; statement = statement->next)
    if (statement_is_general(statement))
      hoist(program, statement->value, axis, hoisted);
}

// ---- Printing

static int table_number(const Tiles *tiles, int array) {
  int number = 0;
  while (tiles->tables[number] != array)
    number++;
  return number;
}

static Operand neighbour(Printer *printer, const CellPrinter *cell, const Expr *read, const Operand at[2]) {
  (void)at;
  const Tiles *tiles = cell->plan;
  const char *name = "last";
  if (cell->statement) {
    Order order = printer->program->order;
    Reach reach = read_reach(order, cell->statement, read);
    bool is_above = reach.back[order.outer != tiles->row_axis],
         is_left = reach.back[order.outer == tiles->row_axis];
    name = !is_left ? "above" : is_above ? "between" : "left";
  }
  return operand("%s.of[%d]", name, table_number(tiles, read->array));
}

static bool substitute_in_tile(Printer *printer, const Expr *expr, Operand *value) {
  const Tiles *tiles = ((const CellPrinter *)printer->context)->plan;
  for (int axis = 0; axis < 2; axis++) {
    int index = hoisted_index(&tiles->hoisted[axis], expr);
    if (index != NONE) {
      *value = operand("((%s)%s.part%d)", type_name(expr->type),
                       axis == tiles->row_axis ? "of_row" : "of_column", index);
      return true;
    }
  }
  return substitute_table_read(printer, expr, value);
}

static void print_hoisted(const Program *program, const Hoisted *hoisted, bool is_row, Text *out) {
  const char *type = is_row ? "Row" : "Column";
  text_append(out, "typedef struct {\n");
  for (int i = 0; i < hoisted->count; i++)
    text_add(out, "%s part%d;\n", hoisted_type(program, hoisted->exprs[i]), i);
  text_add(
      out,
      "} %s;\nINLINE %s %s_at(Item *it, int at) {\nINDICES(at, at)\nconst bool inside = false;\n%s made;\n",
      type, type, is_row ? "row" : "column", type);
  Printer printer = {program, out};
  for (int i = 0; i < hoisted->count; i++)
    print_assignment(&printer, operand("made.part%d", i), hoisted->exprs[i]);
  text_append(out, "return made;\n}\n");
}

static void print_return_of_cell(const Tiles *tiles, Text *out) {
  text_append(out, "Cell made;\n");
  for (int t = 0; t < tiles->table_count; t++)
    text_add(out, "made.of[%d] = (Value)cell%d;\n", t, tiles->tables[t]);
  text_append(out, "return made;\n}\n");
}

static void print_next_cell(CellPrinter *cell, const Tiles *tiles) {
  const Program *program = cell->printer.program;
  Text *out = cell->printer.out;
  text_append(
      out, "INLINE Cell next_cell(Item *it, bool is_real, int row, int column, Row of_row, Column of_column, "
           "Cell above, Cell left, Cell between) {\nINDICES(row, column)\n");
  cell->printer.substitute = substitute_in_tile;
  print_cell(cell, CELLS_INSIDE);
  cell->printer.substitute = substitute_table_read;
  text_append(out, "if (is_real) {\nreport_fault(it, outcome, i0, i1, 0, 0);\n");
  for (int t = 0; t < tiles->table_count; t++)
    if (program->arrays[tiles->tables[t]].storage != ARRAY_UNSTORED)
      text_add(out, "it->a%d[i0 * it->s%d + i1] = cell%d;\n", tiles->tables[t], program->table_dimension[1],
               tiles->tables[t]);
  text_append(out, "}\n");
  print_return_of_cell(tiles, out);
}

static void print_finish(CellPrinter *cell, const Tiles *tiles) {
  const Program *program = cell->printer.program;
  Text *out = cell->printer.out;
  text_append(out, "INLINE void finish_item(Item *it, Cell last) {\nconst bool inside = false;\nOutcome "
                   "outcome = {0, false}, *o = &outcome;\n");
  if (tiles->finishes)
    print_assignment(&cell->printer, operand("*it->a%d", program->finish->target->array),
                     program->finish->value);
  text_append(out, "report_fault(it, outcome, 0, 0, 0, 0);\n}\n");
}

void print_tile_cell(const Program *program, const Tiles *tiles, Text *out) {
  CellPrinter cell = {
      {program, out, .substitute = substitute_table_read, .context = &cell}, NULL, neighbour, true, tiles};
  bool is_narrow = !gm_dtype_is_float(program->dtype) && tiles->value_words == 1;
  text_add(out,
           "typedef %s Value;\nenum { TABLES = %d, PASSED = %u, PASSED_TABLES = %d };\ntypedef struct "
           "{\nValue of[TABLES];\n} Cell;\n",
           is_narrow ? "i32" : type_name(dtype_type(program->dtype)), tiles->table_count, tiles->passed,
           __builtin_popcount(tiles->passed));
  print_axes(program, tiles->row_axis, out);
  print_definitions(program, out);
  print_hoisted(program, &tiles->hoisted[tiles->row_axis], true, out);
  print_hoisted(program, &tiles->hoisted[!tiles->row_axis], false, out);
  text_append(out, "INLINE Cell margin_cell(Item *it, int row, int column) {\nINDICES(row, column)\n");
  print_cell(&cell, CELLS_OUTSIDE);
  print_return_of_cell(tiles, out);
  print_next_cell(&cell, tiles);
  print_finish(&cell, tiles);
}
