// Hands products of matrices to the back end's libraries.
#include "gpu/runtime/runtime.h"
#include "protocol/integers.h"

// A library cannot be interrupted, so it gets this many multiplications at a time.
static const int64_t GPU_PIECE = INT64_C(1) << 39, CPU_PIECE = INT64_C(1) << 31;
enum { PIECE_UNIT = 128 };

int64_t job_room_to_multiply(Job *job, const Product *product) {
  struct JobPrivate *own = job->own;
  double start = clock_seconds();
  int64_t room = job_ok(job) ? own->runtime->backend->room_to_multiply(own->stream, product) : -1;
  own->compile_seconds += clock_seconds() - start;
  return room;
}

static struct Factor moved(struct Factor factor, GmDtype dtype, int64_t down, int64_t across) {
  int64_t cells = factor.is_transposed ? across * factor.stride + down : down * factor.stride + across;
  factor.cells = (const char *)factor.cells + cells * (int64_t)gm_dtype_size(dtype);
  return factor;
}

static Product piece_of(const Product *whole, int64_t row, int64_t rows, int64_t term, int64_t terms) {
  Product piece = *whole;
  piece.rows = gm_min(rows, whole->rows - row);
  piece.terms = gm_min(terms, whole->terms - term);
  piece.left = moved(whole->left, whole->dtype, row, term);
  piece.right = moved(whole->right, whole->dtype, term, 0);
  piece.out = (char *)whole->out + row * whole->columns * (int64_t)gm_dtype_size(whole->dtype);
  piece.adds_to_out = term > 0;
  return piece;
}

static int64_t whole_units(double count) { return ((int64_t)count / PIECE_UNIT + 1) * PIECE_UNIT; }

// A library is slow on fewer rows than a unit, so then the terms are cut too.
bool job_multiply(Job *job, const Product *product) {
  const Backend *backend = job->own->runtime->backend;
  double most =
      (double)gm_clamp(job_forced(job, "piece", backend->host_memory ? CPU_PIECE : GPU_PIECE), 1, GPU_PIECE);
  double cells = most / (double)product->columns;
  int64_t rows =
      product->starts ? product->rows : gm_min(product->rows, whole_units(cells / (double)product->terms));
  int64_t terms = product->starts ? product->terms : whole_units(2 * cells / (double)rows);
  bool is_cut = rows < product->rows || terms < product->terms;
  for (int64_t row = 0; row < product->rows && job_ok(job); row += rows)
    for (int64_t term = 0; term < product->terms && job_may_go_on(job); term += terms) {
      Product piece = piece_of(product, row, rows, term, terms);
      if (backend->multiply(job->own->stream, &piece, &job->error) && is_cut)
        backend->wait(job->own->stream, NULL, &job->error);
    }
  return job_ok(job);
}
