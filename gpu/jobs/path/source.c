// Prints the kernels that compute tiles.
#include "gpu/jobs/path/tracer.h"

#include "gpu/formula/analyse.h"
#include "gpu/jobs/wavefront/cell.h"
#include "gpu/jobs/wavefront/proofs.h"

// The cell's own place is `here` in memory, or its neighbours are arguments.
static Operand earlier_cell(Printer *printer, const CellPrinter *cell, const Expr *read,
                            const Operand at[2]) {
  const Tiling *tiling = cell->plan;
  int number = table_number(printer->program, read->array);
  if (tiling->in_registers) {
    Reach reach = read_reach(printer->program->order, cell->statement, read);
    return operand("%s.of[%d]", !reach.back[1] ? "above" : reach.back[0] ? "between" : "left", number);
  }
  Operand distance =
      print_value(printer, "i64", "distance(%s - i0, %s - i1, stride)", at[0].text, at[1].text);
  return operand("here[%s].of[%d]", distance.text, number);
}

static bool substitute_unchecked_read(Printer *printer, const Expr *expr, Operand *value) {
  const CellPrinter *cell = printer->context;
  if (!is_table_read(printer->program, expr))
    return false;
  Reach reach = read_reach(printer->program->order, cell->statement, expr);
  Operand at[2] = {print_expr(printer, expr->args[0]), print_expr(printer, expr->args[1])};
  Operand element =
      reach.back[0] || reach.back[1] ? earlier_cell(printer, cell, expr, at) : operand("cell%d", expr->array);
  *value = print_value(printer, type_name(expr->type), "%s", element.text);
  return true;
}

static bool substitute_narrowly(Printer *printer, const Expr *expr, Operand *value) {
  return substitute_unchecked_read(printer, expr, value) || print_in_32_bits(printer, expr, value);
}

typedef enum { CELL_ANY, CELL_PLAIN, CELL_NARROW } CellKind;

// For a tile where the general statements define every cell, and every cell that those read.
static void print_plain_statements(CellPrinter *cell, bool is_narrow) {
  Printer *printer = &cell->printer;
  const Program *program = printer->program;
  printer->substitute = is_narrow ? substitute_narrowly : substitute_unchecked_read;
  text_append(printer->out, "const bool inside = false;\nOutcome outcome = {0, false}, *o = &outcome;\n");
  for (int table = 0; table < program->array_count; table++)
    if (program->arrays[table].is_table)
      text_add(printer->out, "%s cell%d = 0;\n", type_name(dtype_type(program->dtype)), table);
  for (const Statement *statement = program->body; statement; statement = statement->next)
    if (((const Tiling *)cell->plan)->cuts_columns && statement_is_general(statement)) {
      cell->statement = statement;
      Operand value = print_expr(printer, statement->value);
      text_add(printer->out, "cell%d = %s;\n", statement->target->array, value.text);
    }
}

// The engine has computed the same cells, and has reported any fault.
static void print_cell_function(const Tracer *tracer, CellKind kind, Text *out) {
  static const char *const names[] = {"any", "plain", "narrow"};
  const Program *program = tracer->program;
  const Tiling *tiling = &tracer->tiling;
  text_add(out, "INLINE Cell %s_cell(Item *it, i64 row, i64 column, %s) {\nINDICES(row - 1, column - 1)\n",
           names[kind],
           tiling->in_registers ? "Cell above, Cell left, Cell between" : "const Cell *here, i64 stride");
  CellPrinter cell = {{program, out, .substitute = substitute_table_read, .context = &cell},
                      .element = earlier_cell,
                      .holds_edges = tiling->in_registers,
                      .plan = tiling};
  if (kind == CELL_ANY)
    print_cell(&cell, CELLS_ANYWHERE);
  else
    print_plain_statements(&cell, kind == CELL_NARROW && tracer->args.narrow_limit > 0);
  text_append(out, "Cell made;\n");
  for (int table = 0; table < program->array_count; table++)
    if (program->arrays[table].is_table)
      text_add(out, "made.of[%d] = (Value)cell%d;\n", table_number(program, table), table);
  text_append(out, "return made;\n}\n");
}

// Whether a fixed statement has its row or column among these places.
static void print_fixed_lines(const Program *program, int loop, Text *out) {
  const char *name = loop ? "column" : "row";
  int axis = loop_axis(program, loop);
  text_add(out, "INLINE bool has_fixed_%s(const Item *it, i64 first, i64 count) {\nreturn false", name);
  for (const Statement *statement = program->body; statement; statement = statement->next) {
    IndexForm form = index_form(statement->target->args[axis]);
    if (!statement->index[axis])
      text_add(out, " || is_within(%s_index(it, %s + (%lld)) + 1 - first, count)", name,
               form.base == BASE_END ? loop ? "COLUMNS - 1" : "ROWS - 1" : "0", (long long)form.offset);
  }
  text_append(out, ";\n}\n");
}

typedef struct {
  const Program *program;
  unsigned long long tables;
} Passed;

static bool note_passed(const Statement *statement, const Expr *read, void *context) {
  Passed *passed = context;
  if (read_reach(passed->program->order, statement, read).back[1])
    passed->tables |= 1ULL << table_number(passed->program, read->array);
  return false;
}

static void print_constants(const Tracer *tracer, Text *out) {
  const Program *program = tracer->program;
  const Tiling *t = &tracer->tiling;
  text_add(out, "typedef %s Value;\nenum { TABLES = %d, HALO_ROWS = %lld, HALO_COLUMNS = %lld };\n",
           storage_name(program->dtype), table_number(program, program->array_count), (long long)t->halo[0],
           (long long)t->halo[1]);
  text_add(out, "enum { CUTS_COLUMNS = %d, IS_SERIAL = %d, HAS_SERIAL_ROWS = %d, SKEW = %lld };\n",
           t->cuts_columns, t->order == TILE_SERIAL || tracer->team.kind == TEAM_THREAD, t->has_serial_rows,
           t->order == TILE_SKEWED ? (long long)t->skew : 0);
  text_add(out, "#define WIDEST_GAP %s\n",
           program->window == NONE ? "LARGEST_I64" : operand("it->number%d", program->window).text);
  if (!t->in_registers)
    return;
  Passed passed = {program};
  any_table_read(program, program->body, note_passed, &passed);
  text_add(out, "#define PASSED %lluULL\nenum { WIDTH = %lld, MAY_NARROW = %d };\n", passed.tables,
           (long long)t->size[1] / WARP, tracer->args.narrow_limit > 0);
}

void print_path_source(const Job *job, const Tracer *tracer, Text *out) {
  const Program *program = tracer->program;
  if (job->executor != EXECUTOR_CUDA && tracer->tiling.cuts_columns)
    text_append(out, "#define OVERLAPS_CELLS\n");
  print_team(job, program, &tracer->team, out);
  text_skeleton(out, "path/step.h");
  text_skeleton(out, "path/arguments.h");
  print_constants(tracer, out);
  print_axes(program, (Axes){program->order.outer}, out);
  print_definitions(program, out);
  print_fixed_lines(program, 0, out);
  print_fixed_lines(program, 1, out);
  text_skeleton(out, "path/skeletons/tile.h");
  print_cell_function(tracer, CELL_ANY, out);
  print_cell_function(tracer, CELL_PLAIN, out);
  if (tracer->tiling.in_registers)
    print_cell_function(tracer, CELL_NARROW, out);
  text_skeleton(out,
                tracer->tiling.in_registers ? "path/skeletons/registers.cuh" : "path/skeletons/memory.h");
  print_walk(job, tracer, out);
}
