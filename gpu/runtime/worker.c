// Starts the worker: its options and its device.
#include "gpu/worker.h"

#include "gpu/runtime/lanes.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static const int64_t HOST_POOL_BYTES = 256 << 20, DEVICE_POOL_SHARE = 8;

bool worker_is_asked_for(int argc, char **argv) {
  return argc > 1 && (strcmp(argv[1], "--worker") == 0 || strcmp(argv[1], "--compile") == 0);
}

static bool read_count(const char *text, int64_t *count) {
  char *end;
  *count = strtoll(text, &end, 10);
  return end != text && !*end && *count >= 0;
}

static bool read_device(const char *name, Settings *settings) {
  int64_t ordinal = 0;
  bool is_cuda = strncmp(name, "cuda:", 5) == 0 && read_count(name + 5, &ordinal) && ordinal <= INT16_MAX;
  settings->backend = is_cuda ? &cuda_backend : &cpu_backend;
  settings->label = name;
  settings->ordinal = ordinal;
  return is_cuda || strcmp(name, "cpu") == 0;
}

static bool read_option(const char *name, const char *value, Settings *settings) {
  if (strcmp(name, "--cache-dir") == 0) {
    settings->disk.folder = *value ? value : NULL;
    return true;
  }
  int64_t *count = strcmp(name, "--cache-bytes") == 0       ? &settings->disk.capacity
                   : strcmp(name, "--compile-seconds") == 0 ? &settings->compile.seconds
                   : strcmp(name, "--compile-bytes") == 0   ? &settings->compile.bytes
                   : strcmp(name, "--throwaway") == 0       ? &settings->throwaway
                   : strcmp(name, "--spare") == 0           ? &settings->spare
                   : strcmp(name, "--formula-terms") == 0   ? &settings->formula_terms
                   : strcmp(name, "--formula-depth") == 0   ? &settings->formula_depth
                   : strcmp(name, "--job-bytes") == 0       ? &settings->job_bytes
                   : strcmp(name, "--device-bytes") == 0    ? &settings->device_bytes
                   : strcmp(name, "--ordinal") == 0         ? &settings->ordinal
                   : strcmp(name, "--pool-ms") == 0         ? &settings->pool_ms
                   : strcmp(name, "--poll-us") == 0         ? &settings->poll_us
                   : strcmp(name, "--hatch") == 0           ? &settings->hatch_fd
                                                            : NULL;
  return count && read_count(value, count);
}

static bool read_settings(int argc, char **argv, Settings *settings) {
  const char *pool = getenv("GPUMAT_POOL"), *poison = getenv("GPUMAT_POISON");
  *settings = (Settings){.disk.capacity = 256 << 20,
                         .compile = {.seconds = 60, .bytes = INT64_C(4) << 30},
                         .job_bytes = INT64_MAX,
                         .device_bytes = INT64_MAX,
                         .pool_ms = 10000,
                         .pooled = !pool || strcmp(pool, "off") != 0,
                         .strict = getenv("GPUMAT_STRICT") != NULL,
                         .poison = poison && *poison ? (int)(strtol(poison, NULL, 0) & 0xff) : -1};
  bool valid = argc % 2 == 1 && read_device(argv[2], settings);
  for (int i = 3; valid && i < argc; i += 2)
    valid = read_option(argv[i], argv[i + 1], settings);
  settings->pooled &= !settings->throwaway; // a sanitizer sees a stray access only outside an allocation
  return valid;
}

// Under a cap, jobs plan as they would for a card of that size.
static void open_pool(Runtime *runtime) {
  const Settings *settings = &runtime->settings;
  bool on_host = runtime->backend->host_memory;
  int64_t idle_bytes = on_host ? HOST_POOL_BYTES : runtime->facts.memory_bytes / DEVICE_POOL_SHARE;
  pool_init(&runtime->pool, runtime->backend, runtime->device, settings->pooled ? (size_t)idle_bytes : 0);
  if (!on_host && settings->device_bytes < runtime->facts.memory_bytes) {
    runtime->facts.memory_bytes = settings->device_bytes;
    runtime->pool.limit = (size_t)settings->device_bytes;
  }
}

static void open_runtime(Runtime *runtime) {
  GmError error = {0};
  const Backend *backend = runtime->backend = runtime->settings.backend;
  runtime->device =
      backend->open((int)runtime->settings.ordinal, &runtime->facts, &runtime->compiler, &error);
  if (!runtime->device)
    exit_with_notice(runtime, "failed", &error);
  snprintf(runtime->facts.label, sizeof runtime->facts.label, "%s", runtime->settings.label);
  runtime->host_bytes = host_memory_bytes();
  open_pool(runtime);
  kept_copies_init(runtime);
  derived_init(runtime);
  buffers_init(runtime);
  modules_init(runtime);
  turns_init(&runtime->turns);
}

int worker_main(int argc, char **argv) {
  if (strcmp(argv[1], "--compile") == 0)
    return compile_main(argc, argv);
  Runtime runtime = {.sending = PTHREAD_MUTEX_INITIALIZER};
  if (!read_settings(argc, argv, &runtime.settings) || fcntl(DAEMON_FD, F_SETFD, FD_CLOEXEC) != 0) {
    fprintf(stderr, "gpumatd: --worker is for the daemon's own use\n");
    return 2;
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  signal(SIGINT, SIG_IGN);  // Ctrl-C reaches the whole group, and the daemon decides what follows
  signal(SIGXFSZ, SIG_IGN); // a limit on file sizes must fail a write to the cache, not the worker
  if (runtime.settings.hatch_fd) {
    runtime.hatch = gm_hatch_join((int)runtime.settings.hatch_fd); // the socket will do if this fails
    close((int)runtime.settings.hatch_fd);
  }
  open_runtime(&runtime);
  serve_on_lanes(&runtime);
}
