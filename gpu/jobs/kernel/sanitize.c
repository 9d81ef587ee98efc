// Each tool watches a worker of its own, to which this process plays the daemon. They run side by side, in
// this process's group, and so end with it.
#include "gpu/jobs/kernel/sanitize.h"

#include "gpu/system.h"
#include "protocol/channel.h"
#include "protocol/entries.h"

#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORKER_FD = 3, LOG_FD = 4 };

// Not initcheck, since every array is given whole.
static const struct {
  const char *name, *kind, *option;
} TOOLS[] = {{"memcheck", "access", "--report-api-errors=no"},
             {"racecheck", "race", "--racecheck-report=hazard"},
             {"synccheck", "barrier", "--report-api-errors=no"}};
enum { TOOL_COUNT = sizeof TOOLS / sizeof *TOOLS };

typedef struct {
  const Job *job;
  char sanitizer[PATH_MAX], worker[PATH_MAX];
  Blob logs[TOOL_COUNT];
  GmError problems[TOOL_COUNT];
  atomic_int next_tool;
} Session;

bool find_sanitizer(char *path, size_t size) {
  const char *const roots[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda"};
  bool found = find_on_path("compute-sanitizer", path, size);
  for (size_t i = 0; !found && i < sizeof roots / sizeof *roots; i++)
    found = roots[i] && snprintf(path, size, "%s/bin/compute-sanitizer", roots[i]) < (int)size &&
            access(path, X_OK) == 0;
  return found;
}

// The arrays keep their positions among the descriptors, since all of those are sent again.
static bool send_job(const Job *job, int socket) {
  GmWriter writer = {0};
  gm_write_request_head(&writer, 1, job->method->name);
  GmOpenMap map = gm_open_map(&writer);
  const msgpack_object_map *params = &job->params->via.map;
  for (const msgpack_object_kv *entry = params->ptr; entry < params->ptr + params->size; entry++) {
    if (gm_text_is(&entry->key, "sanitize") || gm_text_is(&entry->key, "repeat") ||
        gm_text_is(&entry->key, "force"))
      continue;
    gm_write_text_key(&writer, &map, gm_text(&entry->key));
    gm_write_value(&writer, &entry->val);
  }
  entry_string(&writer, &map, "force",
               "unfenced"); // memcheck knows the exact size only of a plain allocation
  GmWriter whole = writer;
  whole.fds = job->request->fds;
  whole.fd_count = job->request->fd_count;
  bool sent = !writer.failed && gm_send(socket, &whole, &(size_t){0}, 0) == GM_IO_DONE;
  gm_writer_free(&writer);
  return sent;
}

// The worker's answer or its last notice; NULL if it gave neither.
static GmMessage *await_verdict(GmReader *reader, int socket) {
  GmError error = {0};
  while (gm_reader_fill(reader, socket, 0, &error) == GM_IO_DONE) {
    GmMessage *message;
    while (gm_reader_next(reader, &message, &(uint64_t){0}, &error) == GM_NEXT_MESSAGE) {
      if (message->kind == GM_REPLY || gm_get(message->params, "error"))
        return message;
      gm_message_free(message);
    }
  }
  return NULL;
}

// A tool stops a kernel at its first fault, so a sticky error is a verdict on the kernel and not on the tool.
static void converse(const Job *job, int socket, const char *tool, GmError *problem) {
  GmReader *reader = gm_reader_new((GmFrameLimits){SIZE_MAX / 4, SIZE_MAX / 256, 32});
  GmMessage *verdict = reader && send_job(job, socket) ? await_verdict(reader, socket) : NULL;
  const GmValue *failure = !verdict                    ? NULL
                           : verdict->kind == GM_REPLY ? verdict->failure
                                                       : gm_get(verdict->params, "error");
  GmError error = {0};
  if (failure)
    gm_error_read(failure, &error);
  if (!verdict || (failure && !(error.cuda.sticky && *error.cuda.kernel)))
    gm_fail(problem, GM_INTERNAL, "the kernel did not run under %s%s%s", tool, failure ? ": " : "",
            error.message);
  gm_message_free(verdict);
  gm_reader_free(reader);
}

static int spawn_tool(const Session *session, int tool, int socket, int log, pid_t *child) {
  char ordinal[16];
  snprintf(ordinal, sizeof ordinal, "%d", session->job->device->ordinal);
  const char *const argv[] = {session->sanitizer,
                              "--tool",
                              TOOLS[tool].name,
                              TOOLS[tool].option,
                              "--show-backtrace=no",
                              "--print-limit=1000",
                              "--target-processes=application-only",
                              "--log-file=/proc/self/fd/4",
                              session->worker,
                              "--worker",
                              session->job->device->label,
                              "--ordinal",
                              ordinal,
                              "--throwaway",
                              "1",
                              NULL};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int failure = posix_spawn_file_actions_adddup2(&actions, socket, WORKER_FD);
  if (!failure)
    failure = posix_spawn_file_actions_adddup2(&actions, log, LOG_FD);
  if (!failure)
    failure = posix_spawn(child, argv[0], &actions, NULL, (char *const *)argv, environ);
  posix_spawn_file_actions_destroy(&actions);
  return failure;
}

static void run_tool(Session *session, int tool) {
  GmError *problem = &session->problems[tool];
  int pair[2] = {-1, -1}, log = memfd_create("gpumat-sanitizer", MFD_CLOEXEC);
  pid_t child = 0;
  int failure = log >= 0 && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0
                    ? spawn_tool(session, tool, pair[1], log, &child)
                    : errno;
  close(pair[1]);
  if (failure)
    gm_fail(problem, GM_INTERNAL, "cannot start compute-sanitizer: %s", strerror(failure));
  else
    converse(session->job, pair[0], TOOLS[tool].name, problem);
  close(pair[0]);
  if (!failure && (waitpid(child, NULL, 0) != child || !read_whole_file(log, &session->logs[tool]) ||
                   !strstr(session->logs[tool].bytes, " SUMMARY: ")))
    gm_fail(problem, GM_INTERNAL, "%s ended without a summary", TOOLS[tool].name);
  close(log);
}

static bool run_tools(void *context, int rank, GmError *error) {
  (void)rank, (void)error;
  Session *session = context;
  for (int tool; (tool = atomic_fetch_add(&session->next_tool, 1)) < TOOL_COUNT;)
    run_tool(session, tool);
  return true;
}

// After an upgrade the program's path leads to another version, or nowhere.
static void find_own_program(char path[PATH_MAX]) {
  struct stat running, named;
  ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - 1);
  path[length > 0 ? length : 0] = '\0';
  if (stat("/proc/self/exe", &running) != 0 || stat(path, &named) != 0 || named.st_ino != running.st_ino)
    snprintf(path, PATH_MAX, "/proc/%d/exe", (int)getpid());
}

void sanitize(const Job *job, Sanitized *sanitized) {
  Session session = {job};
  if (!find_sanitizer(session.sanitizer, sizeof session.sanitizer)) {
    gm_fail(&sanitized->problem, GM_NOT_FOUND,
            "compute-sanitizer is not installed: it comes with the CUDA toolkit, and must be on the daemon's "
            "PATH or under its CUDA_HOME");
    return;
  }
  find_own_program(session.worker);
  run_on_threads(TOOL_COUNT, run_tools, &session, &sanitized->problem);
  for (int tool = 0; tool < TOOL_COUNT; tool++) {
    const char *log = session.logs[tool].bytes ? session.logs[tool].bytes : "";
    findings_read(&sanitized->findings, TOOLS[tool].kind, log);
    if (session.problems[tool].code != GM_OK)
      gm_fail(&sanitized->problem, GM_INTERNAL, "%s\n%.600s", session.problems[tool].message, log);
    free(session.logs[tool].bytes);
  }
}
