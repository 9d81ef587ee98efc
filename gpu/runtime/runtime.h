// The worker's own state, and the parts of a job that its family does not see.
#ifndef GPUMAT_GPU_RUNTIME_RUNTIME_H
#define GPUMAT_GPU_RUNTIME_RUNTIME_H

#include "gpu/job.h"
#include "gpu/runtime/cache.h"
#include "gpu/runtime/compile.h"
#include "gpu/runtime/disk_cache.h"
#include "gpu/runtime/pool.h"
#include "gpu/runtime/turns.h"
#include "protocol/hatch.h"

enum { DAEMON_FD = 3, REMEMBERED_DROPS = 1024, EXPLAINED_KERNELS = 16 };

typedef struct {
  const Backend *backend;
  const char *label; // the daemon's name for the device
  int64_t ordinal;   // CUDA's number for it
  DiskCache disk;
  CompileLimits compile;
  int64_t job_bytes, device_bytes, formula_terms, formula_depth;
  int64_t pool_ms;   // for which a free block is kept
  int64_t poll_us;   // for the next request, before sleeping
  int64_t hatch_fd;  // 0 if there is none
  int64_t throwaway; // nonzero if the process serves one job, which may carry foreign code
  int64_t spare;     // nonzero if it serves only once the daemon says so
  bool pooled;
  bool strict; // memory that a plan did not reserve fails its job
  int poison;  // the byte that fills every allocation, or -1
} Settings;

typedef struct {
  Cache cache;
  // A drop can overtake a job that names the array, which must then not put it back for good.
  _Atomic uint64_t dropped[REMEMBERED_DROPS];
  atomic_uint drop_count;
} KeptCopies;

// What all jobs share.
typedef struct {
  Settings settings;
  const Backend *backend;
  Device *device;
  DeviceFacts facts;
  Compiler compiler;
  int64_t host_bytes;
  Pool pool;
  KeptCopies kept;
  Cache derived; // see job_derive
  _Atomic int64_t derived_bytes;
  Cache buffers; // the clients' registered ones, mapped
  Cache modules;
  Turns turns;
  GmHatch *hatch;
  pthread_mutex_t sending;
  pid_t predecessor; // of a worker that was a spare
  double took_over;
} Runtime;

// Something that a job gives back when it ends.
typedef struct Holding {
  struct Holding *next;
  enum {
    HOLDS_BLOCK,
    HOLDS_HOST_MEMORY,
    HOLDS_MAPPING,
    HOLDS_KEPT_COPY,
    HOLDS_DERIVED,
    HOLDS_BUFFER,
    HOLDS_MODULE
  } kind;
  Block block;
  CacheEntry *entry;
} Holding;

typedef struct {
  Kernel *kernel;
  Launch first; // the shape of its first launch
  int64_t count;
} LaunchRecord;

// The bytes that a job's plan says it will take later.
typedef struct {
  double device, host;
  double results;       // of all kinds
  double in_reply_room; // results that need none of the job's own memory
  bool is_final;        // the plan is over
  double ceiling;       // then, the most that the job should hold
} Reserved;

struct JobPrivate {
  Runtime *runtime;
  Stream *stream;
  const atomic_bool *cancelled;
  Holding *holdings;
  int64_t device_bytes, host_bytes; // the footprint so far
  Reserved reserved;
  int64_t reply_used; // bytes of the request's `reply_room`
  int64_t uploaded_bytes;
  int64_t items_done; // of a batch, in the pieces before this one
  double compile_seconds, copy_seconds;
  double pause_seconds, paused_seconds; // of compiling: since its last launch, and between earlier ones
  bool read_from_disk, compiled;        // some kernel that it needed
  double last_progress;
  char plan[256];
  char warning[640];
  LaunchRecord launches[EXPLAINED_KERNELS];
  int kernel_count;
  GmDense winning_blocks, winning_threads; // on the host; no data if there is no winner to explain
  bool is_hurried;                         // it is being tried as a quick job
  bool may_signal;
  unsigned *signal; // see job_signal
  bool hands_back;
  bool lacks_memory; // it failed for want of device memory
  bool unchecked;    // a kernel was launched since the status word was last read
};

struct Kernel {
  struct Kernel *next;
  Function function;
};

// ---- link.c: messages to the daemon. Each frees the writer; the process ends if the daemon has gone.

void send_to_daemon(Runtime *runtime, GmWriter *message);
void send_error(Runtime *runtime, uint64_t id, const GmError *error);
void send_notice(Runtime *runtime, const char *method);
void send_ready(Runtime *runtime);
void send_memory_use(Runtime *runtime);
_Noreturn void exit_with_notice(Runtime *runtime, const char *method, const GmError *error);

// ---- standby.c

void stand_by(Runtime *runtime, Stream *stream, GmReader *reader); // until the daemon calls on this spare

// A lost worker holds its device memory until its process is gone.
bool predecessor_remains(const Runtime *runtime);
bool outwait_predecessor(Job *job);

// ---- runner.c

// Fills job->reply or job->error, and leaves nothing running on the stream.
void run_job(Job *job);

// Takes the family from `plan` to `free`, adding its entries to job->reply.
void run_family(Job *job, const JobFamily *family);
void start_reply(Job *job); // afresh

// ---- pieces.c

void refuse_whole_if_forced(Job *job); // by `piece_items`, as if the batch did not fit
bool batch_may_be_cut(const Job *job);

// For a batch whose first try lacked memory: runs it in pieces, and writes the result of them all.
void run_in_pieces(Job *job, const JobFamily *family);

// ---- memory.c

// A new, empty holding, so that recording a resource cannot fail once it is acquired. NULL on failure.
Holding *job_hold(Job *job);
void job_release_holdings(Job *job);
Block job_take_block(Job *job, int64_t bytes); // neither charged nor held

// ---- footprint.c

bool job_charge_device(Job *job, int64_t bytes);
bool job_charge_host(Job *job, int64_t bytes);
void close_reservations(Job *job); // after `plan`: refuses a job whose whole footprint would not fit

// ---- inputs.c

void kept_copies_init(Runtime *runtime);
void kept_copies_drop(Runtime *runtime, uint64_t serial);
bool kept_was_dropped(Runtime *runtime, uint64_t name); // lately; also for a derived name

// ---- derived.c

void derived_init(Runtime *runtime);
void derived_release(Runtime *runtime, CacheEntry *entry);

// ---- buffers.c

void buffers_init(Runtime *runtime);
bool is_worth_mapping(const GmDense *dense); // in a registered buffer, and large
bool upload_from_buffer(Job *job, void *to, const GmDense *from, bool beside);

int64_t reply_room_bytes(Job *job); // 0 if the client offers none

// Writes the array's value to job->reply, if the client's buffer has room for it. False only if it has not.
bool write_into_buffer(Job *job, GmDense array, bool on_host);

// ---- quick.c

// Called before whatever can block. A job that is being tried as a quick one fails here.
bool job_may_wait(Job *job);
const void *quick_input(Job *job, const GmDense *dense);

// ---- kernels.c

void record_launch(struct JobPrivate *own, Kernel *kernel, Launch launch);
void modules_init(Runtime *runtime);
const char *module_source(const Module *module);

// ---- results.c

void write_run(Job *job, double kernel_seconds);
void write_plan(Job *job, GmOpenMap *map);

// ---- explain.c

void write_explanation(Job *job);

#endif
