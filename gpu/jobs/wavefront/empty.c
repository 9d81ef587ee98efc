// Items without a row or a column. Their margins read no table, so `return` works out each that it meets.
#include "gpu/formula/analyse.h"
#include "gpu/jobs/wavefront/cell.h"
#include "gpu/jobs/wavefront/wavefront.h"

bool has_empty_tables(const Program *program) {
  return table_axis(program, 0)->least == 0 || table_axis(program, 1)->least == 0;
}

// An axis must still look ragged with a least length of 1; and lanes can leave items out of two batch axes.
bool can_set_aside(const Program *program) {
  const FormulaRequest *request = &program->request;
  for (int axis = 0; axis < 2; axis++)
    if ((table_axis(program, axis)->least == 0 && table_axis(program, axis)->size < 2) ||
        request->batch[axis] > INT32_MAX)
      return false;
  return request->batch_rank <= 2;
}

void assume_cells(Program *program) {
  for (int axis = 0; axis < 2; axis++) {
    Dimension *lengths = &program->dimensions[program->table_dimension[axis]];
    lengths->least += lengths->least == 0;
  }
}

Operand has_cells(const Program *program) {
  return operand("(it->n%d > 0 && it->n%d > 0)", program->table_dimension[0], program->table_dimension[1]);
}

static Operand margin_element(Printer *printer, const CellPrinter *cell, const Expr *read,
                              const Operand at[2]) {
  (void)cell;
  return print_value(printer, type_name(dtype_type(printer->program->dtype)), "margin_at(it, %d, %s, %s)",
                     read->array, at[0].text, at[1].text);
}

static void print_margin(CellPrinter *cell) {
  const Program *program = cell->printer.program;
  Text *out = cell->printer.out;
  text_add(out, "INLINE %s margin_at(Item *it, int table, i64 i0, i64 i1) {\n",
           type_name(dtype_type(program->dtype)));
  print_cell(cell, CELLS_OUTSIDE);
  text_append(out, "return ");
  for (int table = 0; table < program->array_count; table++)
    if (program->arrays[table].is_table)
      text_add(out, "table == %d ? cell%d : ", table, table);
  text_append(out, "0;\n}\n");
}

bool set_aside_empty_tables(Job *job, Program *program, Once *empty) {
  if (!plan_once(job, program, program->finish, empty))
    return false;
  Text source = {0};
  CellPrinter cell = {{program, &source}, .element = margin_element};
  Operand is_empty = operand("!%s", has_cells(program).text);
  print_team(job, program, &empty->sweeps.team, &source);
  print_definitions(program, &source);
  print_margin(&cell);
  empty->sweeps.substitute = substitute_table_read;
  empty->sweeps.context = &cell;
  empty->sweeps.only_if = is_empty;
  bool is_compiled = compile_once(job, empty, &source);
  empty->sweeps.context = NULL;
  assume_cells(program);
  return is_compiled;
}
