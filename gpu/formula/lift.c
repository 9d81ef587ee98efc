#include "gpu/formula/lift.h"

#include "gpu/formula/analyse.h"
#include "gpu/formula/build.h"
#include "gpu/formula/sparse.h"

#include <math.h>

// What lifting leaves for the spares and copies that plans add.
enum { MOST_ARRAYS = MAX_ARRAYS / 3, SHARE_OF_TERMS = 2 };

// A fold that uses the variable of a fold around it moves only if that saves most of its evaluations.
static const double LEAST_REPEATS = 4;

// The indices and outer folds' variables that a fold uses, by slot.
typedef struct {
  const Program *program;
  int first_slot; // of its own variables
  Variable *of[MAX_SLOTS];
} Uses;

static bool ties_down(const Expr *expr, void *context) {
  Uses *uses = context;
  for (int loop = 0; expr->op == OP_FOLD && loop < fold_loop_count(expr); loop++)
    if (expr->variables[loop].dimension == NONE)
      return true;
  if (expr->op != OP_VARIABLE)
    return expr->op == OP_RAND || expr->op == OP_RANDN || is_table_read(uses->program, expr);
  Variable *variable = expr->variables;
  if (variable->slot >= uses->first_slot)
    return false;
  uses->of[variable->slot] = variable;
  return variable->dimension == NONE || uses->program->dimensions[variable->dimension].counts_records;
}

// If so, it has filled in `uses`.
static bool is_free(const Program *program, const Expr *fold, Uses *uses) {
  *uses = (Uses){program, fold->variables->slot};
  return !expr_find(fold, ties_down, uses) && !expr_can_fault(program, fold);
}

// Of the dense arrays that each item has to itself.
static double most_cells(const Program *program) {
  double most = 0;
  for (const Array *array = program->arrays; array < program->arrays + program->array_count; array++) {
    bool is_shared = array->storage == ARRAY_INPUT && array->input->batch_axis == NONE;
    double cells = !array_is_sparse(array) && !(is_shared && program->request.batch_rank > 0);
    for (int axis = 0; axis < array->rank; axis++)
      cells *= (double)program->dimensions[array->dimension[axis]].size;
    most = fmax(most, cells);
  }
  return most;
}

// Outer folds' variables become axes of its array, which must not outgrow those that the formula has anyway.
static bool deserves_an_array(const Uses *uses, double evaluations) {
  int rank = 0;
  bool is_inner = false;
  double cells = 1;
  for (int slot = 0; slot < uses->first_slot; slot++)
    if (uses->of[slot]) {
      rank++;
      is_inner |= slot >= MAX_AXES;
      cells *= (double)uses->program->dimensions[uses->of[slot]->dimension].size;
    }
  return !is_inner ||
         (rank <= MAX_AXES && cells <= most_cells(uses->program) && evaluations >= LEAST_REPEATS * cells);
}

// Whether few cells, or none in some steps, may evaluate this operand.
static bool is_rare_operand(const Expr *expr, int operand) {
  if (expr->op == OP_READ)
    return operand >= expr->count / 2;
  if (expr->op == OP_FOLD)
    return expr->args[FOLD_CONDITION] && operand != FOLD_CONDITION;
  if (expr->op != OP_CHOOSE || operand == 0)
    return (expr->op == OP_AND || expr->op == OP_OR) && operand == 1;
  const Expr *condition = expr->args[0];
  return !expr_index_mask(condition) || condition->op != (operand == 1 ? OP_NOT_EQUAL : OP_EQUAL);
}

int count_outer_folds(const Expr *expr) {
  if (!expr || expr->op == OP_FOLD)
    return expr != NULL;
  int count = 0;
  for (int i = 0; i < expr->count; i++)
    count += count_outer_folds(expr->args[i]);
  return count;
}

const Expr *only_free_fold(const Program *program, const Statement *statement) {
  const Expr *expr = count_outer_folds(statement->value) == 1 ? statement->value : NULL;
  while (expr && expr->op != OP_FOLD) {
    int operand = 0;
    while (!count_outer_folds(expr->args[operand]))
      operand++;
    expr = is_rare_operand(expr, operand) ? NULL : expr->args[operand];
  }
  return expr && is_free(program, expr, &(Uses){0}) ? expr : NULL;
}

typedef struct {
  Program *program;
  Statement **link; // to the group at hand
  LiftRule *rule;
  void *context;
} Lifter;

static void rename_variables(Expr *expr, Variable *const *names) {
  if (expr && expr->op == OP_VARIABLE && names[expr->variables->slot])
    expr->variables = names[expr->variables->slot];
  for (int i = 0; expr && i < expr->count; i++)
    rename_variables(expr->args[i], names);
}

// Gives a statement that assigns the fold to a new array, with an axis for each variable that it uses.
static Statement *take_out(Program *program, const Uses *uses, Expr **place) {
  static const GmDtype dtypes[] = {[TYPE_INT] = GM_INT64, [TYPE_F32] = GM_FLOAT32, [TYPE_F64] = GM_FLOAT64};
  Expr *fold = *place;
  Array array = {"a fold", ARRAY_PER_ITEM, dtypes[fold->type], .is_hidden = true};
  int slots[MAX_AXES];
  for (int slot = 0; slot < uses->first_slot; slot++)
    if (uses->of[slot]) {
      slots[array.rank] = slot;
      array.dimension[array.rank++] = uses->of[slot]->dimension;
    }
  Statement *statement = build_statement(program, build_array(program, array));
  Expr *read = statement ? build_read(program, fold->span, statement->target->array) : NULL;
  Variable *names[MAX_SLOTS] = {0};
  for (int axis = 0; read && axis < array.rank; axis++) {
    names[slots[axis]] = statement->index[axis];
    if (!(read->args[axis] = build_variable(program, fold->span, uses->of[slots[axis]])))
      return NULL;
  }
  if (!read)
    return NULL;
  rename_variables(fold, names);
  read->type = statement->target->type = fold->type;
  statement->value = fold;
  *place = read;
  return statement;
}

static bool visit(Lifter *lifter, Expr **place, FreeFold site);

static bool visit_operands(Lifter *lifter, Expr *expr, FreeFold site) {
  site.is_nested |= expr->op == OP_FOLD;
  for (int loop = 0; expr->op == OP_FOLD && loop < fold_loop_count(expr); loop++)
    site.evaluations *= loop_length(lifter->program, expr, loop);
  for (int i = 0; i < expr->count; i++) {
    FreeFold inner = site;
    inner.is_rare |= is_rare_operand(expr, i);
    if (expr->args[i] && !visit(lifter, &expr->args[i], inner))
      return false;
  }
  return true;
}

static bool visit(Lifter *lifter, Expr **place, FreeFold site) {
  Program *program = lifter->program;
  site.fold = *place;
  Uses uses;
  bool may_move = site.fold->op == OP_FOLD && program->array_count < MOST_ARRAYS &&
                  program->last_expr->site < most_terms(program) / SHARE_OF_TERMS &&
                  is_free(program, site.fold, &uses) && deserves_an_array(&uses, site.evaluations);
  Lift lift = may_move ? lifter->rule(&site, lifter->context) : LIFT_NOT;
  if (lift == LIFT_NOT)
    return visit_operands(lifter, *place, site);
  Statement *statement = take_out(program, &uses, place);
  if (!statement ||
      !visit_operands(lifter, statement->value,
                      (FreeFold){statement, .evaluations = statement_cells(program, statement)}))
    return false;
  if (lift == LIFT_INTO_SETUP) {
    append_statement(&program->setup, statement);
    return true;
  }
  statement->next = *lifter->link;
  *lifter->link = statement;
  lifter->link = &statement->next;
  return true;
}

bool lift_folds(Program *program, Statement **list, LiftRule *rule, void *context) {
  Lifter lifter = {program, list, rule, context};
  for (Statement *statement = *list; statement; statement = statement->next) {
    bool is_last = !statement->next || statement->next->group != statement->group;
    FreeFold site = {statement, .evaluations = statement_cells(program, statement),
                     .is_rare = program->arrays[statement->target->array].is_record,
                     .shares_group = !is_last || *lifter.link != statement};
    if (!visit(&lifter, &statement->value, site))
      return false;
    if (is_last)
      lifter.link = &statement->next;
  }
  return true;
}
