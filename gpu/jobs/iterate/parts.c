#include "gpu/jobs/iterate/parts.h"

#include "gpu/formula/analyse.h"
#include "gpu/formula/evaluate.h"
#include "gpu/formula/lift.h"
#include "gpu/jobs/statement/storage.h"

// A cancel waits for the products that are enqueued, so a batch enqueues about this many terms at a time.
static const double TERMS_AT_ONCE = 0x1p38, TERMS_FOR_AN_ENTRY = 256;

typedef struct {
  Job *job;
  const Iteration *iteration;
  bool repeats; // the list is the step
} Cutter;

static bool is_shown(const Cutter *cutter, int array) {
  const Program *program = cutter->iteration->program;
  const GmValue *outputs = gm_get(cutter->job->params, "outputs");
  bool is = array == program->value;
  for (size_t i = 0; i < gm_count(outputs); i++)
    is |= program_assigned_array(program, gm_text(gm_item(outputs, i))) == array;
  for (const Statement *statement = program->finish; statement; statement = statement->next)
    is |= statement_reads(statement, array);
  return is;
}

// A multiplier measures no change, and goes on after an item's last step.
static bool is_hidden_from_the_rule(const Cutter *cutter, int array) {
  return !cutter->iteration->rule.watched[array] &&
         !(has_stop_rule(cutter->iteration) && is_shown(cutter, array));
}

static bool matches(const Cutter *cutter, const Expr *fold, Match *match) {
  return match_product(cutter->job, cutter->iteration->program, fold, cutter->repeats, match);
}

// Whether the multiplier may write the statement's target itself.
static bool is_direct(const Cutter *cutter, const Statement *statement, Match *match) {
  const Program *program = cutter->iteration->program;
  int target = statement->target->array;
  return matches(cutter, statement->value, match) && statement_is_whole(program, statement) &&
         program->arrays[target].dtype == match->product.dtype &&
         expr_index_mask(statement->value) == (1U << statement_rank(statement)) - 1 &&
         !statement_reads(statement, target) && (!cutter->repeats || is_hidden_from_the_rule(cutter, target));
}

static Lift if_product(const FreeFold *site, void *cutter) {
  Match match;
  bool stays = site->is_rare || !matches(cutter, site->fold, &match) ||
               (!site->shares_group && site->fold == site->statement->value &&
                is_direct(cutter, site->statement, &match));
  return stays ? LIFT_NOT : LIFT_BEFORE_STATEMENT;
}

bool lift_products(Job *job, Iteration *iteration, Statement **list) {
  return lift_folds(iteration->program, list, if_product,
                    &(Cutter){job, iteration, list == &iteration->program->body});
}

static bool stands_alone(const Statement *previous, const Statement *statement) {
  return (!previous || previous->group != statement->group) &&
         (!statement->next || statement->next->group != statement->group);
}

Part *cut_into_parts(Job *job, const Iteration *iteration, const Statement *list) {
  Cutter cutter = {job, iteration, list == iteration->program->body};
  Part *first = job_alloc_host(job, sizeof *first), *part = first;
  Statement **end = part ? &part->statements : NULL;
  for (const Statement *previous = NULL; list && job_ok(job); previous = list, list = list->next) {
    if (stands_alone(previous, list) && is_direct(&cutter, list, &part->match)) {
      part->target = list->target->array;
      part = part->next = job_alloc_host(job, sizeof *part);
      end = part ? &part->statements : NULL;
    } else if ((*end = job_alloc_host(job, sizeof **end))) {
      **end = *list;
      end = &(*end)->next;
      *end = NULL;
    }
  }
  return job_ok(job) ? first : NULL;
}

Load load_of_parts(const Program *program, const Part *parts) {
  Load load = {.width = 1, .barriers = 1};
  for (; parts; parts = parts->next)
    load = heavier_load(load, load_of_statements(program, parts->statements));
  return load;
}

bool prepare_parts(Sweeps *sweeps, const Part *parts) {
  return !parts || (prepare_sweeps(sweeps, parts->statements) && prepare_parts(sweeps, parts->next));
}

bool place_parts(Job *job, const Iteration *iteration, Part *parts) {
  for (Part *part = parts; part->next && job_ok(job); part = part->next)
    place_product(job, iteration->program, &iteration->args.work.frame, part->target, &part->match);
  return job_ok(job);
}

// In bytes, of an array whose items have one shape.
static int64_t offset_of_item(const Program *program, int index, int64_t item) {
  const Array *array = &program->arrays[index];
  if (array->storage != ARRAY_INPUT)
    return array_bytes(program, index, item);
  int axis = array->input->batch_axis;
  return axis == NONE ? 0 : array_bytes(program, index, batch_index(&program->request, item, axis));
}

static Match for_item(const Program *program, const Part *part, int64_t item) {
  Match match = part->match;
  Product *p = &match.product;
  if (!match.entries)
    p->left.cells = (const char *)p->left.cells + offset_of_item(program, match.left, item);
  p->right.cells = (const char *)p->right.cells + offset_of_item(program, match.right, item);
  p->out = (char *)p->out + offset_of_item(program, part->target, item);
  return match;
}

bool multiply_items(Job *job, const Iteration *iteration, const Part *part, const unsigned char *skips) {
  const Product *p = &part->match.product;
  double enqueued = 0, terms = p->starts ? (double)p->entries * TERMS_FOR_AN_ENTRY
                                         : (double)p->rows * (double)p->columns * (double)p->terms;
  for (int64_t item = 0; item < iteration->program->request.items && job_may_go_on(job); item++) {
    if (skips && skips[item])
      continue;
    if (enqueued >= TERMS_AT_ONCE && job_wait(job))
      enqueued = 0;
    Match match = for_item(iteration->program, part, item);
    match.multiplier->multiply(job, &match);
    enqueued += terms;
  }
  return job_ok(job);
}
