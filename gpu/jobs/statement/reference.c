#include "gpu/jobs/statement/reference.h"

#include "gpu/formula/analyse.h"

PendingWrite *alloc_pending_writes(Job *job, const Program *program) {
  const Statement *lists[] = {program->setup, program->body, program->finish};
  double most = 0, cells = 0;
  for (int i = 0; i < 3; i++)
    for (const Statement *statement = lists[i]; statement; statement = statement->next) {
      if (!program->arrays[statement->target->array].is_table)
        cells += statement_cells(program, statement);
      most = cells > most ? cells : most;
      if (!statement->next || statement->next->group != statement->group)
        cells = 0;
    }
  return job_alloc(job, most < 0x1p50 ? (int64_t)most * (int64_t)sizeof(PendingWrite) : -1);
}

static void pick_target(Evaluator *e, const Statement *statement, int64_t *at) {
  const Array *array = &e->program->arrays[statement->target->array];
  e->keeps_rim = false;
  for (int axis = 0; axis < array->rank; axis++) {
    if (statement->index[axis])
      continue;
    at[axis] = array->is_record && axis == 0 ? e->record : evaluate(e, statement->target->args[axis]).integer;
    if (!e->fault && (at[axis] < 0 || at[axis] >= e->extent[array->dimension[axis]]))
      e->fault = statement->target->site;
  }
  evaluator_report(e);
}

static PendingWrite *run_cells(Evaluator *e, const Statement *statement, int axis, int64_t *at,
                               PendingWrite *next) {
  int target = statement->target->array;
  if (axis == e->program->arrays[target].rank) {
    e->keep = false;
    *next = (PendingWrite){target, array_offset(e->program, target, at), evaluate(e, statement->value)};
    if (e->keep)
      e->fault = 0;
    evaluator_report(e);
    return e->keep ? next : next + 1;
  }
  if (!statement->index[axis])
    return run_cells(e, statement, axis + 1, at, next);
  for (at[axis] = 0; at[axis] < e->extent[statement->index[axis]->dimension] && !evaluator_is_stopped(e);
       at[axis]++) {
    e->slot[axis] = at[axis];
    next = run_cells(e, statement, axis + 1, at, next);
  }
  return next;
}

bool reference_run(Evaluator *e, const Statement *list, PendingWrite *pending) {
  PendingWrite *next = pending;
  for (; list && !evaluator_is_stopped(e); list = list->next) {
    int64_t at[MAX_AXES] = {0};
    if (!e->program->arrays[list->target->array].is_record || e->record != NONE) {
      pick_target(e, list, at);
      e->keeps_rim = list->keeps_rim;
      if (!e->stopped)
        next = run_cells(e, list, 0, at, next);
    }
    if (list->next && list->next->group == list->group)
      continue;
    for (const PendingWrite *write = pending; write < next; write++)
      store_number(e->program->arrays[write->array].dtype, e->data[write->array], write->offset,
                   write->value);
    next = pending;
  }
  return !e->stopped;
}
