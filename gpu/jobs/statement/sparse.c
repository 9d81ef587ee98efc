#include "gpu/jobs/statement/sparse.h"

#include "gpu/formula/build.h"
#include "gpu/formula/sparse.h"
#include "gpu/jobs/statement/entries.h"

static int add_transposed(Job *job, Program *program, int array) {
  Input *input = job_alloc_host(job, sizeof *input);
  const Array *model = &program->arrays[array];
  if (!input || !transpose_entries(job, model->input, input))
    return NONE;
  return build_array(program, (Array){model->name,
                                      ARRAY_INPUT,
                                      model->dtype,
                                      2,
                                      {model->dimension[1], model->dimension[0]},
                                      .input = input,
                                      .is_hidden = true});
}

static bool turn_sums(Job *job, Program *program) {
  int transposed[MAX_ARRAYS] = {0};
  for (const Expr *fold = program->last_expr; fold; fold = fold->previous) {
    Expr *read = fold_driver(program, fold) ? NULL : driver_on_axis(program, fold, 0);
    if (!read)
      continue;
    int *twin = &transposed[read->array];
    if (!*twin && (*twin = add_transposed(job, program, read->array)) == NONE)
      return false;
    Expr *row = read->args[1];
    read->args[1] = read->args[0];
    read->args[0] = row;
    read->array = *twin;
  }
  return true;
}

static int add_indices(Job *job, Program *program, const char *name, const int32_t *indices, int64_t count,
                       uint64_t kept) {
  Input *input = job_alloc_host(job, sizeof *input);
  if (!input)
    return NONE;
  *input = (Input){name, .dtype = GM_INT32, .batch_axis = NONE,
                   .values = {GM_INT32, 1, {count}, .data = indices, .fd = -1, .kept = kept}};
  return build_array(program, (Array){name, ARRAY_INPUT, GM_INT32, .input = input, .is_hidden = true});
}

static bool is_read(const Program *program, int array) {
  const Expr *expr = program->last_expr;
  while (expr && !(expr->op == OP_READ && expr->array == array))
    expr = expr->previous;
  return expr != NULL;
}

bool open_sparse_inputs(Job *job, Program *program) {
  for (int i = 0; i < program->array_count; i++)
    program->has_sparse_input |= array_is_sparse(&program->arrays[i]);
  if (!program->has_sparse_input)
    return true;
  if (!check_sparse_reads(program) || !turn_sums(job, program))
    return false;
  for (int i = 0; i < program->array_count && job_ok(job); i++) {
    Array *array = &program->arrays[i];
    if (array_is_sparse(array) && !is_read(program, i))
      array->storage = ARRAY_UNSTORED;
    if (!array_is_sparse(array))
      continue;
    const Entries *entries = &array->input->entries;
    array->starts = add_indices(job, program, array->name, entries->starts, array->input->shape[0] + 1,
                                entries->kept_starts);
    array->columns =
        add_indices(job, program, array->name, entries->columns, entries->count, entries->kept_columns);
  }
  return job_ok(job);
}
