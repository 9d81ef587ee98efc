#include "gpu/jobs/iterate/product.h"

#include "gpu/formula/analyse.h"
#include "gpu/formula/sparse.h"

#include <math.h>

// Below these many terms, the launches that a library needs cost more than it saves.
static const double LARGE_ON_GPU = 0x1p27, LARGE_ON_CPU = 0x1p21, LARGE_SPARSE = 0x1p22;
enum { THINNEST = 16, LONG_ROW_SHARE = 1 << 14 };

static int slot_on(const Expr *read, int axis) { return read->args[axis]->variables->slot; }

static const Dimension *dimension_of(const Program *program, const Expr *read, int axis) {
  return &program->dimensions[program->arrays[read->array].dimension[axis]];
}

static int64_t length_of(const Program *program, const Expr *read, int axis) {
  return dimension_of(program, read, axis)->size;
}

// Whether it reads an array of this rank and of a fixed shape whole, with the fold's variable on just one
// axis.
static bool is_factor(const Program *program, const Expr *read, int rank, int slot, GmDtype dtype) {
  if (read->op != OP_READ || read->count != 2 * rank)
    return false;
  int uses = 0;
  for (int axis = 0; axis < rank; axis++) {
    const Dimension *dimension = dimension_of(program, read, axis);
    if (read->args[axis]->op != OP_VARIABLE || !index_is_inside(program, read, axis) || dimension->size < 1 ||
        dimension->size > INT32_MAX || dimension->ragged_array != NONE || dimension->counts_records)
      return false;
    uses += slot_on(read, axis) == slot;
  }
  return uses == 1 &&
         (array_is_sparse(&program->arrays[read->array]) || program->arrays[read->array].dtype == dtype);
}

static bool match_sparse(const Program *program, const Expr *fold, const Expr *driver, Match *match) {
  const Expr *body = fold->args[FOLD_BODY];
  int slot = fold->variables->slot, side = expr_find_read(body->args[0], driver->array) ? 0 : 1;
  const Expr *matrix = body->args[side], *vector = body->args[!side];
  Product *p = &match->product;
  if ((matrix->op == OP_CONVERT ? matrix->args[0] : matrix) != driver ||
      !is_factor(program, driver, 2, slot, p->dtype) || !is_factor(program, vector, 1, slot, p->dtype) ||
      entries_of(program, driver)->count == 0)
    return false;
  const Entries *entries = entries_of(program, driver);
  *match = (Match){{p->dtype, length_of(program, driver, 0), 1, length_of(program, driver, 1),
                    .starts = entries->starts, .entries = entries->count},
                   driver->array,
                   vector->array,
                   entries};
  return true;
}

static bool match_dense(const Program *program, const Expr *fold, Match *match) {
  const Expr *left = fold->args[FOLD_BODY]->args[0], *right = fold->args[FOLD_BODY]->args[1];
  int slot = fold->variables->slot;
  Product *p = &match->product;
  if (!is_factor(program, left, 2, slot, p->dtype) || !is_factor(program, right, 2, slot, p->dtype) ||
      expr_index_mask(left) == expr_index_mask(right))
    return false;
  if (expr_index_mask(left) > expr_index_mask(right)) {
    left = right;
    right = fold->args[FOLD_BODY]->args[0];
  }
  p->left = (struct Factor){NULL, length_of(program, left, 1), slot_on(left, 0) == slot};
  p->right = (struct Factor){NULL, length_of(program, right, 1), slot_on(right, 1) == slot};
  p->rows = length_of(program, left, p->left.is_transposed);
  p->terms = length_of(program, left, !p->left.is_transposed);
  p->columns = length_of(program, right, !p->right.is_transposed);
  match->left = left->array;
  match->right = right->array;
  return true;
}

// ---- The device's libraries

static bool suits_library(Job *job, const Match *match) {
  const Product *p = &match->product;
  double rows = (double)p->rows, columns = (double)p->columns, terms = (double)p->terms;
  // A statement's own tiles give every row as many threads, which suits all but a few very long rows.
  bool is_large =
      match->entries
          ? (double)p->entries >= LARGE_SPARSE && match->entries->longest_row > p->entries / LONG_ROW_SHARE
          : fmin(fmin(rows, columns), terms) >= THINNEST &&
                rows * columns * terms >= (job->executor == EXECUTOR_CUDA ? LARGE_ON_GPU : LARGE_ON_CPU);
  return job_forced(job, "library", is_large) && job_room_to_multiply(job, p) >= 0;
}

static bool prepare_library(Job *job, Match *match) {
  return (match->product.room = job_alloc(job, job_room_to_multiply(job, &match->product)));
}

static bool call_library(Job *job, const Match *match) { return job_multiply(job, &match->product); }

static const Multiplier CBLAS = {"CBLAS", suits_library, prepare_library, call_library},
                        CUBLAS = {"cuBLAS", suits_library, prepare_library, call_library},
                        CUSPARSE = {"cuSPARSE", suits_library, prepare_library, call_library};

// ---- Any multiplier

static bool needs_converting(const Program *program, const Match *match) {
  return match->entries &&
         (match->entries->is_pattern || program->arrays[match->left].dtype != match->product.dtype);
}

bool match_product(Job *job, const Program *program, const Expr *fold, bool repeats, Match *match) {
  if (fold->op != OP_FOLD || fold->fold != FOLD_SUM || fold->type == TYPE_INT || fold_loop_count(fold) > 1 ||
      fold->args[FOLD_CONDITION] || fold->args[FOLD_BODY]->op != OP_MULTIPLY)
    return false;
  *match = (Match){{fold->type == TYPE_F32 ? GM_FLOAT32 : GM_FLOAT64}};
  const Expr *driver = fold_driver(program, fold);
  if (!(driver ? match_sparse(program, fold, driver, match) : match_dense(program, fold, match)) ||
      (!repeats && needs_converting(program, match)))
    return false;
  bool on_gpu = job->executor == EXECUTOR_CUDA;
  match->multiplier = driver ? &band_multiplier : &tensor_multiplier;
  if (on_gpu && (repeats || !driver) && match->multiplier->suits(job, match))
    return true;
  match->multiplier = !on_gpu ? &CBLAS : driver ? &CUSPARSE : &CUBLAS;
  return match->multiplier->suits(job, match);
}

// A value for each entry, in the product's type.
static const void *converted_values(Job *job, const Input *input, GmDtype dtype) {
  GmDense values = {dtype, 1, {input->entries.count}, .fd = -1};
  void *cells = job_alloc_host(job, gm_dense_bytes(&values));
  for (int64_t k = 0; k < input->entries.count && (k % (1 << 20) || job_may_go_on(job)); k++)
    gm_store_real(dtype, cells, k,
                  input->entries.is_pattern ? 1 : gm_load_real(input->dtype, input->values.data, k));
  values.data = cells;
  return job_input(job, &values);
}

bool place_product(Job *job, const Program *program, const Frame *frame, int target, Match *match) {
  Product *p = &match->product;
  const Array *left = &program->arrays[match->left];
  p->left.cells = frame->data[match->left];
  p->right.cells = frame->data[match->right];
  p->out = frame->data[target];
  if (p->starts) {
    p->starts = frame->data[left->starts];
    p->indices = frame->data[left->columns];
    if (match->entries->is_pattern && match->multiplier == &band_multiplier)
      p->left.cells = NULL;
    else if (needs_converting(program, match))
      p->left.cells = converted_values(job, left->input, p->dtype);
  }
  return job_ok(job) && match->multiplier->prepare(job, match);
}
