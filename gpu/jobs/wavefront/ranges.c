// Proves that a wavefront's cells are neither negative nor NaN, which makes min and max cheaper. The proof is
// by induction over the cells, from what one pass over the inputs finds.
#include "gpu/jobs/wavefront/tiles.h"

#include "gpu/formula/analyse.h"

#include <math.h>

enum { NOT_NAN = 1, FINITE = 2, NOT_NEGATIVE = 4, PLAIN = NOT_NAN | NOT_NEGATIVE }; // -0 counts as negative
enum { SURVEY_THREADS = 256 };
static const double WORTHWHILE_CELLS = 3e7;

typedef struct {
  const Program *program;
  int findings[MAX_ARRAYS];
  bool marks;
} Prover;

static int facts_of_number(Type type, double value) {
  double held = type == TYPE_F32 ? (double)(float)value : value;
  return isnan(held) ? 0 : NOT_NAN | (isfinite(held) ? FINITE : 0) | (signbit(held) ? 0 : NOT_NEGATIVE);
}

static bool is_surveyed(const Program *program, int array) {
  return program->arrays[array].storage == ARRAY_INPUT && program->arrays[array].dtype == program->dtype;
}

static int facts(Prover *prover, Expr *expr);

static int facts_of_read(Prover *prover, Expr *read) {
  const Array *array = &prover->program->arrays[read->array];
  int findings = prover->findings[read->array], known = PLAIN;
  if (!array->is_table) {
    known = !is_surveyed(prover->program, read->array) || findings & HAS_NON_FINITE
                ? 0
                : NOT_NAN | FINITE | (findings & HAS_NEGATIVE ? 0 : NOT_NEGATIVE);
  }
  for (int i = array->rank; i < read->count; i++)
    known &= read->args[i] ? facts(prover, read->args[i]) : known;
  return known;
}

static bool is_positive_constant(const Expr *expr) {
  return expr->op == OP_CONSTANT && expr->constant.real > 0 && isfinite(expr->constant.real);
}

static int facts_of_operation(Prover *prover, Expr *expr) {
  int a = facts(prover, expr->args[expr->op == OP_CHOOSE]),
      b = expr->count > 1 ? facts(prover, expr->args[expr->count - 1]) : a;
  int both = a & b, if_finite = both & FINITE ? NOT_NAN : 0;
  bool are_plain = (both & PLAIN) == PLAIN;
  switch (expr->op) {
  case OP_MIN:
  case OP_MAX:
    expr->is_plain = prover->marks && are_plain;
    return both;
  case OP_CHOOSE:
    return both;
  case OP_ADD:
    return are_plain ? PLAIN : if_finite;
  case OP_SUBTRACT:
    return if_finite;
  case OP_MULTIPLY:
    return are_plain &&
                   (if_finite || is_positive_constant(expr->args[0]) || is_positive_constant(expr->args[1]))
               ? PLAIN
               : if_finite;
  case OP_SQUARE:
    return a & NOT_NAN ? PLAIN : 0;
  case OP_ABS:
    return a & NOT_NAN ? a | NOT_NEGATIVE : 0;
  case OP_NEGATE:
    return a & ~NOT_NEGATIVE;
  case OP_SQRT:
    return are_plain ? a : 0;
  default:
    return 0;
  }
}

static int facts(Prover *prover, Expr *expr) {
  if (expr->type == TYPE_INT)
    return NOT_NAN | FINITE | (op_compares(expr->op) ? NOT_NEGATIVE : 0);
  switch (expr->op) {
  case OP_CONSTANT:
    return facts_of_number(expr->type, expr->constant.real);
  case OP_NUMBER:
    return facts_of_number(expr->type, prover->program->numbers[expr->number]->number.real);
  case OP_CONVERT:
    return expr->args[0]->type == TYPE_INT ? facts(prover, expr->args[0]) : 0;
  case OP_READ:
    return facts_of_read(prover, expr);
  case OP_FOLD:
    return expr->fold == FOLD_SUM && (facts(prover, expr->args[FOLD_BODY]) & PLAIN) == PLAIN ? PLAIN : 0;
  case OP_RAND:
  case OP_RANDN:
    return 0;
  default:
    return facts_of_operation(prover, expr);
  }
}

static bool tables_are_plain(Prover *prover) {
  for (const Statement *statement = prover->program->body; statement; statement = statement->next)
    if ((facts(prover, statement->value) & PLAIN) != PLAIN)
      return false;
  return true;
}

static bool is_worthwhile(const Program *program) {
  double cells = (double)program->request.items * (double)table_axis(program, 0)->size *
                 (double)table_axis(program, 1)->size,
         elements = 0;
  bool compares = false;
  for (const Statement *statement = program->body; statement; statement = statement->next)
    compares |= expr_find_op(statement->value, OP_MIN) || expr_find_op(statement->value, OP_MAX);
  for (int i = 0; i < program->array_count; i++)
    elements += is_surveyed(program, i) ? (double)gm_dense_count(&program->arrays[i].input->values) : 0;
  return compares && cells > WORTHWHILE_CELLS && cells > 32 * elements;
}

static bool survey_inputs(Job *job, const Program *program, const Frame *frame, int *findings) {
  Text source = {0};
  job_start_source(job, &source);
  text_skeleton(&source, "../formula/frame.h");
  text_skeleton(&source, "statement/work.h");
  text_skeleton(&source, "wavefront/arguments.h");
  text_add(&source, "typedef %s Bits;\n", program->dtype == GM_FLOAT32 ? "u32" : "u64");
  text_skeleton(&source, "wavefront/skeletons/survey.cuh");
  Kernel *kernel = job_kernel(job, job_compile(job, &source), "survey");
  int64_t bytes = program->array_count * (int64_t)sizeof *findings,
          most_blocks = 4LL * job->device->processors;
  int *found = job_alloc(job, bytes);
  job_fill(job, found, 0, bytes);
  for (int i = 0; i < program->array_count && job_ok(job); i++) {
    if (!is_surveyed(program, i))
      continue;
    Survey survey = {frame->data[i], gm_dense_count(&program->arrays[i].input->values), found + i};
    int64_t blocks = survey.count / SURVEY_THREADS + 1;
    job_launch(job, kernel, (Launch){blocks < most_blocks ? blocks : most_blocks, SURVEY_THREADS}, &survey,
               sizeof survey);
  }
  return job_download(job, findings, found, bytes);
}

bool prove_plain_tables(Job *job, Wavefront *wavefront) {
  const Program *program = wavefront->program;
  Prover prover = {program};
  // The first try assumes the best of the inputs: if even that fails, there is no need to look at them.
  if (!gm_dtype_is_float(program->dtype) || !job_forced(job, "prove", is_worthwhile(program)) ||
      !tables_are_plain(&prover) ||
      !survey_inputs(job, program, &wavefront->args.work.frame, prover.findings) ||
      !tables_are_plain(&prover))
    return false;
  prover.marks = true;
  return tables_are_plain(&prover);
}
