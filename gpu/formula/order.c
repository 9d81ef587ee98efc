#include "gpu/formula/order.h"

#include "gpu/formula/checker.h"

Reach read_reach(Order order, const Statement *statement, const Expr *read) {
  Reach reach = {0};
  for (int loop = 0; loop < 2; loop++) {
    int axis = loop == 0 ? order.outer : !order.outer;
    IndexForm here = index_form(statement->target->args[axis]), there = index_form(read->args[axis]);
    reach.is_known[loop] = here.base == there.base && here.variable == there.variable;
    if (reach.is_known[loop])
      reach.back[loop] = (here.offset - there.offset) * order.direction[axis];
  }
  return reach;
}

bool reach_is_ready(Reach reach) {
  return reach.is_known[0] &&
         (reach.back[0] > 0 || (reach.back[0] == 0 && reach.is_known[1] && reach.back[1] >= 0));
}

static bool reach_is_too_early(Reach reach) {
  return reach.back[0] < 0 || (reach.is_known[0] && reach.back[0] == 0 && reach.back[1] < 0);
}

int table_number(const Program *program, int table) {
  int number = 0;
  for (int i = 0; i < table; i++)
    number += program->arrays[i].is_table;
  return number;
}

bool reads_last_place(const Program *program, const Expr *read, int axis) {
  IndexForm form = index_form(read->args[axis]);
  return form.offset == 0 && form.base == (program->order.direction[axis] > 0 ? BASE_END : BASE_ZERO);
}

const Statement *first_general_statement(const Program *program, int table) {
  const Statement *statement = program->body;
  while (statement && !(statement->target->array == table && statement_is_general(statement)))
    statement = statement->next;
  return statement;
}

bool own_cell_is_ready(const Program *program, const Statement *statement, int table) {
  if (!statement_is_general(statement))
    statement = first_general_statement(program, statement->target->array);
  return first_general_statement(program, table)->group < statement->group;
}

int fixed_statements(const Program *program, int table, const Statement *found[MAX_STATEMENTS]) {
  int count = 0;
  for (int indices = 1; indices >= 0; indices--)
    for (const Statement *statement = program->body; statement; statement = statement->next)
      if (statement->target->array == table && !!statement->index[0] + !!statement->index[1] == indices)
        found[count++] = statement;
  for (int i = 0; i < count / 2; i++) {
    const Statement *swapped = found[i];
    found[i] = found[count - 1 - i];
    found[count - 1 - i] = swapped;
  }
  return count;
}

typedef struct {
  const Program *program;
  const Statement *statement;
  TableReadVisit *visit;
  void *context;
} Visitor;

static bool visit_table_read(const Expr *expr, void *context) {
  const Visitor *visitor = context;
  return is_table_read(visitor->program, expr) && visitor->visit(visitor->statement, expr, visitor->context);
}

bool any_table_read(const Program *program, const Statement *list, TableReadVisit *visit, void *context) {
  for (; list; list = list->next)
    if (expr_find(list->value, visit_table_read, &(Visitor){program, list, visit, context}))
      return true;
  return false;
}

// ---- Checking the cell

static bool check_fixed_index(Checker *checker, const Expr *index, int axis) {
  const Dimension *dimension = &checker->program->dimensions[checker->program->table_dimension[axis]];
  IndexForm form = index_form(index);
  if (form.base != BASE_ZERO && form.base != BASE_END)
    return REFUSE(checker, index->span,
                  "a table's fixed index is a whole number, or end plus one such as end-1");
  int64_t outwards = form.base == BASE_ZERO ? -form.offset : form.offset;
  if (outwards > 1 || -outwards > dimension->size)
    return fail_at(checker->error, GM_OUT_OF_BOUNDS, index->span,
                   "this index is outside the table, whose axis runs from -1 (just before) to %lld (end+1)",
                   (long long)dimension->size);
  return true;
}

static bool check_cell_statements(Checker *checker) {
  const Program *program = checker->program;
  for (const Statement *statement = program->body; statement; statement = statement->next) {
    const Expr *target = statement->target;
    const Statement *first = first_general_statement(program, target->array);
    const char *name = program->arrays[target->array].name;
    if (!first)
      return REFUSE(checker, target->span, "the table '%s' has no general cell; write %s[i,j] = ...", name,
                    name);
    for (int axis = 0; axis < 2; axis++)
      if (!statement->index[axis] && !check_fixed_index(checker, target->args[axis], axis))
        return false;
    bool shares_group = statement->next && statement->next->group == statement->group;
    if (shares_group && statement_is_general(statement) && first != statement)
      return REFUSE(checker, target->span,
                    "'%s' is assigned a second time; do that in a statement of its own", name);
  }
  return true;
}

static bool reads_own_cell_too_early(const Statement *statement, const Expr *read, void *context) {
  Checker *checker = context;
  Reach reach = read_reach((Order){0, {1, 1}}, statement, read);
  if (!reach.is_known[0] || !reach.is_known[1] || reach.back[0] || reach.back[1] ||
      own_cell_is_ready(checker->program, statement, read->array))
    return false;
  return !REFUSE(checker, read->span,
                 "this cell of '%s' is not computed yet; assign it in an earlier statement",
                 checker->program->arrays[read->array].name);
}

// ---- Choosing the loops

// A fold's loop whose bounds follow a statement's index, as in M[k+1,j] for k in range(i, j).
typedef struct {
  Order order;
  const Expr *fold;
  int loop;
} Range;

// Whether the index lies ahead of the cell's own in every turn of the loop.
static bool stays_ahead(const Range *range, const Statement *statement, const Expr *read, int axis) {
  bool ascends = range->order.direction[axis] > 0;
  IndexForm index = index_form(read->args[axis]),
            nearest = index_form((ascends ? fold_start : fold_end)(range->fold, range->loop));
  if (index.variable != &range->fold->variables[range->loop] || !nearest.variable ||
      nearest.variable != statement->index[axis])
    return false;
  return ascends ? nearest.offset + index.offset > 0 : nearest.offset - 1 + index.offset < 0;
}

static bool is_never_ready(const Statement *statement, const Expr *read, void *context) {
  const Range *range = context;
  Reach reach = read_reach(range->order, statement, read);
  return stays_ahead(range, statement, read, range->order.outer) ||
         (reach.is_known[0] && reach.back[0] == 0 &&
          stays_ahead(range, statement, read, !range->order.outer));
}

typedef struct {
  const Program *program;
  const Statement *statement;
  Order order;
} RangeSearch;

static bool ranges_ahead(const Expr *expr, void *context) {
  const RangeSearch *search = context;
  for (int loop = 0; expr->op == OP_FOLD && loop < fold_loop_count(expr); loop++) {
    Range range = {search->order, expr, loop};
    if (expr_find(expr, visit_table_read,
                  &(Visitor){search->program, search->statement, is_never_ready, &range}))
      return true;
  }
  return false;
}

static bool has_range_ahead(const Program *program, Order order) {
  for (const Statement *statement = program->body; statement; statement = statement->next)
    if (expr_find(statement->value, ranges_ahead, &(RangeSearch){program, statement, order}))
      return true;
  return false;
}

typedef struct {
  Order order;
  int unproven;
  const Expr *too_early;
} Trial;

static bool rules_out_order(const Statement *statement, const Expr *read, void *context) {
  Trial *trial = context;
  Reach reach = read_reach(trial->order, statement, read);
  trial->unproven += !reach_is_ready(reach);
  trial->too_early = reach_is_too_early(reach) ? read : NULL;
  return trial->too_early != NULL;
}

// The first order that proves every read ready; failing that, the first that leaves fewest to be checked.
// One in which a fold reads ahead is the last resort: a condition may yet spare it.
static bool choose_order(Checker *checker) {
  Program *program = checker->program;
  const Expr *first_obstacle = NULL;
  int fewest = NONE;
  for (int choice = 0; choice < 8; choice++) {
    Trial trial = {.order.outer = choice / 4};
    trial.order.direction[trial.order.outer] = choice & 2 ? -1 : 1;
    trial.order.direction[!trial.order.outer] = choice & 1 ? -1 : 1;
    if (any_table_read(program, program->body, rules_out_order, &trial)) {
      first_obstacle = first_obstacle ? first_obstacle : trial.too_early;
      continue;
    }
    trial.unproven += has_range_ahead(program, trial.order) ? most_terms(program) : 0;
    if (fewest == NONE || trial.unproven < fewest) {
      fewest = trial.unproven;
      program->order = trial.order;
    }
  }
  return fewest != NONE ||
         REFUSE(checker, first_obstacle ? first_obstacle->span : (Span){0},
                "no order of two loops has this read and the others ready; a rule that needs cells on both "
                "sides belongs in iterate, and a pass there and back is two jobs");
}

// ---- Results

static Statement *new_result(Program *program, int *array) {
  *array = build_array(program, (Array){"the result", ARRAY_PER_ITEM, .is_hidden = true});
  Statement *statement = build_statement(program, *array);
  if (statement)
    append_statement(&program->finish, statement);
  return statement;
}

static bool add_edge(Checker *checker, Expr *read) {
  const Syntax *edge = find_name(checker, checker->program->arrays[read->array].name)->edge_numbers[0];
  for (int axis = 0; edge && axis < 2; axis++)
    read->args[2 + axis] = resolve_edge(checker, edge, 0);
  return checker->error->code == GM_OK;
}

static bool return_last_corner(Checker *checker) {
  Program *program = checker->program;
  int table = program->body->target->array;
  for (const Statement *statement = program->body; statement; statement = statement->next)
    if (statement->target->array != table)
      return gm_fail(checker->error, GM_BAD_FORMULA,
                     "there are several tables, so say what the result is, as in: return %s[end,end]",
                     program->arrays[statement->target->array].name);
  Statement *statement = new_result(program, &program->value);
  Expr *corner = statement ? statement->value = build_read(program, (Span){0}, table) : NULL;
  for (int axis = 0; corner && axis < 2; axis++)
    corner->args[axis] = program->order.direction[axis] > 0
                             ? build_of_dimension(program, OP_END, (Span){0}, program->table_dimension[axis])
                             : build_integer(program, (Span){0}, 0);
  return corner && add_edge(checker, corner);
}

// The cells outside a window are in no table, so a whole table is returned as a copy that has its edge there.
static bool return_windowed_table(Checker *checker) {
  Program *program = checker->program;
  int table = program->value;
  if (program->window == NONE || !program->arrays[table].is_table)
    return true;
  program->value = build_twin(program, table, ARRAY_PER_ITEM);
  program->finish = build_copy(program, program->value, table);
  return program->finish && add_edge(checker, program->finish->value);
}

static bool is_at_another_cell(const Statement *statement, const Expr *read, void *first) {
  (void)statement;
  const Expr *model = first;
  return !expr_equal(read->args[0], model->args[0]) || !expr_equal(read->args[1], model->args[1]);
}

static Expr *packed_index(Program *program, const Expr *index, int64_t scale) {
  Span span = index->span;
  Expr *from_zero =
      build_binary(program, OP_ADD, span, build_clone(program, index), build_integer(program, span, 1));
  return build_binary(program, OP_MULTIPLY, span, from_zero, build_integer(program, span, scale));
}

// Where `return` is a min or max over a table's cells, the same fold runs again for the winner's place.
static bool return_coords(Program *program) {
  const Statement *result = program->finish;
  const Expr *fold = result && !result->index[0] && result->value->op == OP_FOLD ? result->value : NULL;
  if (!fold || program->request.omits_coords || (fold->fold != FOLD_MIN && fold->fold != FOLD_MAX) ||
      expr_find_op(fold->args[FOLD_BODY], OP_FOLD))
    return true;
  const Expr *cell = expr_find_table_read(program, fold->args[FOLD_BODY]);
  if (!cell ||
      any_table_read(program, &(Statement){.value = fold->args[FOLD_BODY]}, is_at_another_cell, (void *)cell))
    return true;
  Statement *statement = new_result(program, &program->coords);
  Expr *winner = statement ? statement->value = build_clone(program, fold) : NULL;
  if (!winner)
    return false;
  winner->fold = fold->fold == FOLD_MIN ? FOLD_ARGMIN : FOLD_ARGMAX;
  return (winner->args[FOLD_KEY] =
              build_binary(program, OP_ADD, fold->span, packed_index(program, cell->args[0], COORDS_ROW),
                           packed_index(program, cell->args[1], 1)));
}

bool settle_order(Checker *checker) {
  Program *program = checker->program;
  return check_cell_statements(checker) &&
         !any_table_read(program, program->body, reads_own_cell_too_early, checker) &&
         choose_order(checker) && settle_window(program) &&
         (program->value == NONE ? return_last_corner(checker)
                                 : return_windowed_table(checker) && return_coords(program));
}
