// The daemon's settings: defaults, then the configuration file, then the command line.
#ifndef GPUMAT_DAEMON_CONFIG_H
#define GPUMAT_DAEMON_CONFIG_H

#include "protocol/error.h"
#include "protocol/value.h"

#include <limits.h>
#include <sys/types.h>

// What is counted for each user id.
typedef enum {
  QUOTA_CONNECTIONS,
  QUOTA_DESCRIPTORS,
  QUOTA_QUEUED_JOBS,
  QUOTA_QUEUED_BYTES,
  QUOTA_UNREAD_BYTES,
  QUOTA_KEPT_ARRAYS,
  QUOTA_KEPT_BYTES,
  QUOTA_BUFFER_BYTES,
  QUOTA_COUNT
} Quota;

enum { MOST_GPUS = 64 };

// Which of CUDA's devices are cuda:0, cuda:1 and so on. With none, they all are, in CUDA's order.
typedef struct {
  int count;
  int ordinals[MOST_GPUS];
} GpuList;

typedef enum { USE_AUTO, USE_GPU, USE_CPU } DeviceChoice;
typedef enum { SPARE_AFTER_LOSS, SPARE_ALWAYS, SPARE_NEVER } SpareChoice;

typedef struct {
  char socket[PATH_MAX], cache_directory[PATH_MAX];
  DeviceChoice device;
  GpuList gpus;
  SpareChoice spare_worker;
  int64_t socket_mode, poll_microseconds;
  int64_t idle_ms, stop_ms, start_ms, hang_ms, source_ms;
  bool source_from_anyone, log_jobs;
  uid_t metrics_reader;
  int64_t quota[QUOTA_COUNT];
  int64_t running_jobs, pipeline;
  int64_t frame_bytes, frame_values, frame_depth, array_bytes, array_axes;
  // For the workers; 0 leaves their default.
  int64_t job_bytes, device_bytes, pool_ms, formula_terms, formula_depth, compile_seconds, compile_bytes,
      cache_bytes;
} Config;

void config_set_defaults(Config *config);
bool config_set(Config *config, const char *section, const char *name, const char *value, GmError *error);
bool config_read_file(Config *config, const char *path, GmError *error);
const char *config_quota_name(Quota quota);

int gpu_named(GmText name); // the N of cuda:N, or -1

#endif
