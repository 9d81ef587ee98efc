#include "gpu/jobs/wavefront/returns.h"

#include "gpu/formula/analyse.h"
#include "gpu/formula/build.h"
#include "gpu/jobs/wavefront/cell.h"

// ---- Whether cells of the table are all that it reads

static bool may_read_margin(const Statement *statement, const Expr *read, void *context) {
  (void)statement;
  const Program *program = context;
  if (index_is_inside(program, read, 0) && index_is_inside(program, read, 1))
    return false;
  for (const Statement *s = program->body; s; s = s->next)
    if (s->target->array == read->array && !is_inside_table(program, s))
      return true;
  return false;
}

// A capture holds the edge for a cell outside the window, so it cannot tell that it has none.
static bool lacks_edge(const Statement *statement, const Expr *read, void *context) {
  (void)statement;
  (void)context;
  return !read->args[2];
}

bool can_plan_returns(const Program *program) {
  const Array *returned = &program->arrays[program->value];
  if (program->window != NONE && (any_table_read(program, program->finish, lacks_edge, NULL) ||
                                  (returned->is_table && !returned->table_edge)))
    return false;
  return !any_table_read(program, program->finish, may_read_margin, (void *)program);
}

// ---- The tally

typedef struct {
  const Program *program;
  const Expr *fold;
  int first_axis;
} Terms;

static bool is_variable(const Expr *index, const Variable *variable) {
  return index->op == OP_VARIABLE && index->variables == variable;
}

static bool spoils_tally(const Expr *expr, void *context) {
  const Terms *terms = context;
  const Variable *variables = terms->fold->variables;
  if (expr->op == OP_VARIABLE)
    return expr->variables != &variables[0] && expr->variables != &variables[1];
  if (!is_table_read(terms->program, expr))
    return expr->op == OP_FOLD;
  return !is_variable(expr->args[terms->first_axis], &variables[0]) ||
         !is_variable(expr->args[!terms->first_axis], &variables[1]);
}

static bool can_tally(const Terms *terms) {
  const Expr *fold = terms->fold;
  for (int loop = 0; loop < 2; loop++)
    if (fold->variables[loop].dimension != terms->program->table_dimension[loop ^ terms->first_axis])
      return false;
  for (int part = FOLD_BODY; part <= FOLD_CONDITION; part++)
    if (expr_find(fold->args[part], spoils_tally, (void *)terms) ||
        expr_can_fault(terms->program, fold->args[part]))
      return false;
  return true;
}

// Only where it is always evaluated: an empty fold of integers is an error.
static bool find_tally(const Program *program, const Expr *expr, Returns *returns) {
  if (!expr || expr->op == OP_CHOOSE || expr->op == OP_AND || expr->op == OP_OR)
    return false;
  for (int i = 0; expr->op != OP_FOLD && i < expr->count; i++)
    if (find_tally(program, expr->args[i], returns))
      return true;
  if (expr->op != OP_FOLD || fold_loop_count(expr) != 2 || !expr_find_table_read(program, expr) ||
      (expr->fold != FOLD_SUM && expr->fold != FOLD_MIN && expr->fold != FOLD_MAX))
    return false;
  for (int axis = 0; axis < 2 && !returns->tally; axis++)
    if (can_tally(&(Terms){program, expr, axis})) {
      returns->tally = expr;
      returns->tally_axis = axis;
    }
  return returns->tally != NULL;
}

// ---- Captures

static bool is_fixed(const Program *program, const Expr *read, int axis) {
  IndexBase base = index_form(read->args[axis]).base;
  return (base == BASE_ZERO || base == BASE_END) && index_is_inside(program, read, axis);
}

static const Capture *capture_of(const Program *program, const Returns *returns, const Expr *read) {
  for (const Capture *capture = returns->captures; capture < returns->captures + returns->capture_count;
       capture++) {
    bool matches = capture->read->array == read->array;
    for (int axis = 0; axis < 2; axis++)
      matches &= capture->is_fixed[axis] == is_fixed(program, read, axis) &&
                 (!capture->is_fixed[axis] || expr_equal(capture->read->args[axis], read->args[axis]));
    if (matches)
      return capture;
  }
  return NULL;
}

static bool add_capture(Program *program, Returns *returns, const Expr *read) {
  Capture capture = {read, {is_fixed(program, read, 0), is_fixed(program, read, 1)}};
  if ((!capture.is_fixed[0] && !capture.is_fixed[1]) || returns->capture_count == MAX_CAPTURES)
    return false;
  const Array *table = &program->arrays[read->array];
  Array line = {table->name,
                ARRAY_PER_ITEM,
                table->dtype,
                !capture.is_fixed[0] || !capture.is_fixed[1],
                {table->dimension[capture.is_fixed[0]]},
                {table->edge[0]},
                .is_hidden = true};
  const Statement *result = program->finish;
  bool is_result =
      result->value == read && !result->next &&
      (line.rank == 0 ? !result->index[0]
                      : result->index[0] && is_variable(read->args[capture.is_fixed[0]], result->index[0]));
  returns->is_complete |= is_result;
  capture.array = is_result ? program->value : build_array(program, line);
  returns->captures[returns->capture_count++] = capture;
  return true;
}

static void note_needs(Program *program, const Expr *expr, Returns *returns, bool *is_stored) {
  if (!expr || expr == returns->tally)
    return;
  if (is_table_read(program, expr) && !capture_of(program, returns, expr) &&
      !add_capture(program, returns, expr))
    is_stored[expr->array] = true;
  for (int i = 0; i < expr->count; i++)
    note_needs(program, expr->args[i], returns, is_stored);
}

bool plan_returns(Program *program, Returns *returns) {
  const Statement *result = program->finish;
  bool is_stored[MAX_ARRAYS] = {0};
  is_stored[program->value] = true;
  returns->is_complete = !result;
  if (result && find_tally(program, result->value, returns)) {
    Type type = returns->tally->type;
    Array total = {"a total", ARRAY_PER_ITEM,
                   type == TYPE_INT   ? GM_INT64
                   : type == TYPE_F32 ? GM_FLOAT32
                                      : GM_FLOAT64,
                   .is_hidden = true};
    returns->is_complete = result->value == returns->tally && !result->index[0];
    returns->total = returns->is_complete ? program->value : build_array(program, total);
  }
  for (; result && !returns->is_complete; result = result->next)
    note_needs(program, result->value, returns, is_stored);
  for (int i = 0; i < program->array_count; i++) {
    returns->stores_tables |= program->arrays[i].is_table && is_stored[i];
    if (program->arrays[i].is_table && !is_stored[i])
      program->arrays[i].storage = ARRAY_UNSTORED;
  }
  return program->arena.error->code == GM_OK;
}

// ---- Printing

bool substitute_returned(Printer *printer, const Expr *expr, Operand *value) {
  const Returns *returns = printer->context;
  if (expr == returns->tally) {
    *value = operand("(*it->a%d)", returns->total);
    return true;
  }
  bool reads_table = is_table_read(printer->program, expr);
  const Capture *capture = reads_table ? capture_of(printer->program, returns, expr) : NULL;
  if (!capture)
    return false;
  int free_axis = capture->is_fixed[0];
  Expr read = *expr, *args[] = {expr->args[free_axis], expr->args[2 + free_axis]};
  read.array = capture->array;
  read.args = args;
  read.count = 2 * printer->program->arrays[capture->array].rank;
  *value = print_read(printer, &read);
  return true;
}

bool is_in_last_row(const Program *program, const Capture *capture, int row_axis) {
  return capture->is_fixed[row_axis] && reads_last_place(program, capture->read, row_axis);
}

void print_capture(const Program *program, const Capture *capture, const char *value, Text *out) {
  text_append(out, "if (true");
  for (int axis = 0; axis < 2; axis++) {
    IndexForm form = index_form(capture->read->args[axis]);
    if (capture->is_fixed[axis])
      text_add(out, " && (int)i%d == (int)(%s + (%lld))", axis,
               form.base == BASE_END ? operand("it->n%d - 1", program->table_dimension[axis]).text : "0",
               (long long)form.offset);
  }
  text_add(out, ") it->a%d[%s] = %s;\n", capture->array,
           !capture->is_fixed[0]   ? "i0"
           : !capture->is_fixed[1] ? "i1"
                                   : "0",
           value);
}
