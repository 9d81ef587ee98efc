// All that a job family sees of the worker: its request, memory, kernels and its result.
//
// A job runs on one lane: a thread with a stream of its own, so any call here may block. The first failure is
// kept in job->error and makes later calls do nothing and return false or NULL, so a family needs to check
// only before it uses a value on the host. Whatever these calls hand out lives until the job ends.
#ifndef GPUMAT_GPU_JOB_H
#define GPUMAT_GPU_JOB_H

#include "gpu/backend.h"
#include "gpu/jobs/common/status.h"
#include "gpu/text.h"
#include "protocol/methods.h"
#include "protocol/writer.h"

typedef enum { EXECUTOR_REFERENCE, EXECUTOR_CPU, EXECUTOR_CUDA } Executor;

enum { MOST_BATCH_AXES = 4 };

// A batch that does not fit the device is run again in pieces, each a box of its items, and the runner joins
// their results. A family takes part through batch_input and top_open, which fill this in.
typedef struct {
  int rank;
  int64_t whole[MOST_BATCH_AXES];
  double input_bytes[MOST_BATCH_AXES]; // of the whole inputs along each axis
  bool is_piece;
  int64_t first[MOST_BATCH_AXES], count[MOST_BATCH_AXES];                 // of the piece
  bool is_largest, skips_self;                                            // for `top`
  uint64_t (*top_key)(GmDtype dtype, bool is_largest, const void *value); // least for the best
  const char *surveyed[2]; // the inputs whose bytes, in all pieces, are noted in `letters`
  uint8_t letters[256];
} JobBatch;

typedef struct {
  const GmMethod *method;
  GmMessage *request;    // already checked against the method table
  const GmValue *params; // request->params
  Executor executor;     // off the GPU, "device memory" is ordinary host memory
  const DeviceFacts *device;
  Status *status; // in device memory, zeroed
  GmError error;
  bool fills_device;    // set by plan: each slice then takes its turn with those of other such jobs
  bool may_outgrow;     // see job_reserve
  double slice_seconds; // how long the previous slice ran; 0 before the first
  int64_t part, parts;  // if a job runs in parts, job_progress is told only of the current one
  GmWriter reply;       // finish adds entries to `result`
  GmOpenMap result;
  unsigned *counter; // in device memory, zeroed; the kernel that counts with it must leave it zero again
  JobBatch batch;
  struct JobPrivate *own;
} Job;

typedef enum { SLICE_ENQUEUED, SLICE_LAST, SLICE_NONE } Slice;

// The runner calls plan; then advance, waiting for each slice and reading the status word, until it says
// SLICE_LAST (enqueued, and the last) or SLICE_NONE (nothing was left); then finish; and always free.
typedef struct {
  const char *name;  // GmMethod.family
  size_t state_size; // the runner passes that many zeroed bytes as `state`
  bool (*plan)(Job *job, void *state);
  Slice (*advance)(Job *job, void *state); // enqueues some tens of milliseconds of work
  bool (*finish)(Job *job, void *state);
  void (*describe_fault)(Job *job, void *state, const Status *status); // sets job->error; may be NULL
  void (*free)(void *state);                                           // may be NULL
  // Whether the planned job is one launch of some microseconds, which cannot fault and reads each input about
  // once. `plan` may then be tried twice, and its inputs may lie in host memory. May be NULL.
  bool (*is_quick)(const void *state);
  bool never_faults; // no kernel sets STATUS_FAULT, which saves reading the status word back
} JobFamily;

const JobFamily *job_family_named(const char *name); // NULL if there is none

static inline bool job_ok(const Job *job) { return job->error.code == GM_OK; }

// Neither failed nor cancelled: for long loops on the host.
bool job_may_go_on(Job *job);

// The configured limits, or 0.
int job_formula_terms(const Job *job);
int job_formula_depth(const Job *job);

int64_t batch_items(const int64_t *extents, int rank);

// The order of a fold may follow from the size of the batch, so a piece must plan as the whole would.
int64_t job_planned_items(const Job *job, int64_t items);

// ---- Inputs

// Read-only and aligned to 256 bytes, in device memory. Kept arrays come from the device's cache.
const void *job_input(Job *job, const GmDense *dense);

// As job_input, for cells that steer no access. On the CPU they may be a client's own memory, which can
// change at any time and is aligned only for its type.
const void *job_input_in_place(Job *job, const GmDense *dense);

// On a GPU: copies while the job's kernels run, so none of them may use `to`. It is done on return.
bool job_upload_beside(Job *job, void *to, const GmDense *from);

// An aligned host copy that no client can change: for offsets and indices that must be checked.
const void *job_input_on_host(Job *job, const GmDense *dense);

// What a job works out on the host from a kept array, such as its checked indices, can serve later jobs too.
// `make` fills in `value`, and lists in `blocks` the memory from job_alloc_host that it points to. Later jobs
// get a copy of the value, and must not write to that memory.
enum { DERIVED_BLOCKS = 3, DERIVED_KINDS = 16 };
typedef struct {
  uint64_t name; // from derived_name; with 0, nothing is remembered
  bool (*make)(Job *job, const void *from, void *value, const void *blocks[DERIVED_BLOCKS]);
  const void *from;
  size_t size; // of the value
} Derivation;
bool job_derive(Job *job, Derivation derivation, void *value);

static const uint64_t KEPT_SERIAL_BITS = (UINT64_C(1) << 56) - 1;

// For kinds from 1 up. As a GmDense's `kept`, it also has a derived array stay on the device.
static inline uint64_t derived_name(uint64_t kept, int kind) {
  return kept ? (kept & KEPT_SERIAL_BITS) | (uint64_t)kind << 56 : 0;
}

// The parameter `force` is "PLAN,KEY=N,...", any part optional: tests and tuning use it to pick a kernel.
bool job_forces_plan(const Job *job, const char *plan);
bool job_forces_any_plan(const Job *job);
int64_t job_forced(const Job *job, const char *key, int64_t fallback);
int job_forced_within(const Job *job, const char *key, int64_t fallback, int64_t low,
                      int64_t high); // clamped

// ---- Memory. All but job_download are ordered on the job's stream, and may return before they are done.

void *job_alloc(Job *job, int64_t bytes);      // uninitialised; not NULL for 0 bytes; negative is too_large
void *job_alloc_host(Job *job, int64_t bytes); // zeroed host memory
bool job_wait(Job *job);                       // for all that is on the stream
bool job_fill(Job *job, void *to, int byte, int64_t bytes);
bool job_copy(Job *job, void *to, const void *from, int64_t bytes);
bool job_upload(Job *job, void *to, const void *host, int64_t bytes); // `host` may be reused on return
bool job_download(Job *job, void *host, const void *from, int64_t bytes);

// Copies in memory of the job's own, on the device and on the host; NULL on failure.
static inline void *job_uploaded(Job *job, const void *host, int64_t bytes) {
  void *copy = job_alloc(job, bytes);
  return job_upload(job, copy, host, bytes) ? copy : NULL;
}

static inline void *job_downloaded(Job *job, const void *from, int64_t bytes) {
  void *copy = job_alloc_host(job, bytes);
  return job_download(job, copy, from, bytes) ? copy : NULL;
}

// As job_alloc, for results that kernels only write. A small one lies in host memory that the device can
// reach, so that downloading it costs no copy on the device; reading it or using atomics there would be slow.
void *job_alloc_readback(Job *job, int64_t bytes);

// A job that is too large must be refused before it computes. So `plan` takes, or else reserves, all that
// `advance` and `finish` will need, results included. Under GPUMAT_STRICT, as in the tests, taking more is an
// internal error, except while job->may_outgrow is set: for sizes that follow from the results themselves,
// and which `plan` could only estimate. After `plan`, these do nothing.
bool job_reserve(Job *job, double device_bytes, double host_bytes);
bool job_reserve_result(Job *job, double bytes); // one array of the reply, or many small ones
int64_t job_memory_limit(const Job *job);        // the most that it could take on its device

// For a job that works in parts: waits for the stream, then gives back all memory taken since the mark.
typedef struct {
  const void *newest;
  int64_t device_bytes, host_bytes;
} JobMark;
JobMark job_mark(const Job *job);
bool job_release_since(Job *job, JobMark mark);

// If the job has failed only for want of a GPU's memory: forgets that, and releases what it took since the
// mark.
bool job_recover_memory(Job *job, JobMark mark);

// ---- Kernels

// Starts a kernel's source: ON_GPU, status.h, portable.h and, for the CPU, threads.h.
void job_start_source(const Job *job, Text *source);

// Compiles, or finds in the caches. Frees `source` either way.
Module *job_compile(Job *job, Text *source);

// The same for a source that follows from at most 128 bytes, padding included. It is started and printed only
// if its kernels are not loaded yet.
typedef void PrintRecipe(Text *source, const void *recipe);
Module *job_compile_recipe(Job *job, PrintRecipe *print, const void *recipe, size_t size);

Kernel *job_kernel(Job *job, Module *module, const char *name);

// How many blocks of this kernel the whole device holds at once; on the CPU, its threads. 0 on failure.
int job_resident_blocks(Job *job, Kernel *kernel, int threads, size_t shared_bytes);

// A kernel takes one argument, a struct: by value on the GPU, by pointer on the CPU (see threads.h).
bool job_launch(Job *job, Kernel *kernel, Launch launch, const void *args);

// For a quick job's `advance`: a word that its kernel must set once the host can see all of its results,
// which is some microseconds before the device reports its end. NULL if none is wanted.
unsigned *job_signal(Job *job);

// See room_to_multiply and multiply in backend.h. The same product always gives the same bits.
int64_t job_room_to_multiply(Job *job, const Product *product);
bool job_multiply(Job *job, const Product *product);

static const double SLICE_SECONDS = 0.03; // what a slice aims at

// How much work the next slice should do, given that the previous one did `previous` in slice_seconds.
int64_t job_next_slice(const Job *job, int64_t previous);

// Under `auto`, ends the job here so that the daemon gives it to the CPU's worker; false if it may not. For
// use in `plan`, which must then return false.
bool job_hand_back(Job *job);

// ---- Results

void job_describe_plan(Job *job, const char *format, ...) __attribute__((format(printf, 2, 3))); // run.plan
void job_warn(Job *job, const char *text); // run.warning; NULL changes nothing
void job_extend_plan(Job *job, const char *format, ...) __attribute__((format(printf, 2, 3)));

// For `explain`: who read each cell that won, in host arrays of the job's. The CPU has no blocks to name.
void job_explain_winners(Job *job, GmDense blocks, GmDense threads);

// Sent if the request asked, and at most every 100 ms. A NaN residual is left out.
void job_progress(Job *job, int64_t done, int64_t total, double residual);

// Starts an entry of the result, and returns the writer for its value.
GmWriter *job_result(Job *job, const char *key);

// Writes a value to job->reply: a plain number for rank 0, else an array, by descriptor if it is large.
// `dense->data` is device memory for the first, host memory for the second.
bool job_write_device_array(Job *job, const GmDense *dense);
bool job_write_host_array(Job *job, const GmDense *dense);

#endif
