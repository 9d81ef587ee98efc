#include "gpu/system.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { NANOSECONDS = 1000000000, BRIEF_WAIT_NANOSECONDS = 20000000 };

double clock_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / NANOSECONDS;
}

void sleep_seconds(double seconds) {
  time_t whole = (time_t)seconds;
  nanosleep(&(struct timespec){whole, (long)((seconds - (double)whole) * NANOSECONDS)}, NULL);
}

static bool read_line(const char *path, char *line, int size) {
  FILE *file = fopen(path, "re");
  if (!file)
    return false;
  bool read = fgets(line, size, file) != NULL;
  fclose(file);
  return read;
}

// The tightest limit of this name on our control group and those above it, or 0. A second number divides the
// first, as the period does in cpu.max.
static double group_limit(const char *name) {
  char group[1024], path[1200], line[64];
  if (!read_line("/proc/self/cgroup", group, sizeof group) || strncmp(group, "0::/", 4) != 0)
    return 0;
  group[strcspn(group, "\n")] = '\0';
  double tightest = 0;
  for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
    *end = '\0';
    snprintf(path, sizeof path, "/sys/fs/cgroup%s/%s", group + 3, name);
    if (!read_line(path, line, sizeof line))
      continue;
    char *rest;
    double limit = strtod(line, &rest), period = strtod(rest, NULL);
    limit /= period > 0 ? period : 1;
    if (limit > 0 && (tightest == 0 || limit < tightest))
      tightest = limit;
  }
  return tightest;
}

int host_processors(void) {
  cpu_set_t set;
  int count =
      sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : (int)sysconf(_SC_NPROCESSORS_ONLN);
  double quota = group_limit("cpu.max");
  if (quota > 0 && quota < count)
    count = (int)quota;
  return count > 1 ? count : 1;
}

int64_t host_memory_bytes(void) {
  int64_t bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  double limit = group_limit("memory.max");
  return limit > 0 && limit < (double)bytes ? (int64_t)limit : bytes;
}

bool still_wanted(const atomic_bool *cancelled, GmError *error) {
  return !atomic_load(cancelled) || gm_fail(error, GM_CANCELLED, "the job was cancelled");
}

void wait_briefly(pthread_cond_t *condition, pthread_mutex_t *mutex) {
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  until.tv_nsec += BRIEF_WAIT_NANOSECONDS;
  until.tv_sec += until.tv_nsec / NANOSECONDS;
  until.tv_nsec %= NANOSECONDS;
  pthread_cond_timedwait(condition, mutex, &until);
}

typedef struct {
  pthread_t thread;
  bool (*work)(void *context, int rank, GmError *error);
  void *context;
  int rank;
  GmError error;
} Helper;

static void *help(void *argument) {
  Helper *helper = argument;
  helper->work(helper->context, helper->rank, &helper->error);
  return NULL;
}

bool run_on_threads(int count, bool (*work)(void *context, int rank, GmError *error), void *context,
                    GmError *error) {
  Helper *helpers = count > 1 ? calloc((size_t)count - 1, sizeof *helpers) : NULL;
  int started = 0;
  for (; helpers && started < count - 1; started++) {
    helpers[started] = (Helper){.work = work, .context = context, .rank = started + 1};
    if (pthread_create(&helpers[started].thread, NULL, help, &helpers[started]) != 0)
      break;
  }
  work(context, 0, error);
  for (int i = 0; i < started; i++) {
    pthread_join(helpers[i].thread, NULL);
    if (error->code == GM_OK)
      *error = helpers[i].error;
  }
  free(helpers);
  return error->code == GM_OK;
}

bool read_whole_file(int fd, Blob *blob) {
  struct stat facts;
  *blob = (Blob){0};
  if (fstat(fd, &facts) != 0 || !S_ISREG(facts.st_mode))
    return false;
  size_t size = (size_t)facts.st_size;
  char *bytes = malloc(size + 1);
  if (!bytes)
    return false;
  for (size_t done = 0; done < size;) {
    ssize_t got = pread(fd, bytes + done, size - done, (off_t)done);
    if (got < 0 && errno == EINTR)
      continue;
    if (got <= 0) {
      free(bytes);
      return false;
    }
    done += (size_t)got;
  }
  bytes[size] = '\0';
  *blob = (Blob){bytes, size};
  return true;
}

bool write_all(int fd, const void *bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t put = write(fd, (const char *)bytes + done, size - done);
    if (put < 0 && errno == EINTR)
      continue;
    if (put <= 0)
      return false;
    done += (size_t)put;
  }
  return true;
}

bool find_on_path(const char *program, char *path, size_t size) {
  const char *folders = getenv("PATH");
  for (folders = folders ? folders : "/usr/local/bin:/usr/bin:/bin"; *folders; folders += *folders == ':') {
    size_t length = strcspn(folders, ":");
    if (folders[0] == '/' && snprintf(path, size, "%.*s/%s", (int)length, folders, program) < (int)size &&
        access(path, X_OK) == 0)
      return true;
    folders += length;
  }
  path[0] = '\0';
  return false;
}

void append_file_identity(char *identity, size_t size, const char *path) {
  struct stat facts;
  size_t length = strlen(identity);
  if (stat(path, &facts) == 0)
    snprintf(identity + length, size - length, " %lld bytes of %lld;", (long long)facts.st_size,
             (long long)facts.st_mtime);
}
