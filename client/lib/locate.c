#include "client/lib/locate.h"

#include "client/lib/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum {
  SOCKET_PATH_SIZE = sizeof((struct sockaddr_un){0}.sun_path),
  SOCKET_NAME_ROOM = 32,
  POLL_MICROSECONDS = 500,
  START_POLLS = 60000, // half a minute at least
  FIRST_PAUSE_POLLS = 20,
  MOST_STARTS = 7
};

// Jobs that differ in any of these must not share a daemon, or one would run on the other's GPU.
static const char *const scope_variables[] = {
    "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "JOB_ID"};

// -1 with errno set.
static int connect_to(const char *path) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  errno = ENAMETOOLONG;
  if (strlen(path) >= SOCKET_PATH_SIZE)
    return -1;
  memcpy(address.sun_path, path, strlen(path));
  int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  while (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) != 0) {
    int number = errno;
    if (number != EINTR) {
      close(fd);
      fd = -1;
      errno = number;
    }
  }
  return fd;
}

static bool is_program_in(const char *folder, size_t length, char program[PATH_MAX], struct stat *status) {
  return *folder == '/' && snprintf(program, PATH_MAX, "%.*s/gpumatd", (int)length, folder) < PATH_MAX &&
         stat(program, status) == 0 && S_ISREG(status->st_mode) && access(program, X_OK) == 0;
}

static bool find_program(char program[PATH_MAX], struct stat *status, GmError *error) {
  char own[PATH_MAX] = "";
  const char *slash = readlink("/proc/self/exe", own, sizeof own - 1) > 0 ? strrchr(own, '/') : NULL;
  if (slash && is_program_in(own, (size_t)(slash - own), program, status))
    return true;
  for (const char *folder = secure_getenv("PATH"); folder && *folder;) {
    size_t length = strcspn(folder, ":");
    if (is_program_in(folder, length, program, status))
      return true;
    folder += length + (folder[length] == ':');
  }
  return gm_fail(error, GM_NO_DAEMON,
                 "no daemon is running, and there is no gpumatd beside this program or on PATH; "
                 "install gpumat, or name a daemon's socket in GPUMAT_SOCKET");
}

static bool is_ours_alone(const char *folder) {
  struct stat status;
  return (mkdir(folder, 0700) == 0 || errno == EEXIST) && lstat(folder, &status) == 0 &&
         S_ISDIR(status.st_mode) && status.st_uid == geteuid() && (status.st_mode & 077) == 0;
}

// After su or in a batch job, XDG_RUNTIME_DIR may be another user's or gone.
static bool find_folder(char *folder, size_t size, GmError *error) {
  const char *runtime = secure_getenv("XDG_RUNTIME_DIR");
  struct stat status;
  if (!runtime || *runtime != '/' || stat(runtime, &status) != 0 || status.st_uid != geteuid() ||
      (size_t)snprintf(folder, size, "%s/gpumat", runtime) >= size)
    snprintf(folder, size, "/tmp/gpumat-%u", geteuid());
  return is_ours_alone(folder) ||
         gm_fail(error, GM_NO_DAEMON,
                 "%s must be a folder that only you own and can enter (mode 700); mend it, or set "
                 "XDG_RUNTIME_DIR to a folder of your own",
                 folder);
}

static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size) { // FNV-1a
  for (size_t k = 0; k < size; k++)
    hash = (hash ^ ((const unsigned char *)bytes)[k]) * UINT64_C(0x100000001b3);
  return hash;
}

static uint64_t scope_of(const struct stat *program) {
  int64_t build[] = {(int64_t)program->st_ino, program->st_size, program->st_mtim.tv_sec,
                     program->st_mtim.tv_nsec};
  uint64_t hash = hash_bytes(UINT64_C(0xcbf29ce484222325), build, sizeof build);
  for (size_t k = 0; k < sizeof scope_variables / sizeof *scope_variables; k++) {
    const char *value = getenv(scope_variables[k]);
    hash = hash_bytes(hash, value ? "=" : "-", 1);
    if (value)
      hash = hash_bytes(hash, value, strlen(value) + 1);
  }
  return hash;
}

static void explain_failed_start(const char *program, const char *log, GmError *error) {
  char tail[512] = "";
  int fd = open(log, O_RDONLY | O_CLOEXEC);
  off_t size = fd >= 0 ? lseek(fd, 0, SEEK_END) : 0, room = sizeof tail - 1;
  ssize_t length = size > 0 ? pread(fd, tail, (size_t)room, size > room ? size - room : 0) : 0;
  if (fd >= 0)
    close(fd);
  if (length > 0 && tail[length - 1] == '\n')
    tail[length - 1] = '\0';
  const char *line_end = strrchr(tail, '\n');
  gm_fail(error, GM_NO_DAEMON, "%s did not start; %s ends with: %s", program, log,
          line_end ? line_end + 1 : tail);
}

// A daemon of ours that exits at once has lost a race to another, which will soon answer, or has met one that
// is leaving, or is broken. Only trying again, after longer and longer pauses, tells which.
static int start_and_connect(const char *program, const char *path, GmError *error) {
  char log[SOCKET_PATH_SIZE + sizeof ".log"];
  snprintf(log, sizeof log, "%s.log", path);
  int fd = -1, life = -1, starts = 0, pause = 0;
  for (int polls = 0; fd < 0 && polls < START_POLLS; polls++) {
    if (life < 0 && pause-- == 0) {
      if (starts == MOST_STARTS || (life = gm_spawn_daemon(program, path, log, error)) < 0)
        break;
      pause = FIRST_PAUSE_POLLS << starts++;
    }
    struct pollfd ended = {.fd = life};
    if (ppoll(&ended, 1, &(struct timespec){.tv_nsec = POLL_MICROSECONDS * 1000L}, NULL) > 0) {
      close(life);
      life = -1;
    }
    fd = connect_to(path);
  }
  if (life >= 0)
    close(life);
  if (fd < 0)
    explain_failed_start(program, log, error);
  return fd;
}

static bool is_our_own(int fd) {
  struct ucred peer;
  socklen_t size = sizeof peer;
  return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

// systemd's user service does not have the caller's environment, so it cannot stand in where that matters.
static int connect_user_service(const char *folder, char path[SOCKET_PATH_SIZE]) {
  for (size_t k = 0; k < sizeof scope_variables / sizeof *scope_variables; k++)
    if (getenv(scope_variables[k]))
      return -1;
  snprintf(path, SOCKET_PATH_SIZE, "%s/gpumat.sock", folder);
  return connect_to(path);
}

static int connect_started(const char *folder, char path[SOCKET_PATH_SIZE], GmError *error) {
  char program[PATH_MAX];
  struct stat status = {0};
  if (!find_program(program, &status, error))
    return -1;
  snprintf(path, SOCKET_PATH_SIZE, "%s/%016" PRIx64 ".sock", folder, scope_of(&status));
  int fd = connect_to(path);
  return fd >= 0 ? fd : start_and_connect(program, path, error);
}

static int connect_private(GmError *error) {
  char folder[SOCKET_PATH_SIZE - SOCKET_NAME_ROOM], path[SOCKET_PATH_SIZE];
  if (!find_folder(folder, sizeof folder, error))
    return -1;
  int fd = connect_user_service(folder, path);
  if (fd < 0)
    fd = connect_started(folder, path, error);
  if (fd < 0 || is_our_own(fd))
    return fd;
  close(fd);
  gm_fail(error, GM_NO_DAEMON, "another user's program listens on %s; remove that socket", path);
  return -1;
}

int gm_connect_daemon(const char *named, const char *system, GmError *error) {
  const char *path = named && *named ? named : secure_getenv("GPUMAT_SOCKET");
  if (path && *path) {
    int fd = connect_to(path);
    if (fd < 0)
      gm_fail(error, GM_NO_DAEMON,
              "no daemon answers at %s (%s); start `gpumatd --socket` there, or name no socket "
              "to get a private daemon",
              path, strerror(errno));
    return fd;
  }
  int fd = system && !getenv("CUDA_VISIBLE_DEVICES") ? connect_to(system) : -1;
  return fd >= 0 ? fd : connect_private(error);
}
