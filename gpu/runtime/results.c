// What a job says: progress, arrays and `run`.
#include "gpu/runtime/runtime.h"
#include "protocol/entries.h"
#include "protocol/memfd.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { HOST_CHUNK_BYTES = 16 << 20 };
static const double PROGRESS_SECONDS = 0.1;

void job_describe_plan(Job *job, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  text_format(job->own->plan, sizeof job->own->plan, format, arguments);
  va_end(arguments);
}

void job_warn(Job *job, const char *text) {
  if (text)
    snprintf(job->own->warning, sizeof job->own->warning, "%s", text);
}

void job_extend_plan(Job *job, const char *format, ...) {
  size_t length = strlen(job->own->plan);
  va_list arguments;
  va_start(arguments, format);
  text_format(job->own->plan + length, sizeof job->own->plan - length, format, arguments);
  va_end(arguments);
}

// Also for a job that did not ask: the daemon then only notes it, for `jobs`.
void job_progress(Job *job, int64_t done, int64_t total, double residual) {
  double now = clock_seconds();
  if (now - job->own->last_progress < PROGRESS_SECONDS)
    return;
  job->own->last_progress = now;
  if (job->parts > 1 && total > 0) {
    done = job->part * 1000 + (int64_t)(1000.0 * (double)done / (double)total);
    total = job->parts * 1000;
  }
  if (job->batch.is_piece) {
    double share = total > 0 ? (double)done / (double)total : 0;
    done = job->own->items_done + (int64_t)(share * (double)batch_items(job->batch.count, job->batch.rank));
    total = batch_items(job->batch.whole, job->batch.rank);
    residual = NAN;
  }
  GmWriter message = {0};
  gm_write_notification_head(&message, "progress");
  GmOpenMap params = gm_open_map(&message);
  entry_integer(&message, &params, "id", (int64_t)job->request->id);
  entry_integer(&message, &params, "done", done);
  entry_integer(&message, &params, "total", total);
  if (!isnan(residual)) {
    gm_write_key(&message, &params, "residual");
    gm_write_real(&message, residual);
  }
  send_to_daemon(job->own->runtime, &message);
}

GmWriter *job_result(Job *job, const char *key) {
  gm_write_key(&job->reply, &job->result, key);
  return &job->reply;
}

static bool download_to_file(Job *job, int fd, const void *from, int64_t bytes) {
  struct JobPrivate *own = job->own;
  const Backend *backend = own->runtime->backend;
  if (!job_wait(job)) // so that the kernels' time is not the copy's
    return false;
  double start = clock_seconds();
  backend->download_to_file(own->stream, fd, from, (size_t)bytes, &job->error);
  own->copy_seconds += clock_seconds() - start;
  return job_ok(job);
}

static bool write_to_file(Job *job, int fd, const char *from, int64_t bytes) {
  double start = clock_seconds();
  for (int64_t at = 0; at < bytes && job_may_go_on(job); at += HOST_CHUNK_BYTES)
    if (!write_all(fd, from + at, (size_t)(bytes - at < HOST_CHUNK_BYTES ? bytes - at : HOST_CHUNK_BYTES)))
      gm_fail_memory(&job->error);
  job->own->copy_seconds += clock_seconds() - start;
  return job_ok(job);
}

static bool write_by_descriptor(Job *job, GmDense array, bool on_host) {
  int64_t bytes = gm_dense_bytes(&array);
  array.fd = job_charge_host(job, bytes) ? gm_memfd_create(bytes, &job->error) : -1;
  if (array.fd < 0)
    return false;
  if ((on_host ? write_to_file(job, array.fd, array.data, bytes)
               : download_to_file(job, array.fd, array.data, bytes)) &&
      gm_memfd_seal(array.fd, &job->error))
    gm_write_dense(&job->reply, &array);
  lseek(array.fd, 0, SEEK_SET); // the position travels with the descriptor
  close(array.fd);
  return job_ok(job);
}

static bool write_array(Job *job, GmDense array, bool on_host) {
  if (!job_ok(job))
    return false;
  array.fd = -1;
  array.offset = 0;
  array.kept = array.buffer = 0;
  int64_t bytes = gm_dense_bytes(&array);
  bool may_go_apart = bytes > GM_INLINE_BYTES && !job->batch.is_piece;
  if (job->batch.is_piece && bytes > UINT32_MAX) {
    job->own->lacks_memory = true; // so that the piece is cut again
    return gm_fail(&job->error, GM_TOO_LARGE,
                   "a batch that does not fit the GPU may return 4 GiB for an item");
  }
  if (may_go_apart && write_into_buffer(job, array, on_host))
    return job_ok(job);
  // Past the most descriptors that a message can bear, arrays go inline.
  if (may_go_apart && job->reply.fd_count < GM_MAX_FDS)
    return write_by_descriptor(job, array, on_host);
  uint64_t element = 0;
  void *space = array.rank == 0               ? &element
                : job_charge_host(job, bytes) ? gm_write_dense_space(&job->reply, &array)
                                              : NULL;
  if (!space)
    return gm_fail_memory(&job->error);
  if (!on_host)
    job_download(job, space, array.data, bytes);
  else if (bytes > 0)
    memcpy(space, array.data, (size_t)bytes);
  if (array.rank == 0)
    gm_write_element(&job->reply, array.dtype, &element, 0);
  return job_ok(job);
}

bool job_write_device_array(Job *job, const GmDense *dense) {
  return write_array(job, *dense, job->own->runtime->backend->host_memory);
}

bool job_write_host_array(Job *job, const GmDense *dense) { return write_array(job, *dense, true); }

void write_plan(Job *job, GmOpenMap *map) {
  const struct JobPrivate *own = job->own;
  char plan[sizeof own->plan + 192];
  char *end = stpcpy(plan, own->plan);
  if (gm_get(job->params, "handed_back"))
    end = stpcpy(end, "; on the CPU, since too few cells are ready at once for a GPU to be faster");
  if (!own->runtime->compiler.identity[0])
    stpcpy(end, " (the slow reference executor, since no C compiler `cc` is installed)");
  entry_string(&job->reply, map, "plan", plan);
}

void write_run(Job *job, double kernel_seconds) {
  GmWriter *writer = job_result(job, "run");
  GmOpenMap run = gm_open_map(writer);
  entry_string(writer, &run, "device", job->device->label);
  write_plan(job, &run);
  if (job->own->warning[0])
    entry_string(writer, &run, "warning", job->own->warning);
  if (job->own->kernel_count > 0 || job->own->compiled)
    entry_string(writer, &run, "cache",
                 job->own->compiled         ? "miss"
                 : job->own->read_from_disk ? "disk"
                                            : "memory");
  entry_integer(writer, &run, "compile_us", llround(job->own->compile_seconds * 1e6));
  entry_integer(writer, &run, "copy_us", llround(job->own->copy_seconds * 1e6));
  entry_integer(writer, &run, "kernel_us", (int64_t)ceil(kernel_seconds * 1e6));
}
