// A wavefront as two nested loops over whole tables, each with a margin for rows and columns -1 and end+1.
#include "gpu/jobs/wavefront/reference.h"

#include "gpu/formula/analyse.h"
#include "gpu/jobs/statement/reference.h"
#include "gpu/jobs/wavefront/wavefront.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  Number value;
  bool is_computed;
} Entry;

typedef struct {
  Evaluator evaluator;
  int64_t extent[2];
  Entry *tables[MAX_ARRAYS];
  PendingWrite *pending; // for the statements before and after the tables
} Reference;

static bool is_in_window(const Reference *r, const int64_t at[2]) {
  const FormulaRequest *request = &r->evaluator.program->request;
  return !request->has_window || llabs(at[0] - at[1]) <= request->window;
}

static bool is_inside(const Reference *r, const int64_t at[2]) {
  return at[0] >= 0 && at[0] < r->extent[0] && at[1] >= 0 && at[1] < r->extent[1] && is_in_window(r, at);
}

static bool covers(const Reference *r, const Statement *statement, const int64_t at[2]) {
  for (int axis = 0; axis < 2; axis++) {
    IndexForm form = index_form(statement->target->args[axis]);
    int64_t fixed = form.offset + (form.base == BASE_END ? r->extent[axis] - 1 : 0);
    if (at[axis] < -1 || at[axis] > r->extent[axis] ||
        (statement->index[axis] ? at[axis] < 0 || at[axis] == r->extent[axis] : at[axis] != fixed))
      return false;
  }
  return is_in_window(r, at);
}

// The fixed statement that defines this cell, or NULL.
static const Statement *fixed_at(const Reference *r, int table, const int64_t at[2]) {
  const Statement *winner = NULL;
  for (const Statement *s = r->evaluator.program->body; s; s = s->next) {
    bool is_cell = !s->index[0] && !s->index[1],
         winner_is_cell = winner && !winner->index[0] && !winner->index[1];
    if (s->target->array == table && !statement_is_general(s) && covers(r, s, at) &&
        (is_cell || !winner_is_cell))
      winner = s;
  }
  return winner;
}

static Entry *entry_at(const Reference *r, int table, const int64_t at[2]) {
  return &r->tables[table][(at[0] + 1) * (r->extent[1] + 2) + at[1] + 1];
}

static CellState read_table(Evaluator *e, int table, const int64_t at[2], Number *value) {
  const Reference *r = e->context;
  if (!is_inside(r, at) && !fixed_at(r, table, at))
    return CELL_UNDEFINED;
  *value = entry_at(r, table, at)->value;
  return entry_at(r, table, at)->is_computed ? CELL_READY : CELL_NOT_READY;
}

static void run_cell(Reference *r, const int64_t at[2]) {
  Evaluator *e = &r->evaluator;
  e->slot[0] = at[0];
  e->slot[1] = at[1];
  for (const Statement *general = e->program->body; general; general = general->next) {
    int table = general->target->array;
    if (!statement_is_general(general))
      continue;
    const Statement *fixed = fixed_at(r, table, at);
    Entry *entry = entry_at(r, table, at);
    if (fixed ? !entry->is_computed : is_inside(r, at))
      *entry = (Entry){evaluate(e, (fixed ? fixed : general)->value), true};
  }
  evaluator_report(e);
}

static bool fill_tables(Reference *r) {
  Order order = r->evaluator.program->order;
  int outer = order.outer, inner = !outer;
  for (int64_t a = -1; a <= r->extent[outer]; a++)
    for (int64_t b = -1; b <= r->extent[inner]; b++) {
      int64_t at[2];
      at[outer] = order.direction[outer] > 0 ? a : r->extent[outer] - 1 - a;
      at[inner] = order.direction[inner] > 0 ? b : r->extent[inner] - 1 - b;
      run_cell(r, at);
      if (evaluator_is_stopped(&r->evaluator))
        return false;
    }
  return true;
}

static void open_item(Reference *r, const Frame *frame, int64_t item) {
  Evaluator *e = &r->evaluator;
  const Program *program = e->program;
  unsigned work = e->work;
  evaluator_open(e, program, frame, item);
  e->work = work;
  e->read_table = read_table;
  e->context = r;
  for (int axis = 0; axis < 2; axis++)
    r->extent[axis] = e->extent[program->table_dimension[axis]];
  for (int i = 0; i < program->array_count; i++)
    if (r->tables[i])
      memset(r->tables[i], 0, (size_t)((r->extent[0] + 2) * (r->extent[1] + 2)) * sizeof(Entry));
}

double reference_tables_bytes(const Program *program) {
  double cells = (double)(table_axis(program, 0)->size + 2) * (double)(table_axis(program, 1)->size + 2);
  return sizeof(Reference) + cells * sizeof(Entry) * table_number(program, program->array_count);
}

Evaluator *open_reference_tables(Job *job, const Program *program) {
  Reference *r = job_alloc_host(job, sizeof *r);
  if (!r)
    return NULL;
  r->evaluator = (Evaluator){.program = program, .context = r};
  int64_t cells = (table_axis(program, 0)->size + 2) * (table_axis(program, 1)->size + 2);
  for (int i = 0; i < program->array_count; i++)
    if (program->arrays[i].is_table)
      r->tables[i] = job_alloc(job, cells < INT64_C(1) << 56 ? cells * (int64_t)sizeof(Entry) : -1);
  return job_ok(job) ? &r->evaluator : NULL;
}

bool fill_reference_tables(Evaluator *tables, const Frame *frame, int64_t item) {
  open_item(tables->context, frame, item);
  return fill_tables(tables->context);
}

const Statement *reference_fixed_statement(const Evaluator *tables, int table, const int64_t at[2]) {
  return fixed_at(tables->context, table, at);
}

bool open_reference_wavefront(Job *job, Wavefront *wavefront) {
  Evaluator *e =
      wavefront->program->request.items > 0 ? open_reference_tables(job, wavefront->program) : NULL;
  Reference *r = wavefront->own = e ? e->context : NULL;
  if (r)
    r->pending = alloc_pending_writes(job, wavefront->program);
  return job_ok(job);
}

void reference_wavefront(Wavefront *wavefront) {
  const Program *program = wavefront->program;
  Reference *r = wavefront->own;
  for (int64_t item = 0; item < program->request.items; item++) {
    open_item(r, &wavefront->args.work.frame, item);
    if (!reference_run(&r->evaluator, program->setup, r->pending) || !fill_tables(r) ||
        !reference_run(&r->evaluator, program->finish, r->pending))
      return;
  }
}
