// What a job says: progress, arrays, `run` and `explain`.
#include "gpu/runtime/runtime.h"
#include "protocol/memfd.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HOST_CHUNK_BYTES = 16 << 20 };
static const double PROGRESS_SECONDS = 0.1;

static void put_integer(GmWriter *writer, GmOpenMap *map, const char *key, int64_t value) {
  gm_write_key(writer, map, key);
  gm_write_integer(writer, value);
}

static void put_string(GmWriter *writer, GmOpenMap *map, const char *key, const char *value) {
  gm_write_key(writer, map, key);
  gm_write_string(writer, value);
}

void job_describe_plan(Job *job, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(job->own->plan, sizeof job->own->plan, format, arguments);
  va_end(arguments);
}

void job_progress(Job *job, int64_t done, int64_t total, double residual) {
  double now = clock_seconds();
  if (now - job->own->last_progress < PROGRESS_SECONDS || !gm_bool(gm_get(job->params, "progress"), false))
    return;
  job->own->last_progress = now;
  GmWriter message = {0};
  gm_write_notification_head(&message, "progress");
  GmOpenMap params = gm_open_map(&message);
  put_integer(&message, &params, "id", (int64_t)job->request->id);
  put_integer(&message, &params, "done", done);
  put_integer(&message, &params, "total", total);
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
  // The threads of a large copy share its page faults; a small one does better to have none.
  int flags = MAP_SHARED | (bytes < HOST_CHUNK_BYTES ? MAP_POPULATE : 0);
  void *mapping = mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, flags, fd, 0);
  if (mapping == MAP_FAILED)
    return gm_fail_memory(&job->error);
  bool done = job_download(job, mapping, from, bytes);
  munmap(mapping, (size_t)bytes);
  return done;
}

static bool write_to_file(Job *job, int fd, const char *from, int64_t bytes) {
  double start = clock_seconds();
  for (int64_t at = 0; at < bytes && job_may_go_on(job); at += HOST_CHUNK_BYTES)
    if (!write_all(fd, from + at, (size_t)(bytes - at < HOST_CHUNK_BYTES ? bytes - at : HOST_CHUNK_BYTES)))
      gm_fail_memory(&job->error);
  lseek(fd, 0, SEEK_SET); // the position travels with the descriptor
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
  close(array.fd);
  return job_ok(job);
}

static bool write_array(Job *job, GmDense array, bool on_host) {
  if (!job_ok(job))
    return false;
  array.fd = -1;
  array.offset = 0;
  array.kept = 0;
  int64_t bytes = gm_dense_bytes(&array);
  // Past the most descriptors that a message can bear, arrays go inline.
  if (bytes > GM_INLINE_BYTES && job->reply.fd_count < GM_MAX_FDS)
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

static void put_plan(Job *job, GmOpenMap *map) {
  const struct JobPrivate *own = job->own;
  char plan[sizeof own->plan + 96];
  snprintf(plan, sizeof plan, "%s%s", own->plan,
           own->runtime->compiler.identity[0]
               ? ""
               : " (the slow reference executor, since no C compiler `cc` is installed)");
  put_string(&job->reply, map, "plan", plan);
}

void write_run(Job *job, double kernel_seconds) {
  GmWriter *writer = job_result(job, "run");
  GmOpenMap run = gm_open_map(writer);
  put_string(writer, &run, "device", job->device->label);
  put_plan(job, &run);
  put_integer(writer, &run, "compile_us", llround(job->own->compile_seconds * 1e6));
  put_integer(writer, &run, "copy_us", llround(job->own->copy_seconds * 1e6));
  put_integer(writer, &run, "kernel_us", (int64_t)ceil(kernel_seconds * 1e6));
}

static void explain_kernel(Job *job, const LaunchRecord *record) {
  GmWriter *writer = &job->reply;
  const Function *function = &record->kernel->function;
  Launch launch = record->first;
  GmOpenMap map = gm_open_map(writer);
  put_string(writer, &map, "name", function->name);
  put_integer(writer, &map, "launches", record->count);
  if (job->executor != EXECUTOR_CUDA) {
    put_integer(writer, &map, "threads", launch.blocks);
    return;
  }
  put_integer(writer, &map, "blocks", launch.blocks);
  put_integer(writer, &map, "threads", launch.threads);
  put_integer(writer, &map, "registers", function->registers);
  put_integer(writer, &map, "shared", (int64_t)(function->shared_bytes + launch.shared_bytes));
  put_integer(writer, &map, "local", (int64_t)function->local_bytes);
  int64_t room = job_resident_blocks(job, record->kernel, launch.threads, launch.shared_bytes);
  if (room == 0)
    return;
  int64_t resident = launch.blocks < room ? launch.blocks : room;
  put_integer(writer, &map, "per_sm", room / job->device->processors);
  put_integer(writer, &map, "resident", resident);
  put_integer(writer, &map, "waiting", launch.blocks - resident);
  put_integer(writer, &map, "waves", (launch.blocks + room - 1) / room);
}

// Holdings are listed newest first.
static void append_sources(Text *all, const Holding *newest) {
  for (const Holding *done = NULL; done != newest;) {
    const Holding *holding = newest;
    while (holding->next != done)
      holding = holding->next;
    if (holding->kind == HOLDS_MODULE)
      text_append(all, holding->entry->key);
    done = holding;
  }
}

void write_explanation(Job *job) {
  const struct JobPrivate *own = job->own;
  GmWriter *writer = job_result(job, "explain");
  GmOpenMap map = gm_open_map(writer);
  put_plan(job, &map);
  gm_write_key(writer, &map, "kernels");
  gm_write_list(writer, (size_t)own->kernel_count);
  for (int i = 0; i < own->kernel_count; i++)
    explain_kernel(job, &own->launches[i]);
  Text source = {0};
  append_sources(&source, own->holdings);
  if (source.failed)
    gm_fail_memory(&job->error);
  put_string(writer, &map, "source", source.bytes ? source.bytes : "");
  text_free(&source);
}
