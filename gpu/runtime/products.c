// Hands products of matrices to the back end's libraries.
#include "gpu/runtime/runtime.h"

// A library cannot be interrupted, so it gets this many multiplications at a time.
static const double GPU_PIECE = 0x1p39, CPU_PIECE = 0x1p31;

int64_t job_room_to_multiply(Job *job, const Product *product) {
  struct JobPrivate *own = job->own;
  double start = clock_seconds();
  int64_t room = job_ok(job) ? own->runtime->backend->room_to_multiply(own->stream, product) : -1;
  own->compile_seconds += clock_seconds() - start;
  return room;
}

bool job_multiply(Job *job, const Product *product) {
  const Backend *backend = job->own->runtime->backend;
  double fitting =
      (backend->host_memory ? CPU_PIECE : GPU_PIECE) / ((double)product->columns * (double)product->terms);
  int64_t rows = product->starts ? product->rows : ((int64_t)fitting / 128 + 1) * 128;
  int64_t element = (int64_t)gm_dtype_size(product->dtype);
  for (int64_t row = 0; row < product->rows && job_may_go_on(job); row += rows) {
    Product piece = *product;
    piece.rows = rows < product->rows - row ? rows : product->rows - row;
    piece.left.cells =
        (const char *)piece.left.cells + row * (piece.left.is_transposed ? 1 : piece.left.stride) * element;
    piece.out = (char *)piece.out + row * piece.columns * element;
    if (backend->multiply(job->own->stream, &piece, &job->error) && rows < product->rows)
      backend->wait(job->own->stream, NULL, &job->error);
  }
  return job_ok(job);
}
