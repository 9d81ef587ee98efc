// Rewrites an iteration so that no work is done twice: what no step changes moves into the setup, and a fold
// that many cells would repeat gets a statement of its own.
#include "gpu/jobs/iterate/iterate.h"

#include "gpu/formula/analyse.h"
#include "gpu/formula/build.h"
#include "gpu/formula/lift.h"

// In instructions: below these, a read of memory or a barrier would cost more than is saved.
static const double WORTH_A_READ = 16, WORTH_A_BARRIER = 1 << 19, WORTH_TILES = 1 << 24;

typedef struct {
  const Program *program;
  bool is_eager;
} Hoisting;

static int count_assignments(const Program *program, int array) {
  int count = 0;
  for (const Statement *statement = program->body; statement; statement = statement->next)
    count += statement->target->array == array;
  return count;
}

static bool varies(const Expr *expr, void *program) {
  return expr->op == OP_STEP || expr->op == OP_RAND || expr->op == OP_RANDN ||
         (expr->op == OP_READ && count_assignments(program, expr->array) > 0);
}

static bool is_constant(const Program *program, const Expr *expr) {
  return !expr_find(expr, varies, (void *)program);
}

static bool can_run_first(const Iteration *iteration, const Statement *statement) {
  const Program *program = iteration->program;
  int target = statement->target->array;
  for (const Statement *earlier = program->body; earlier != statement; earlier = earlier->next)
    if (earlier->group == statement->group || statement_reads(earlier, target))
      return false;
  return (statement->next ? statement->next->group != statement->group : statement != program->body) &&
         !iteration->rule.watched[target] && target != program->until &&
         statement_is_whole(program, statement) && count_assignments(program, target) == 1 &&
         is_constant(program, statement->value) && !expr_can_fault(program, statement->value);
}

static void hoist_statements(Iteration *iteration) {
  Program *program = iteration->program;
  for (Statement **link = &program->body; *link;) {
    Statement *statement = *link;
    if (!can_run_first(iteration, statement)) {
      link = &statement->next;
      continue;
    }
    *link = statement->next;
    statement->next = NULL;
    append_statement(&program->setup, statement);
  }
}

static Lift if_constant(const FreeFold *site, void *context) {
  const Hoisting *hoisting = context;
  bool pays = hoisting->is_eager || expr_cost(hoisting->program, site->fold) > WORTH_A_READ;
  return pays && is_constant(hoisting->program, site->fold) ? LIFT_INTO_SETUP : LIFT_NOT;
}

static Lift if_repeated(const FreeFold *site, void *context) {
  const Hoisting *hoisting = context;
  const Statement *statement = site->statement;
  bool is_repeated = site->is_nested;
  for (int slot = 0; slot < MAX_AXES; slot++)
    is_repeated |= statement->index[slot] && !(expr_index_mask(site->fold) >> slot & 1);
  if (site->is_rare ||
      !(is_repeated || (statement_rank(statement) > 0 && count_outer_folds(statement->value) > 1)))
    return LIFT_NOT;
  // Tiles take one fold for each statement.
  double cost = expr_cost(hoisting->program, site->is_nested ? statement->value : site->fold);
  bool pays = cost > 4 * WORTH_A_READ && cost * statement_cells(hoisting->program, statement) >
                                             (is_repeated ? WORTH_A_BARRIER : WORTH_TILES);
  return hoisting->is_eager || pays ? LIFT_BEFORE_STATEMENT : LIFT_NOT;
}

bool hoist_work(const Job *job, Iteration *iteration) {
  Program *program = iteration->program;
  int64_t forced = job_forced(job, "hoist", NONE);
  Hoisting hoisting = {program, forced == 1};
  if (forced == 0)
    return true;
  if (iteration->most_steps > 1) {
    hoist_statements(iteration);
    if (!lift_folds(program, &program->body, if_constant, &hoisting))
      return false;
  }
  return lift_folds(program, &program->setup, if_repeated, &hoisting) &&
         lift_folds(program, &program->body, if_repeated, &hoisting) &&
         lift_folds(program, &program->finish, if_repeated, &hoisting);
}
