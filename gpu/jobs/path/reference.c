// Paths by the reference evaluator, over whole tables.
#include "gpu/jobs/wavefront/reference.h"

#include "gpu/formula/arithmetic.h"
#include "gpu/jobs/path/tracer.h"
#include "gpu/jobs/path/winners.h"

#include <math.h>

typedef struct {
  int table;
  int64_t at[2];
} Link;

static const Link NO_LINK = {NONE};

typedef struct {
  Evaluator evaluator;
  Evaluator *tables;
  // The cell at hand, as far as its statements have run
  int64_t at[2];
  bool is_assigned[MAX_ARRAYS];
  Number value[MAX_ARRAYS];
  Link from[MAX_ARRAYS];
} Walk;

static bool is_own_cell(const Walk *walk, int table, const int64_t at[2]) {
  return walk->is_assigned[table] && at[0] == walk->at[0] && at[1] == walk->at[1];
}

static CellState read_table(Evaluator *e, int table, const int64_t at[2], Number *value) {
  const Walk *walk = e->context;
  if (!is_own_cell(walk, table, at))
    return walk->tables->read_table(walk->tables, table, at, value);
  *value = walk->value[table];
  return CELL_READY;
}

// ---- Winners

static Link winner(Walk *walk, const Expr *expr);

static Link winner_of_read(Walk *walk, const Expr *read) {
  Evaluator *e = &walk->evaluator;
  Link link = {read->array};
  for (int axis = 0; axis < 2; axis++)
    link.at[axis] = evaluate(e, read->args[axis]).integer;
  return is_own_cell(walk, link.table, link.at) && is_reassigned(e->program, link.table)
             ? walk->from[link.table]
             : link;
}

static Link winner_of_fold(Walk *walk, const Expr *fold) {
  Evaluator *e = &walk->evaluator;
  for (int loop = 0; loop < fold_loop_count(fold); loop++) {
    LoopWinner storage;
    int64_t past_start = evaluate(e, loop_winner(fold, loop, &storage)).integer;
    if (past_start < 0)
      return NO_LINK;
    e->slot[fold->variables[loop].slot] = evaluate(e, fold_start(fold, loop)).integer + past_start;
  }
  return winner(walk, fold->args[FOLD_BODY]);
}

static bool second_wins(Evaluator *e, const Expr *pair) {
  Number a = evaluate(e, pair->args[0]), b = evaluate(e, pair->args[1]);
  Op beats = pair->op == OP_MIN ? OP_LESS : OP_GREATER;
  return pair->type == TYPE_INT ? compare_integers(beats, b.integer, a.integer)
                                : !isnan(a.real) && (isnan(b.real) || compare_reals(beats, b.real, a.real));
}

static Link winner(Walk *walk, const Expr *expr) {
  Evaluator *e = &walk->evaluator;
  if (!leads_to_table(e->program, expr))
    return NO_LINK;
  switch (expr->op) {
  case OP_READ:
    return winner_of_read(walk, expr);
  case OP_FOLD:
    return winner_of_fold(walk, expr);
  case OP_CHOOSE:
    return winner(walk, expr->args[evaluate_condition(e, expr->args[0]) ? 1 : 2]);
  case OP_MIN:
  case OP_MAX:
    return winner(walk, expr->args[second_wins(e, expr)]);
  default:
    return winner(walk, leading_operand(e->program, expr));
  }
}

// ---- Walking

static Link returned_cell(Walk *walk, const long long *coords) {
  Evaluator *e = &walk->evaluator;
  const Expr *result = e->program->finish->value, *read = read_at_coords(e->program);
  if (!read)
    return winner(walk, result);
  int64_t key = coords[e->item], at[2] = {key / COORDS_ROW - 1, key % COORDS_ROW - 1};
  for (int loop = 0; loop < fold_loop_count(result); loop++) {
    int axis = axis_of_variable(read, &result->variables[loop]);
    e->slot[result->variables[loop].slot] = at[axis] - index_form(read->args[axis]).offset;
  }
  return key < 0 ? NO_LINK : winner(walk, result->args[FOLD_BODY]);
}

static Link step_back(Walk *walk, Link link) {
  Evaluator *e = &walk->evaluator;
  for (int axis = 0; axis < 2; axis++)
    e->slot[axis] = walk->at[axis] = link.at[axis];
  for (const Statement *statement = e->program->body; statement; statement = statement->next)
    walk->is_assigned[statement->target->array] = false;
  for (const Statement *general = e->program->body; general; general = general->next) {
    int table = general->target->array;
    const Statement *fixed = reference_fixed_statement(walk->tables, table, link.at);
    if (!statement_is_general(general) || (fixed && walk->is_assigned[table]))
      continue;
    const Expr *value = (fixed ? fixed : general)->value;
    walk->from[table] = winner(walk, value);
    walk->value[table] = evaluate(e, value);
    walk->is_assigned[table] = true;
  }
  return walk->from[link.table];
}

static bool is_table_cell(const Walk *walk, Link link) {
  const Evaluator *e = &walk->evaluator;
  for (int axis = 0; axis < 2; axis++)
    if (link.at[axis] < 0 || link.at[axis] >= e->extent[e->program->table_dimension[axis]])
      return false;
  return link.table != NONE &&
         walk->tables->read_table(walk->tables, link.table, link.at, &(Number){0}) == CELL_READY;
}

static PathStep step_of(Link link) {
  return (PathStep){link.table, (int)gm_max(-INT32_MAX, gm_min(link.at[0], INT32_MAX)),
                    (int)gm_max(-INT32_MAX, gm_min(link.at[1], INT32_MAX))};
}

// Walks twice: to count the steps, and to write them.
static bool trace_item(Job *job, Tracer *tracer, Path *path) {
  Walk walk = {*tracer->tables, tracer->tables};
  walk.evaluator.read_table = read_table;
  walk.evaluator.context = &walk;
  Link last = returned_cell(&walk, tracer->args.coords), link = last;
  for (; is_table_cell(&walk, link); link = step_back(&walk, link), path->count++)
    if (evaluator_is_stopped(&walk.evaluator))
      return false;
  path->origin = step_of(link);
  PathStep *steps = alloc_steps(job, tracer, path->count);
  link = last;
  for (int64_t at = path->count - 1; steps && at >= 0; at--, link = step_back(&walk, link)) {
    if (evaluator_is_stopped(&walk.evaluator))
      return false;
    steps[at] = step_of(link);
  }
  return (path->steps = steps) != NULL;
}

void trace_by_reference(Job *job, Tracer *tracer) {
  for (int64_t position = 0; position < tracer->count; position++)
    if (!fill_reference_tables(tracer->tables, &tracer->args.work.frame,
                               item_at_position(tracer, position)) ||
        !trace_item(job, tracer, &tracer->paths[position]))
      return;
}
