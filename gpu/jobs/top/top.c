#include "gpu/jobs/top/top.h"

#include "gpu/jobs/top/arguments.h"

#include <string.h>

enum { MOST_BLOCKS = 1 << 22 };

static Ranking ranking_of(const Top *top) {
  static const unsigned long long infinity[GM_DTYPE_COUNT] = {
      [GM_FLOAT16] = 0x7c00, [GM_FLOAT32] = 0x7f800000, [GM_FLOAT64] = 0x7ff0000000000000};
  return (Ranking){(int)gm_dtype_size(top->dtype), !gm_dtype_is_unsigned(top->dtype), top->is_largest,
                   infinity[top->dtype]};
}

static uint64_t top_key(GmDtype dtype, bool is_largest, const void *value) {
  unsigned long long bits = 0;
  memcpy(&bits, value, gm_dtype_size(dtype));
  return rank_key(ranking_of(&(Top){dtype, is_largest}), bits);
}

// ---- On the host: a heap of the best so far, with the worst of them at its root

typedef struct {
  unsigned long long key;
  int64_t column;
} Entrant;

static bool is_worse(Entrant a, Entrant b) {
  return a.key > b.key || (a.key == b.key && a.column > b.column);
}

static void replace_root(Entrant *heap, int64_t size, Entrant entrant) {
  int64_t at = 0;
  for (int64_t child = 1; child < size; at = child, child = 2 * child + 1) {
    child += child + 1 < size && is_worse(heap[child + 1], heap[child]);
    if (!is_worse(heap[child], entrant))
      break;
    heap[at] = heap[child];
  }
  heap[at] = entrant;
}

static void select_row(const Top *top, int64_t row, const char *values, Entrant *heap) {
  Ranking ranking = ranking_of(top);
  size_t bytes = (size_t)ranking.bytes;
  for (int64_t at = 0; at < top->count; at++)
    heap[at] = (Entrant){~0ULL, INT64_MAX};
  for (int64_t column = 0; column < top->columns; column++) {
    unsigned long long bits = 0;
    memcpy(&bits, values + (size_t)column * bytes, bytes);
    Entrant entrant = {rank_key(ranking, bits), column};
    if (is_worse(heap[0], entrant) && !(top->skips_self && column == row))
      replace_root(heap, top->count, entrant);
  }
  for (int64_t last = top->count - 1; last >= 0; last--) {
    int64_t to = row * top->count + last;
    top->index[to] = heap[0].column;
    memcpy(top->values + (size_t)to * bytes, values + (size_t)heap[0].column * bytes, bytes);
    replace_root(heap, last, heap[last]);
  }
}

static bool select_on_host(Job *job, const Top *top, int64_t first_row, int64_t rows, const void *values) {
  int64_t row_bytes = top->columns * (int64_t)gm_dtype_size(top->dtype);
  if (job->executor == EXECUTOR_CUDA)
    values = job_downloaded(job, values, rows * row_bytes);
  Entrant *heap = job_alloc_host(job, top->count * (int64_t)sizeof *heap);
  for (int64_t row = 0; row < rows && job_may_go_on(job); row++)
    select_row(top, first_row + row, (const char *)values + row * row_bytes, heap);
  return job_ok(job);
}

// ---- On the GPU: rounds, each of which keeps the best of every segment, until one segment is left

static Kernel *compile(Job *job) {
  Text source = {0};
  job_start_source(job, &source);
  text_skeleton(&source, "top/arguments.h");
  text_skeleton(&source, "top/skeletons/top.cuh");
  return job_kernel(job, job_compile(job, &source), "keep_best");
}

// Gives the winners of one row.
static int64_t shape_round(TopRound *round) {
  for (round->sorted = 2 * WARP; round->sorted < round->count && round->sorted < TOP_SEGMENT;)
    round->sorted *= 2;
  round->segments = gm_divide_up(round->count, round->sorted);
  return round->segments * round->kept;
}

static int64_t row_bytes_on_gpu(const Top *top) {
  int64_t bytes = top->count * (int64_t)gm_dtype_size(top->dtype);
  for (TopRound round = {.count = top->columns, .kept = (int)top->count}; round.segments != 1;) {
    round.count = shape_round(&round);
    bytes += round.count * 8;
  }
  return bytes;
}

static void play_round(Job *job, Kernel *kernel, int64_t rows, TopRound *round) {
  int64_t winners = rows * shape_round(round);
  round->winners = job_alloc(job, winners * 8);
  if (round->segments == 1)
    round->winning_values = job_alloc(job, winners * round->ranking.bytes);
  int threads = round->sorted / 2 < TOP_THREADS ? round->sorted / 2 : TOP_THREADS;
  job_launch(job, kernel, (Launch){rows * round->segments, threads}, round);
  round->entrants = round->winners;
  round->count = round->segments * round->kept;
}

static bool select_on_gpu(Job *job, const Top *top, int64_t first_row, int64_t rows, const void *values) {
  Kernel *kernel = compile(job);
  TopRound round = {values,
                    ranking_of(top),
                    top->columns,
                    top->skips_self ? first_row : -1,
                    .count = top->columns,
                    .kept = (int)top->count};
  while (round.segments != 1 && job_ok(job))
    play_round(job, kernel, rows, &round);
  int64_t first = first_row * top->count, winners = rows * top->count, bytes = round.ranking.bytes;
  return job_download(job, top->index + first, round.winners, winners * 8) &&
         job_download(job, top->values + first * bytes, round.winning_values, winners * bytes);
}

// ---- Either way

// A round must at least halve a row; longer lists are mostly the work of sending them anyway.
static bool suits_gpu(const Job *job, const Top *top) {
  return job->executor == EXECUTOR_CUDA && top->count <= TOP_SEGMENT / 2;
}

static int64_t rows_at_once(const Top *top) { return MOST_BLOCKS / (top->columns / WARP + 1) + 1; }

static bool reserve_selection(Job *job, const Top *top, int64_t most_rows) {
  double rows = (double)(most_rows < rows_at_once(top) ? most_rows : rows_at_once(top));
  if (suits_gpu(job, top))
    return job_reserve(job, rows * (double)row_bytes_on_gpu(top), 0);
  double copied = job->executor == EXECUTOR_CUDA ? rows * (double)top->columns : 0;
  return job_reserve(job, 0,
                     copied * (double)gm_dtype_size(top->dtype) + (double)top->count * sizeof(Entrant));
}

bool top_open(Job *job, Top *top, int64_t most_rows) {
  int64_t wanted = gm_integer(gm_get(job->params, "top"), 0);
  // A piece does not know its own columns: it picks one more, and the runner leaves out the row itself.
  if (job->batch.is_piece) {
    job->batch.top_key = top_key;
    job->batch.is_largest = top->is_largest;
    job->batch.skips_self = top->skips_self;
    wanted += top->skips_self && wanted < top->columns;
    top->skips_self = false;
  }
  int64_t partners = top->skips_self && top->columns > 0 ? top->columns - 1 : top->columns;
  top->count = wanted < partners ? wanted : partners;
  top->index = job_alloc_host(job, top->rows * top->count * (int64_t)sizeof *top->index);
  top->values = job_alloc_host(job, top->rows * top->count * (int64_t)gm_dtype_size(top->dtype));
  double winners = (double)(top->rows * top->count);
  return job_reserve_result(job, winners * (double)gm_dtype_size(top->dtype)) &&
         job_reserve_result(job, winners * sizeof *top->index) &&
         (top->count == 0 || reserve_selection(job, top, most_rows));
}

bool top_select(Job *job, const Top *top, int64_t first_row, int64_t rows, const void *values) {
  bool on_gpu = suits_gpu(job, top);
  int64_t row_bytes = top->columns * (int64_t)gm_dtype_size(top->dtype), most_rows = rows_at_once(top);
  for (int64_t row = 0; row < rows && top->count > 0 && job_ok(job); row += most_rows) {
    JobMark mark = job_mark(job);
    (on_gpu ? select_on_gpu : select_on_host)(job, top, first_row + row,
                                              rows - row < most_rows ? rows - row : most_rows,
                                              (const char *)values + row * row_bytes);
    job_release_since(job, mark);
  }
  return job_ok(job);
}

bool top_write(Job *job, const Top *top, int rank, const int64_t *shape) {
  GmDense dense = {top->dtype, rank + 1, .data = top->values, .fd = -1};
  memcpy(dense.shape, shape, (size_t)rank * sizeof *shape);
  dense.shape[rank] = top->count;
  job_result(job, "value");
  job_write_host_array(job, &dense);
  dense.dtype = GM_INT64;
  dense.data = top->index;
  job_result(job, "index");
  return job_write_host_array(job, &dense);
}
