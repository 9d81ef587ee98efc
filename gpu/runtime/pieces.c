// Cuts a batch in halves until each piece fits the device. What a piece needs depends on its plan, so the way
// to know is to try: a job takes its memory before it computes anything.
#include "gpu/runtime/pieces.h"

#include "gpu/runtime/runtime.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_PIECES = 1 << 16, PIECES_BEFORE_A_LARGER_TRY = 16, USUAL_LEAST_RESULT_BYTES = 4 };

typedef struct {
  Job *job;
  const JobFamily *family;
  Piece *pieces;
  int count;
  msgpack_zone *zone;
  int64_t too_many; // items, as far as is known
} Cutting;

int64_t batch_items(const int64_t *extents, int rank) {
  int64_t items = 1;
  for (int axis = 0; axis < rank; axis++)
    items *= extents[axis];
  return items;
}

int64_t job_planned_items(const Job *job, int64_t items) {
  return job->batch.is_piece ? batch_items(job->batch.whole, job->batch.rank) : items;
}

// `top` keeps only a few results, however many items there are.
static bool host_holds(const Job *job, double bytes_for_an_item) {
  return gm_get(job->params, "top") ||
         bytes_for_an_item * (double)batch_items(job->batch.whole, job->batch.rank) <=
             (double)job->own->runtime->host_bytes;
}

void refuse_whole_if_forced(Job *job) {
  int64_t items = batch_items(job->batch.whole, job->batch.rank);
  if (!job->batch.is_piece && job_ok(job) && items > 1 && items > job_forced(job, "piece_items", items))
    job->own->lacks_memory = !gm_fail(&job->error, GM_TOO_LARGE, "force asks for the batch to run in pieces");
}

bool batch_may_be_cut(const Job *job) {
  return job->own->lacks_memory && batch_items(job->batch.whole, job->batch.rank) > 1 &&
         host_holds(job, USUAL_LEAST_RESULT_BYTES);
}

static bool add_piece(Cutting *cutting, Piece piece) {
  if ((cutting->count & (cutting->count - 1)) == 0) {
    Piece *more = realloc(cutting->pieces, (2 * (size_t)cutting->count + 1) * sizeof *more);
    if (!more)
      return gm_fail_memory(&cutting->job->error);
    cutting->pieces = more;
  }
  cutting->pieces[cutting->count++] = piece;
  return true;
}

static bool keep_result(Cutting *cutting, Piece piece) {
  Job *job = cutting->job;
  if (cutting->count == MOST_PIECES)
    return gm_fail(&job->error, GM_TOO_LARGE, "the batch would need over %d pieces to pass through %s",
                   MOST_PIECES, job->device->label);
  int64_t items = batch_items(piece.count, job->batch.rank);
  // Small results are mostly their keys.
  if (job->reply.size > 1 << 20 && !host_holds(job, (double)job->reply.size / (double)items))
    return gm_fail(&job->error, GM_TOO_LARGE, "the batch's results would not fit in this machine's memory");
  char *bytes = job_alloc_host(job, (int64_t)job->reply.size);
  GmValue reply;
  if (!bytes || job->reply.failed ||
      msgpack_unpack(memcpy(bytes, job->reply.bytes, job->reply.size), job->reply.size, NULL, cutting->zone,
                     &reply) != MSGPACK_UNPACK_SUCCESS)
    return gm_fail_memory(&job->error);
  piece.result = gm_item(&reply, 3);
  job->own->items_done += items;
  // Other jobs may have given memory back.
  if ((cutting->count + 1) % PIECES_BEFORE_A_LARGER_TRY == 0 && cutting->too_many < INT64_MAX / 2)
    cutting->too_many *= 2;
  return add_piece(cutting, piece);
}

// False if it must be cut further.
static bool try_piece(Cutting *cutting, Piece piece) {
  Job *job = cutting->job;
  JobMark mark = job_mark(job);
  int64_t items = batch_items(piece.count, job->batch.rank);
  memcpy(job->batch.first, piece.first, sizeof job->batch.first);
  memcpy(job->batch.count, piece.count, sizeof job->batch.count);
  start_reply(job);
  run_family(job, cutting->family);
  if (items > 1 && job_recover_memory(job, mark)) {
    cutting->too_many = items;
    return false;
  }
  if (job_release_since(job, mark))
    keep_result(cutting, piece);
  return true;
}

static double input_bytes(const JobBatch *batch, const Piece *piece, int axis) {
  return batch->input_bytes[axis] * (double)piece->count[axis] / (double)batch->whole[axis];
}

// The axis whose halving saves the most bytes of input; -1 for a single item.
static int axis_to_cut(const JobBatch *batch, const Piece *piece) {
  int best = -1;
  for (int axis = 0; axis < batch->rank; axis++)
    if (piece->count[axis] > 1 &&
        (best < 0 || input_bytes(batch, piece, axis) > input_bytes(batch, piece, best)))
      best = axis;
  return best;
}

static bool is_worth_trying(const Cutting *cutting, const Piece *piece) {
  const Job *job = cutting->job;
  int64_t items = batch_items(piece->count, job->batch.rank);
  double bytes = 0;
  for (int axis = 0; axis < job->batch.rank; axis++)
    bytes += piece->count[axis] > 1 ? input_bytes(&job->batch, piece, axis) : 0;
  return items < cutting->too_many && items <= job_forced(job, "piece_items", items) &&
         bytes <= (double)job->device->memory_bytes / 2;
}

static void run_piece(Cutting *cutting, Piece piece) {
  int axis = axis_to_cut(&cutting->job->batch, &piece);
  if (!job_may_go_on(cutting->job) ||
      ((axis < 0 || is_worth_trying(cutting, &piece)) && try_piece(cutting, piece)) || axis < 0)
    return;
  Piece later = piece;
  later.count[axis] /= 2;
  piece.count[axis] -= later.count[axis];
  later.first[axis] += piece.count[axis];
  run_piece(cutting, piece);
  run_piece(cutting, later);
}

void run_in_pieces(Job *job, const JobFamily *family) {
  Piece whole = {0};
  memcpy(whole.count, job->batch.whole, sizeof job->batch.whole);
  Cutting cutting = {job, family, .zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE),
                     .too_many = batch_items(whole.count, job->batch.rank)};
  if (!cutting.zone)
    gm_fail_memory(&job->error);
  job->batch.is_piece = true;
  run_piece(&cutting, whole);
  job->batch.is_piece = false;
  start_reply(job);
  if (job_ok(job))
    join_pieces(job, cutting.pieces, cutting.count);
  job_extend_plan(job, "; the batch streamed in %d pieces", cutting.count);
  msgpack_zone_free(cutting.zone);
  free(cutting.pieces);
}
