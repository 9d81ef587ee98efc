// Paths as the reply holds them: cells without their tables.
#include "gpu/jobs/path/tracer.h"

// Returns how many cells there are. `cells` may be NULL.
static int64_t list_cells(const Path *path, int64_t *cells) {
  int64_t count = 0;
  for (int64_t k = 0; k < path->count; k++) {
    const PathStep *step = &path->steps[k];
    if (k > 0 && step->i == step[-1].i && step->j == step[-1].j)
      continue;
    if (cells) {
      cells[2 * count] = step->i;
      cells[2 * count + 1] = step->j;
    }
    count++;
  }
  return count;
}

static void write_nested(Job *job, const Path **next, int rank, const int64_t *batch, int64_t *cells) {
  if (rank == 0) {
    int64_t count = list_cells((*next)++, cells);
    job_write_host_array(
        job, &(GmDense){.dtype = GM_INT64, .rank = 2, .shape = {count, 2}, .data = cells, .fd = -1});
    return;
  }
  gm_write_list(&job->reply, (size_t)batch[0]);
  for (int64_t i = 0; i < batch[0] && job_ok(job); i++)
    write_nested(job, next, rank - 1, batch + 1, cells);
}

bool reserve_written_paths(Job *job, const Tracer *tracer) {
  double bytes = path_reckoned_steps(tracer) * 2 * sizeof(int64_t);
  return job_reserve(job, 0, bytes) && job_reserve_result(job, bytes);
}

bool write_paths(Job *job, const Path *paths, int batch_rank, const int64_t *batch) {
  GmDense all = {.dtype = GM_INT64, .rank = batch_rank + 2, .fd = -1};
  int64_t items = 1, shortest = INT64_MAX, longest = 0;
  for (int axis = 0; axis < batch_rank; axis++)
    items *= all.shape[axis] = batch[axis];
  for (int64_t item = 0; item < items; item++) {
    int64_t count = list_cells(&paths[item], NULL);
    shortest = gm_min(shortest, count);
    longest = gm_max(longest, count);
  }
  bool are_alike = shortest >= longest;
  int64_t *cells = job_alloc_host(job, (are_alike ? items : 1) * longest * 2 * (int64_t)sizeof *cells);
  if (!cells)
    return false;
  if (!are_alike) {
    write_nested(job, &paths, batch_rank, batch, cells);
    return job_ok(job);
  }
  for (int64_t item = 0; item < items; item++)
    list_cells(&paths[item], cells + item * longest * 2);
  all.shape[batch_rank] = longest;
  all.shape[batch_rank + 1] = 2;
  all.data = cells;
  return job_write_host_array(job, &all);
}
