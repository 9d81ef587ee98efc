// `top` for a batch that ran in pieces: the best of a row are among the best of each piece that has part of
// it.
#include "gpu/runtime/pieces.h"

#include <stdlib.h>

typedef struct {
  GmDense value, index;
} Picked;

typedef struct {
  uint64_t key;
  int64_t column;
  Source source;
} Candidate;

static int best_first(const void *left, const void *right) {
  const Candidate *a = left, *b = right;
  return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                          : (a->column > b->column) - (a->column < b->column);
}

static size_t list_candidates(const Joining *joining, const Picked *picked, int64_t row, Candidate *all) {
  const JobBatch *batch = &joining->job->batch;
  int last = joining->rank - 1;
  size_t count = 0, size = gm_dtype_size(picked->value.dtype);
  for (int at = 0; at < joining->count; at++) {
    const Piece *piece = &joining->pieces[at];
    int64_t place = place_in_piece(joining, piece, last, row), width = piece->count[last];
    for (int64_t item = place * width; place >= 0 && item < (place + 1) * width; item++) {
      int64_t column = piece->first[last] + gm_load_integer(GM_INT64, picked[at].index.data, item);
      const char *value = (const char *)picked[at].value.data + (size_t)item * size;
      if (!batch->skips_self || column != row)
        all[count++] =
            (Candidate){batch->top_key(picked->value.dtype, batch->is_largest, value), column, {at, item}};
    }
  }
  return count;
}

// Gives the most candidates that a row can have.
static int64_t read_picks(Joining *joining, Picked *picked) {
  int64_t candidates = 0;
  for (int at = 0; at < joining->count; at++) {
    Piece *piece = &joining->pieces[at];
    read_piece_array(gm_get(piece->result, "value"), &picked[at].value);
    read_piece_array(gm_get(piece->result, "index"), &picked[at].index);
    int last = picked[at].index.rank - 1;
    candidates += piece->count[last] = picked[at].index.shape[last];
  }
  return candidates;
}

bool pick_winners(Joining *joining) {
  Job *job = joining->job;
  Picked *picked = job_alloc_host(job, joining->count * (int64_t)sizeof *picked);
  if (!picked)
    return false;
  Candidate *candidates = job_alloc_host(job, read_picks(joining, picked) * (int64_t)sizeof *candidates);
  if (picked->index.rank > joining->rank)
    joining->shape[joining->rank++] = 1;
  int last = joining->rank - 1;
  int64_t rows = batch_items(joining->shape, last), wanted = gm_integer(gm_get(job->params, "top"), 0);
  int64_t partners = joining->shape[last] - job->batch.skips_self;
  int64_t width = joining->shape[last] = wanted < partners ? wanted : partners;
  joining->winners = job_alloc_host(job, rows * width * (int64_t)sizeof *joining->winners);
  joining->columns = job_alloc_host(job, rows * width * (int64_t)sizeof *joining->columns);
  for (int64_t row = 0; row < rows && job_may_go_on(job); row++) {
    qsort(candidates, list_candidates(joining, picked, row, candidates), sizeof *candidates, best_first);
    for (int64_t at = 0; at < width; at++) {
      joining->winners[row * width + at] = candidates[at].source;
      joining->columns[row * width + at] = candidates[at].column;
    }
  }
  return job_ok(job);
}
