#include "gpu/runtime/compile.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

// The child's descriptors, all memory files: no pipe can fill up, and nothing is left on disk.
enum { SOURCE, LOG, IMAGE, FILE_COUNT };

static const char FOREIGN[] = "foreign"; // in place of a back end's name

static const double POLL_SECONDS = 0.002, GRACE_SECONDS = 0.02;

static bool open_files(int files[FILE_COUNT], const char *source) {
  for (int i = 0; i < FILE_COUNT; i++)
    files[i] = memfd_create("gpumat-compile", MFD_CLOEXEC);
  return files[SOURCE] >= 0 && files[LOG] >= 0 && files[IMAGE] >= 0 &&
         write_all(files[SOURCE], source, strlen(source)) && lseek(files[SOURCE], 0, SEEK_SET) == 0;
}

// A compiler makes many small blocks in a heap that grows page by page. Huge pages spare it most of its page
// faults. glibc passes over a name that it does not know, and the user's own setting, coming later, wins.
static char TUNABLES[] = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=0x2000000:"
                         "glibc.malloc.tcache_count=4000";

// NULL if memory has run out. Free only the list.
static char **child_environment(void) {
  size_t count = 0;
  while (environ[count])
    count++;
  char **list = malloc((count + 2) * sizeof *list);
  if (list) {
    list[0] = TUNABLES;
    memcpy(list + 1, environ, (count + 1) * sizeof *list);
  }
  return list;
}

// The child leads a process group, since killing `cc` alone leaves `cc1` running.
static int spawn(char *const *argv, const int files[FILE_COUNT], pid_t *child) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  sigset_t none, all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  const int given[] = {files[SOURCE], files[LOG], files[LOG], [COMPILER_OUTPUT_FD] = files[IMAGE]};
  char **environment = child_environment();
  int failure = environment ? 0 : ENOMEM;
  for (int fd = 0; fd <= COMPILER_OUTPUT_FD && !failure; fd++)
    failure = posix_spawn_file_actions_adddup2(&actions, given[fd], fd);
  if (!failure)
    failure = posix_spawn(child, "/proc/self/exe", &actions, &attributes, argv, environment);
  free(environment);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return failure;
}

// SIGTERM comes first so that `cc` removes its temporary files.
static void stop(pid_t child) {
  kill(-child, SIGTERM);
  sleep_seconds(GRACE_SECONDS);
  kill(-child, SIGKILL);
  while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
    continue;
}

static bool await(pid_t child, int64_t seconds, const atomic_bool *cancelled, int *status, GmError *error) {
  double deadline = clock_seconds() + (double)seconds;
  while (still_wanted(cancelled, error)) {
    pid_t ended = waitpid(child, status, WNOHANG);
    if (ended == child)
      return true;
    if (ended < 0)
      return gm_fail(error, GM_INTERNAL, "cannot wait for the compiler: %s", strerror(errno));
    if (clock_seconds() > deadline) {
      gm_fail(error, GM_COMPILE_FAILED,
              "compiling took more than the limit of %lld s; simplify the formula or source",
              (long long)seconds);
      break;
    }
    sleep_seconds(POLL_SECONDS);
  }
  stop(child);
  return false;
}

static bool collect(const int files[FILE_COUNT], int status, Blob *image, GmError *error) {
  if (WIFEXITED(status) && WEXITSTATUS(status) == 0)
    return read_whole_file(files[IMAGE], image) || gm_fail_memory(error);
  Blob log;
  const char *said = read_whole_file(files[LOG], &log) ? log.bytes : "";
  if (WIFSIGNALED(status))
    gm_fail(error, GM_COMPILE_FAILED, "the compiler died of signal %d, perhaps at its memory limit\n%s",
            WTERMSIG(status), said);
  else
    gm_fail(error, GM_COMPILE_FAILED, "the kernel did not compile\n%s", said);
  free(log.bytes);
  return false;
}

static bool run_child(const char *kind, const Compiler *compiler, CompileLimits limits, const char *source,
                      const atomic_bool *cancelled, Blob *image, GmError *error) {
  char seconds[24], bytes[24];
  snprintf(seconds, sizeof seconds, "%lld", (long long)limits.seconds);
  snprintf(bytes, sizeof bytes, "%lld", (long long)limits.bytes);
  const char *argv[] = {"gpumatd", "--compile", kind, compiler->path, compiler->target, seconds, bytes, NULL};
  int files[FILE_COUNT], status = 0;
  pid_t child = 0;
  int failure = open_files(files, source) ? spawn((char *const *)argv, files, &child) : errno;
  if (child <= 0 || failure)
    gm_fail(error, GM_BUSY, "cannot start the compiler: %s", strerror(failure));
  else if (await(child, limits.seconds, cancelled, &status, error))
    collect(files, status, image, error);
  for (int i = 0; i < FILE_COUNT; i++)
    if (files[i] >= 0)
      close(files[i]);
  return error->code == GM_OK;
}

bool compile_in_child(const Backend *backend, const Compiler *compiler, CompileLimits limits,
                      const char *source, const atomic_bool *cancelled, Blob *image, GmError *error) {
  return run_child(backend->name, compiler, limits, source, cancelled, image, error);
}

bool compile_foreign_in_child(const Compiler *compiler, CompileLimits limits, const char *input,
                              const atomic_bool *cancelled, Blob *output, GmError *error) {
  return run_child(FOREIGN, compiler, limits, input, cancelled, output, error);
}

// Address space that is taken already, which under a sanitizer is terabytes.
static rlim_t mapped_bytes(void) {
  char pages[32] = "";
  int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
  if (fd < 0)
    return 0;
  bool known = read(fd, pages, sizeof pages - 1) > 0;
  close(fd);
  return known ? strtoull(pages, NULL, 10) * (rlim_t)sysconf(_SC_PAGESIZE) : 0;
}

static void tighten(int resource, rlim_t most) {
  struct rlimit limit;
  if (getrlimit(resource, &limit) == 0 && most < limit.rlim_cur)
    setrlimit(resource, &(struct rlimit){most, most});
}

int compile_main(int argc, char **argv) {
  if (argc != 7) {
    fprintf(stderr, "gpumatd: --compile is for the worker's own use\n");
    return 2;
  }
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  tighten(RLIMIT_CORE, 0);
  tighten(RLIMIT_CPU, strtoull(argv[5], NULL, 10) + 1);      // ends what outlives a killed worker
  bool is_replaced = strcmp(argv[2], cpu_backend.name) == 0; // by `cc`, which starts with nothing mapped
  tighten(RLIMIT_AS, (is_replaced ? 0 : mapped_bytes()) + strtoull(argv[6], NULL, 10));
  if (strcmp(argv[2], FOREIGN) == 0 && cuda_backend.compile_foreign)
    return cuda_backend.compile_foreign(argv[3], argv[4]);
  const Backend *backend = strcmp(argv[2], cuda_backend.name) == 0 ? &cuda_backend : &cpu_backend;
  return backend->compile(argv[3], argv[4]);
}
