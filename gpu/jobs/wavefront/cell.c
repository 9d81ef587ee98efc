#include "gpu/jobs/wavefront/cell.h"

#include "gpu/formula/analyse.h"

bool is_inside_table(const Program *program, const Statement *statement) {
  return index_is_inside(program, statement->target, 0) && index_is_inside(program, statement->target, 1);
}

void print_axes(const Program *program, Axes axes, Text *out) {
  const int *direction = program->order.direction;
  text_add(out, "#define ROW_AXIS %d\n#define ROWS it->n%d\n#define TABLE_COLUMNS it->n%d\n", axes.row_axis,
           program->table_dimension[axes.row_axis], program->table_dimension[!axes.row_axis]);
  text_add(out, "#define ROWS_ASCEND %d\n#define COLUMNS_ASCEND %d\n#define SHEAR %d\n",
           direction[axes.row_axis] > 0, direction[!axes.row_axis] > 0, axes.shear);
  bool has_window = program->window != NONE && direction[0] == direction[1];
  text_add(out, "#define IS_BANDED %d\n#define WINDOW (%s + %d)\n", has_window || axes.shear,
           has_window ? operand("it->number%d", program->window).text : "0", axes.slack);
  text_skeleton(out, "wavefront/skeletons/axes.h");
}

// Whether the statement defines (i0, i1), as an expression.
static void print_covers(const Program *program, const Statement *statement, Text *out) {
  for (int axis = 0; axis < 2; axis++) {
    IndexForm form = index_form(statement->target->args[axis]);
    int dimension = program->table_dimension[axis];
    text_append(out, axis ? " && " : "(");
    if (statement->index[axis])
      text_add(out, "(in_table || is_within(i%d, it->n%d))", axis, dimension);
    else
      text_add(out, "IS_AT(i%d, %s + (%lld))", axis,
               form.base == BASE_END ? operand("it->n%d - 1", dimension).text : "0", (long long)form.offset);
    if (!statement->index[axis] && !index_is_inside(program, statement->target, axis) &&
        !is_outside_table(statement))
      text_add(out, " && is_within(i%d + 1, it->n%d + 2)", axis, dimension);
  }
  if (program->window != NONE)
    text_add(out, " && (u32)i0 - (u32)i1 + (u32)it->number%d <= 2 * (u32)it->number%d", program->window,
             program->window);
  text_append(out, ")");
}

void print_definitions(const Program *program, Text *out) {
  text_append(out,
              "#define IS_AT(index, place) (in_table ? (int)(index) == (int)(place) : (index) == (place))\n");
  for (int table = 0; table < program->array_count; table++) {
    if (!program->arrays[table].is_table)
      continue;
    text_add(out,
             "INLINE bool is_defined%d(const Item *it, i64 i0, i64 i1) {\nconst bool in_table = "
             "false;\nreturn false",
             table);
    for (const Statement *statement = program->body; statement; statement = statement->next)
      if (statement == first_general_statement(program, table) ||
          (statement->target->array == table && !is_inside_table(program, statement))) {
        text_append(out, " || ");
        print_covers(program, statement, out);
      }
    text_append(out, ";\n}\n");
  }
}

// ---- Reads

enum { FIRST_LINE = 0, MARGIN = -1, EVERY_LINE = 1 };

// Whether a statement defines the table at these places, counted in the order of the loops.
static bool has_definition(const Program *program, int table, const int place[2]) {
  for (const Statement *s = program->body; s; s = s->next) {
    bool matches = s->target->array == table;
    for (int axis = 0; axis < 2; axis++) {
      IndexForm form = index_form(s->target->args[axis]);
      int direction = program->order.direction[axis];
      bool is_there =
          form.base == (direction > 0 ? BASE_ZERO : BASE_END) && form.offset * direction == place[axis];
      matches &= s->index[axis] ? place[axis] != MARGIN : is_there && place[axis] != EVERY_LINE;
    }
    if (matches && !statement_is_general(s))
      return true;
  }
  return false;
}

bool neighbour_is_defined(const Program *program, const Statement *statement, const Expr *read) {
  if (!statement_is_general(statement) || program->window != NONE)
    return false;
  bool reaches_margin[2];
  for (int axis = 0; axis < 2; axis++) {
    IndexForm form = index_form(read->args[axis]);
    int64_t back = -form.offset * program->order.direction[axis];
    if (form.variable != statement->index[axis] || back < 0 || back > 1)
      return false;
    int first[2] = {axis ? EVERY_LINE : FIRST_LINE, axis ? FIRST_LINE : EVERY_LINE};
    int margin[2] = {axis ? EVERY_LINE : MARGIN, axis ? MARGIN : EVERY_LINE};
    reaches_margin[axis] = back && !has_definition(program, statement->target->array, first);
    if (reaches_margin[axis] && !has_definition(program, read->array, margin))
      return false;
  }
  return !reaches_margin[0] || !reaches_margin[1] ||
         has_definition(program, read->array, (int[]){MARGIN, MARGIN});
}

static Operand print_is_ready(Printer *printer, const CellPrinter *cell, const Expr *read,
                              const Operand at[2]) {
  const Program *program = printer->program;
  int outer = program->order.outer, inner = !outer;
  const char *before[2] = {program->order.direction[0] > 0 ? "<" : ">",
                           program->order.direction[1] > 0 ? "<" : ">"};
  return print_value(printer, "bool", "%s %s i%d || (%s == i%d && %s %s%s i%d)", at[outer].text,
                     before[outer], outer, at[outer].text, outer, at[inner].text, before[inner],
                     own_cell_is_ready(program, cell->statement, read->array) ? "=" : "", inner);
}

static Operand print_element(Printer *printer, const CellPrinter *cell, const Expr *read, const Operand at[2],
                             Reach reach) {
  Operand own = operand("cell%d", read->array);
  if (reach_is_ready(reach) && cell->statement && reach.back[0] == 0 && reach.back[1] == 0)
    return own;
  Operand element = cell->element(printer, cell, read, at);
  if (reach_is_ready(reach))
    return element;
  return print_value(printer, type_name(dtype_type(printer->program->dtype)),
                     "%s == i0 && %s == i1 ? %s : %s", at[0].text, at[1].text, own.text, element.text);
}

static Operand print_table_read(Printer *printer, const CellPrinter *cell, const Expr *read) {
  const char *type = type_name(read->type);
  Reach reach =
      cell->statement ? read_reach(printer->program->order, cell->statement, read) : (Reach){{true, true}};
  Operand at[2] = {print_expr(printer, read->args[0]), print_expr(printer, read->args[1])};
  if ((cell->holds_edges && read->args[2]) ||
      (cell->statement && neighbour_is_defined(printer->program, cell->statement, read)))
    return print_value(printer, type, "(%s)%s", type, print_element(printer, cell, read, at, reach).text);
  Operand value = print_value(printer, type, "0");
  Operand is_ready = reach_is_ready(reach) ? operand("true") : print_is_ready(printer, cell, read, at);
  text_add(printer->out, "if (!is_defined%d(it, %s, %s)) {\n", read->array, at[0].text, at[1].text);
  if (read->args[2])
    print_assignment(printer, value, read->args[2]);
  else
    text_add(printer->out, "note_fault(o, %d);\n", read->site);
  text_add(printer->out, "} else if (!%s) {\nnote_fault(o, -%d);\n} else {\n", is_ready.text, read->site);
  Operand element = print_element(printer, cell, read, at, reach);
  text_add(printer->out, "%s = (%s)%s;\n}\n", value.text, type, element.text);
  return value;
}

bool substitute_table_read(Printer *printer, const Expr *expr, Operand *value) {
  if (!is_table_read(printer->program, expr))
    return false;
  *value = print_table_read(printer, printer->context, expr);
  return true;
}

// ---- The cell

Operand print_table_edge(Printer *printer, int table) {
  const Expr *number = printer->program->arrays[table].table_edge;
  return number ? print_expr(printer, number) : operand("0");
}

static void declare_cell(CellPrinter *cell, int table) {
  const Program *program = cell->printer.program;
  const char *type = type_name(dtype_type(program->dtype));
  Operand edge = print_table_edge(&cell->printer, table);
  text_add(cell->printer.out, "%s cell%d = (%s)%s;\n", type, table, type, edge.text);
}

static void print_branch(CellPrinter *cell, const Statement *statement, bool evaluates) {
  Text *out = cell->printer.out;
  text_append(out, "if ");
  print_covers(cell->printer.program, statement, out);
  text_append(out, " {\n");
  cell->statement = statement;
  if (evaluates)
    print_assignment(&cell->printer, operand("cell%d", statement->target->array), statement->value);
  text_append(out, "} else ");
}

static bool may_cover(const Program *program, const Statement *fixed, CellRange range) {
  if (range == CELLS_INSIDE_PLAIN_ROW && !fixed->index[program->order.outer])
    return false;
  return range == CELLS_ANYWHERE ||
         !(range == CELLS_OUTSIDE ? is_inside_table(program, fixed) : is_outside_table(fixed));
}

static void print_general(CellPrinter *cell, const Statement *general, CellRange range) {
  const Program *program = cell->printer.program;
  const Statement *fixed[MAX_STATEMENTS];
  int table = general->target->array, count = fixed_statements(program, table, fixed);
  for (int i = 0; i < count; i++)
    if (may_cover(program, fixed[i], range))
      print_branch(cell, fixed[i], general == first_general_statement(program, table));
  if (range != CELLS_OUTSIDE)
    print_branch(cell, general, true);
  text_append(cell->printer.out, "{}\n");
}

void print_cell(CellPrinter *cell, CellRange range) {
  const Program *program = cell->printer.program;
  text_add(cell->printer.out,
           "const bool inside = false, in_table = %s;\nOutcome outcome = {0, false}, *o = &outcome;\n",
           range == CELLS_INSIDE || range == CELLS_INSIDE_PLAIN_ROW ? "true" : "false");
  for (int table = 0; table < program->array_count; table++)
    if (program->arrays[table].is_table)
      declare_cell(cell, table);
  for (const Statement *statement = program->body; statement; statement = statement->next)
    if (statement_is_general(statement))
      print_general(cell, statement, range);
  cell->statement = NULL;
}
