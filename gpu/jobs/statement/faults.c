#include "gpu/jobs/statement/faults.h"

#include "gpu/formula/analyse.h"
#include "gpu/formula/evaluate.h"

typedef struct {
  const Statement *statement;
  const Expr *expr;
  bool is_in_body;
} Site;

static bool has_site(const Expr *expr, void *site) { return expr->site == *(int *)site; }

static Site find_site(const Program *program, int site) {
  const Statement *lists[] = {program->setup, program->body, program->finish};
  for (int i = 0; i < 3; i++)
    for (const Statement *statement = lists[i]; statement; statement = statement->next) {
      const Expr *expr = expr_find(statement->target, has_site, &site);
      if (expr || (expr = expr_find(statement->value, has_site, &site)))
        return (Site){statement, expr, lists[i] == program->body};
    }
  return (Site){0};
}

static void add_item(Text *where, const Program *program, int64_t item) {
  for (int axis = 0; axis < program->request.batch_rank; axis++)
    text_add(where, "%s%lld", axis ? ", " : " in batch item ",
             (long long)program->request.first[axis] + batch_index(&program->request, item, axis));
}

static void add_cell(Text *where, const Program *program, Site site, const Status *status) {
  const char *lead = " at";
  for (int axis = 0; axis < MAX_AXES; axis++)
    if (site.statement->index[axis] && !expr_find(site.statement->target, has_site, &(int){status->site})) {
      text_add(where, "%s %s = %lld", lead, site.statement->index[axis]->name, status->cell[axis]);
      lead = ",";
    }
  if (site.is_in_body && program->request.kind == FORMULA_ITERATE)
    text_add(where, "%s t = %lld", lead, status->step);
  add_item(where, program, status->item);
}

static const char *advice_on_access(const Program *program, Site site) {
  for (int axis = 0; axis < site.expr->count / 2 && !program->arrays[site.expr->array].is_table; axis++) {
    IndexForm form = index_form(site.expr->args[axis]);
    if (form.base == BASE_ZERO && form.offset < 0)
      return "; a negative index does not count from the end: write end, or end-1";
  }
  return site.expr == site.statement->target ? "" : "; guard the read with ?:, or give the array an edge";
}

static void describe_stray_access(Job *job, const Program *program, Site site, const Status *status,
                                  const char *where) {
  const Array *array = &program->arrays[site.expr->array];
  Span span = site.expr->span;
  Text shape = {0};
  for (int axis = 0; axis < array->rank; axis++)
    if (program->dimensions[array->dimension[axis]].counts_records)
      text_append(&shape, "steps");
    else
      text_add(&shape, "%s%lld", axis ? " x " : "",
               (long long)item_extent(program, array->dimension[axis], status->item, NULL));
  fail_at(&job->error, GM_OUT_OF_BOUNDS, span, "%.*s is outside '%s' (%s)%s%s%s",
          span.text ? span.end - span.start : 8, span.text ? span.text + span.start : "the cell", array->name,
          shape.bytes ? shape.bytes : "", array->is_table && program->window != NONE ? " or its window" : "",
          where, advice_on_access(program, site));
  text_free(&shape);
}

static void describe_site(Job *job, const Program *program, Site site, const Status *status,
                          const char *where) {
  Span span = site.expr->span;
  if (status->kind == FAULT_NOT_READY)
    fail_at(
        &job->error, GM_BAD_FORMULA, span,
        "this reads a cell that is not computed yet%s; a computed subscript does not set the order of the "
        "loops, so add a term such as (0 ? D[i+1,j] : 0) to make i descend",
        where);
  else if (site.expr->op == OP_READ)
    describe_stray_access(job, program, site, status, where);
  else if (site.expr->op == OP_WHOLE)
    fail_at(&job->error, GM_OUT_OF_BOUNDS, span, "this index is not a whole number%s; use //, floor or round",
            where);
  else if (site.expr->op == OP_FOLD)
    fail_at(&job->error, GM_EMPTY, span, "this %s of integers has no terms%s", fold_name(site.expr->fold),
            where);
  else if (site.expr->op == OP_POWER)
    fail_at(&job->error, GM_BAD_FORMULA, span,
            "an integer is raised to a negative power%s; use a float dtype", where);
  else
    fail_at(&job->error, GM_DIVISION_BY_ZERO, span, "integer division by zero%s", where);
}

void describe_formula_fault(Job *job, const Program *program, const Status *status) {
  Text where = {0};
  Site site = find_site(program, status->site);
  if (status->kind == FAULT_DIVERGED) {
    add_item(&where, program, status->item);
    gm_fail(&job->error, GM_DIVERGED,
            "a watched cell turned NaN or infinite in step %lld%s; the rule does not converge from here",
            status->step, where.bytes ? where.bytes : "");
    job->error.step = status->step;
  } else if (site.expr) {
    add_cell(&where, program, site, status);
    describe_site(job, program, site, status, where.bytes ? where.bytes : "");
  }
  text_free(&where);
}
