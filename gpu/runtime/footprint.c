// Counts a job's memory against its limits: what it has taken, and what its plan says that it will take.
#include "gpu/runtime/runtime.h"
#include "protocol/memfd.h"

#include <math.h>

// A piece's results are kept, then joined, then written. Of `top`'s, few are left to join.
enum { COPIES_OF_JOINED_RESULTS = 3 };

static bool is_within(Job *job, double bytes, int64_t limit, const char *owner, const char *verb) {
  return bytes <= (double)limit ||
         gm_fail(&job->error, GM_TOO_LARGE, "this job needs at least %.0f bytes of memory, and %s %s %lld",
                 bytes, owner, verb, (long long)limit);
}

// Whether the job may take so much more.
static bool has_room(Job *job, double more_on_device, double more_on_host) {
  struct JobPrivate *own = job->own;
  const Runtime *runtime = own->runtime;
  double on_device = (double)own->device_bytes + more_on_device,
         on_host = (double)own->host_bytes + more_on_host;
  if (!job_ok(job))
    return false;
  if (more_on_device < 0 || more_on_host < 0 || on_device + on_host >= 0x1p63)
    return gm_fail(&job->error, GM_TOO_LARGE, "this job needs more than 2^63 bytes of memory");
  const char *device =
      runtime->pool.limit != SIZE_MAX ? "a GPU under the limit `device_bytes`" : job->device->label;
  if (!is_within(job, on_device, job->device->memory_bytes, device, "has")) {
    own->lacks_memory = true;
    return false;
  }
  return is_within(job, on_host, runtime->host_bytes, "this machine", "has") &&
         is_within(job, on_device + on_host, runtime->settings.job_bytes, "the limit for one job", "is");
}

int64_t job_memory_limit(const Job *job) {
  int64_t limit = job->own->runtime->settings.job_bytes;
  return limit < job->device->memory_bytes ? limit : job->device->memory_bytes;
}

// ---- Taking

static bool was_reserved(Job *job, int64_t bytes) {
  struct JobPrivate *own = job->own;
  Reserved *reserved = &own->reserved;
  if (!reserved->is_final || !own->runtime->settings.strict)
    return true;
  reserved->ceiling += job->may_outgrow ? (double)bytes : 0;
  double excess = (double)(own->device_bytes + own->host_bytes + bytes) - reserved->ceiling;
  return excess <= 0 ||
         gm_fail(&job->error, GM_INTERNAL,
                 "%s took %lld bytes after its plan, which had reserved %.0f too few; see job_reserve",
                 job->method->name, (long long)bytes, excess);
}

bool job_charge_host(Job *job, int64_t bytes) {
  if (!has_room(job, 0, (double)bytes) || !was_reserved(job, bytes))
    return false;
  job->own->host_bytes += bytes;
  return true;
}

bool job_charge_device(Job *job, int64_t bytes) {
  if (job->own->runtime->backend->host_memory)
    return job_charge_host(job, bytes);
  if (!has_room(job, (double)bytes, 0) || !was_reserved(job, bytes))
    return false;
  job->own->device_bytes += bytes;
  return true;
}

// ---- Reserving

bool job_reserve(Job *job, double device_bytes, double host_bytes) {
  Reserved *reserved = &job->own->reserved;
  if (reserved->is_final)
    return job_ok(job);
  *(job->own->runtime->backend->host_memory ? &reserved->host : &reserved->device) += ceil(device_bytes);
  reserved->host += ceil(host_bytes);
  return has_room(job, reserved->device, reserved->host);
}

bool job_reserve_result(Job *job, double bytes) {
  Reserved *reserved = &job->own->reserved;
  bool goes_to_client = bytes > GM_INLINE_BYTES && !job->batch.is_piece &&
                        reserved->in_reply_room + bytes <= (double)reply_room_bytes(job);
  reserved->results += bytes;
  reserved->in_reply_room += goes_to_client ? bytes : 0;
  return job_reserve(job, 0, goes_to_client ? 0 : bytes);
}

// The first piece stands for all.
static void check_joined_results(Job *job) {
  const Reserved *reserved = &job->own->reserved;
  const JobBatch *batch = &job->batch;
  double pieces =
      (double)batch_items(batch->whole, batch->rank) / (double)batch_items(batch->count, batch->rank);
  double all = reserved->results * pieces;
  has_room(job, reserved->device, reserved->host + all - reserved->results);
  int64_t limit = job->own->runtime->settings.job_bytes, host_bytes = job->own->runtime->host_bytes;
  if (job_ok(job) && !gm_get(job->params, "top"))
    is_within(job, all * COPIES_OF_JOINED_RESULTS, limit < host_bytes ? limit : host_bytes,
              "the room for joining a batch's results", "is");
}

void close_reservations(Job *job) {
  struct JobPrivate *own = job->own;
  Reserved *reserved = &own->reserved;
  if (has_room(job, reserved->device, reserved->host) && job->batch.is_piece && own->items_done == 0)
    check_joined_results(job);
  reserved->is_final = true;
  reserved->ceiling = (double)(own->device_bytes + own->host_bytes) + reserved->device + reserved->host +
                      reserved->in_reply_room;
}
