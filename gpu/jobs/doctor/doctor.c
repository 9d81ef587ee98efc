// `doctor`: tries what a worker needs, with the daemon's own rights and environment. It runs in a throwaway
// process, since a GPU that has been opened cannot be closed.
#include "gpu/foreign.h"
#include "gpu/jobs/kernel/sanitize.h"
#include "gpu/system.h"
#include "protocol/entries.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

// A warning is for what jobs can do without. A GPU that is installed but unusable has failed.
typedef enum { FINE, WARNING, FAILED } Verdict;

typedef struct {
  const char *name;
  Verdict verdict;
  GmError finding; // only its message is used
} Check;

enum { MOST_CHECKS = 8 };

typedef struct {
  int count;
  Check checks[MOST_CHECKS];
} State;

__attribute__((format(printf, 4, 5))) static void note(State *state, const char *name, Verdict verdict,
                                                       const char *format, ...) {
  Check *check = &state->checks[state->count++];
  *check = (Check){name, verdict};
  char text[sizeof check->finding.message];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  gm_fail(&check->finding, GM_INTERNAL, "%s", text);
}

// Whether there is one.
static bool check_driver(State *state) {
  static const char *const NODES[] = {"/dev/nvidiactl", "/dev/nvidia-uvm"};
  int version = cuda_backend.driver_version ? cuda_backend.driver_version() : 0;
  bool is_loaded = access("/proc/driver/nvidia/version", F_OK) == 0;
  for (size_t i = 0; is_loaded && i < sizeof NODES / sizeof *NODES; i++) {
    if (access(NODES[i], R_OK | W_OK) != 0) {
      note(state, "driver", WARNING,
           "cannot open %s (%s); run `nvidia-modprobe -u -c 0`, and give the daemon's user access to "
           "/dev/nvidia*",
           NODES[i], strerror(errno));
      return true;
    }
  }
  if (version > 0)
    note(state, "driver", FINE, "it supports CUDA %d.%d", version / 1000, version % 1000 / 10);
  else if (is_loaded)
    note(state, "driver", WARNING,
         "its kernel module is loaded, but libcuda.so.1 is not in use; install the driver's libraries, and "
         "the toolkit before building");
  else
    note(state, "driver", WARNING, "no NVIDIA driver is loaded; install one to use a GPU");
  return version > 0 || is_loaded;
}

static void check_toolkit(State *state, bool has_driver) {
  Compiler compiler;
  GmError error = {0};
  if (cuda_backend.find_compiler(0, &compiler, &error))
    note(state, "toolkit", FINE, "NVRTC is %s", compiler.path);
  else
    note(state, "toolkit", has_driver ? FAILED : WARNING, "%s", error.message);
}

static void check_gpu(State *state, bool has_driver) {
  DeviceFacts facts;
  Compiler compiler;
  GmError error = {0};
  Device *device = cuda_backend.open(0, &facts, &compiler, &error);
  long long unused = device ? cuda_backend.free_bytes(device) : 0;
  if (!device)
    note(state, "gpu", has_driver ? FAILED : WARNING, "%s; only the CPU can run jobs", error.message);
  else if (unused < facts.memory_bytes / 20)
    note(state, "gpu", WARNING, "%s has only %lld MiB free; nvidia-smi shows what holds the rest", facts.name,
         unused >> 20);
  else
    note(state, "gpu", FINE, "%s is %s (sm_%d), with %lld of %lld MiB free", facts.label, facts.name,
         facts.architecture, unused >> 20, (long long)facts.memory_bytes >> 20);
}

static void check_programs(State *state) {
  char path[PATH_MAX];
  if (find_sanitizer(path, sizeof path))
    note(state, "sanitizer", FINE, "%s", path);
  else
    note(state, "sanitizer", WARNING,
         "`kernel --sanitize` needs compute-sanitizer on the daemon's PATH, or under its CUDA_HOME");
  if (find_on_path("cc", path, sizeof path))
    note(state, "compiler", FINE, "%s", path);
  else
    note(state, "compiler", WARNING,
         "there is no `cc` on the daemon's PATH, so jobs on the CPU are slow; install gcc or clang");
}

static void check_cache(State *state, const Job *job) {
  const char *folder = job_cache_folder(job);
  if (!folder) {
    note(state, "cache", WARNING,
         "there is none, so each new worker compiles afresh; set `cache_directory` or GPUMAT_CACHE");
    return;
  }
  if (job_cache_works(job))
    note(state, "cache", FINE, "%s", folder);
  else
    note(state, "cache", WARNING,
         "%s is full or cannot be written, so each new worker compiles afresh; mend it, or set "
         "`cache_directory` or GPUMAT_CACHE",
         folder);
}

static bool plan(Job *job, void *opaque) {
  State *state = opaque;
  bool has_driver = check_driver(state);
  check_toolkit(state, has_driver);
  check_gpu(state, has_driver);
  check_programs(state);
  check_cache(state, job);
  job_describe_plan(job, "%d checks", state->count);
  return true;
}

static Slice advance(Job *job, void *state) {
  (void)job, (void)state;
  return SLICE_NONE;
}

static bool finish(Job *job, void *opaque) {
  static const char *const WORDS[] = {[FINE] = "ok", [WARNING] = "warning", [FAILED] = "failed"};
  const State *state = opaque;
  bool healthy = true;
  for (int i = 0; i < state->count; i++)
    healthy &= state->checks[i].verdict != FAILED;
  gm_write_bool(job_result(job, "healthy"), healthy);
  GmWriter *writer = job_result(job, "checks");
  gm_write_list(writer, (size_t)state->count);
  for (const Check *check = state->checks; check < state->checks + state->count; check++) {
    GmOpenMap map = gm_open_map(writer);
    entry_string(writer, &map, "name", check->name);
    entry_string(writer, &map, "state", WORDS[check->verdict]);
    entry_string(writer, &map, "finding", check->finding.message);
  }
  return true;
}

const JobFamily doctor_family = {
    .name = "doctor",
    .state_size = sizeof(State),
    .plan = plan,
    .advance = advance,
    .finish = finish,
    .never_faults = true,
};
