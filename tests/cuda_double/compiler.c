// NVRTC's stand-in: compiles CUDA source against the shim with the host's `c++`. It runs in the compile
// child, so complaints go straight to standard error.
#include "gpu/cuda/nvrtc.h"
#include "gpu/runtime/disk_cache.h"
#include "gpu/skeletons.h"
#include "gpu/system.h"
#include "gpu/text.h"
#include "real_compiler.h"

#include <ctype.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

__asm__(".pushsection .rodata\n"
        "shim_source:\n"
        ".incbin \"" SHIM_DIR "/simulator.h\"\n"
        ".incbin \"" SHIM_DIR "/shim.cuh\"\n"
        ".byte 0\n"
        ".popsection\n");
extern const char shim_source[];

#ifdef __SANITIZE_ADDRESS__
#define CHECKS "-fsanitize=address,bounds,alignment", "-fno-sanitize-recover=all", "-g1"
#else
#define CHECKS "-s"
#endif

#define KERNEL_MARK "__global__"

typedef struct {
  const char *source;
  Blob library;
} Program;

#ifdef TOOLKIT_MAJOR
bool real_nvrtc_open(const char *path, Nvrtc *nvrtc, GmError *error);

static bool open_real_nvrtc(Nvrtc *real) {
  const char *asked = getenv("GPUMAT_DOUBLE_NVRTC");
  Nvrtc found;
  GmError error = {0};
  return asked && strcmp(asked, "1") == 0 && real_nvrtc_open(NULL, &found, &error) &&
         real_nvrtc_open(found.path, real, &error);
}
#else
static bool open_real_nvrtc(Nvrtc *real) {
  (void)real;
  return false;
}
#endif

// Runs a command with this standard input, and gives what it writes to standard output.
static bool run_filter(const char *const *argv, const char *input, Blob *output) {
  int in = memfd_create("source", MFD_CLOEXEC), out = memfd_create("output", MFD_CLOEXEC), status = -1;
  pid_t child;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, in, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, out, COMPILER_OUTPUT_FD);
  bool ran = write_all(in, input, strlen(input)) && lseek(in, 0, SEEK_SET) == 0 &&
             posix_spawnp(&child, argv[0], &actions, NULL, (char *const *)argv, environ) == 0 &&
             waitpid(child, &status, 0) == child && status == 0 && read_whole_file(out, output);
  posix_spawn_file_actions_destroy(&actions);
  close(in);
  close(out);
  return ran;
}

// A kernel's name is the word before the first bracket after its mark, once macros have been expanded.
static void append_entries(Text *unit, const char *expanded) {
  for (const char *mark = strstr(expanded, KERNEL_MARK); mark; mark = strstr(mark + 1, KERNEL_MARK)) {
    const char *end = mark + strcspn(mark, "(");
    while (isspace((unsigned char)end[-1]))
      end--;
    const char *name = end;
    while (name > mark && (isalnum((unsigned char)name[-1]) || name[-1] == '_'))
      name--;
    text_add(unit, "\nSIM_ENTRY(%.*s)\n", (int)(end - name), name);
  }
}

// The worker's own cache is tied to one executable. This one serves every build that compiles alike.
static DiskCache shared_cache(void) { return (DiskCache){getenv("GPUMAT_DOUBLE_CACHE"), INT64_C(1) << 30}; }

static bool build_unless_cached(const char *const *command, const char *unit, Blob *library) {
  const DiskCache cache = shared_cache();
  char identity[512] = "";
  for (const char *const *word = command; *word; word++)
    snprintf(identity + strlen(identity), sizeof identity - strlen(identity), "%s ", *word);
  DiskKey key = disk_cache_key(identity, unit);
  if (disk_cache_read(&cache, &key, library))
    return true;
  if (!run_filter(command, unit, library))
    return false;
  disk_cache_write(&cache, &key, *library);
  return true;
}

static bool compile_for_host(Program *program) {
  // clang-format off
  static const char *const EXPAND[] = {"c++", "-std=c++17", "-w", "-E", "-P", "-x", "c++", "-", NULL};
  static const char *const BUILD[] = {
      "c++", "-std=c++17", "-w", "-Og", CHECKS, "-D__global__=", "-ffp-contract=off", "-fwrapv",
      "-fno-strict-aliasing", "-fno-exceptions", "-fno-gnu-unique", "-pipe", "-fPIC", "-shared", "-nostdlib",
      "-o", "/proc/self/fd/3", "-x", "c++", "-", "-lm", "-lc", "-lgcc", NULL};
  // clang-format on
  Text unit = {0};
  Blob expanded = {0};
  text_append(&unit, shim_source);
  text_append(&unit, program->source);
  bool compiled = !unit.failed && run_filter(EXPAND, unit.bytes, &expanded);
  if (compiled)
    append_entries(&unit, expanded.bytes);
  compiled = compiled && !unit.failed && build_unless_cached(BUILD, unit.bytes, &program->library);
  free(expanded.bytes);
  text_free(&unit);
  return compiled;
}

static int create(void **made, const char *source, const char *name, int header_count,
                  const char *const *headers, const char *const *header_names) {
  (void)name, (void)header_count, (void)headers, (void)header_names;
  Program *program = *made = calloc(1, sizeof *program);
  if (program)
    program->source = source;
  return !program;
}

static void record_skeletons(const char *source) {
  const char *path = getenv("GPUMAT_DOUBLE_RECORD");
  int fd = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
  if (fd < 0)
    return;
  for (const Skeleton *skeleton = skeletons; skeleton->path; skeleton++)
    if (strstr(source, skeleton->source))
      dprintf(fd, "%s\n", skeleton->path);
  close(fd);
}

static void record_source(const char *source) {
  const char *folder = getenv("GPUMAT_DOUBLE_SOURCES");
  char path[4096];
  snprintf(path, sizeof path, "%s/XXXXXX.cu", folder ? folder : "");
  int fd = folder ? mkostemps(path, (int)strlen(".cu"), O_CLOEXEC) : -1;
  if (fd < 0)
    return;
  Text text = {0};
  text_append(&text, "//");
  for (const Skeleton *skeleton = skeletons; skeleton->path; skeleton++)
    if (strstr(source, skeleton->source))
      text_add(&text, " %s", skeleton->path);
  text_add(&text, "\n%s", source);
  if (text.failed || !write_all(fd, text.bytes, text.length))
    unlink(path);
  text_free(&text);
  close(fd);
}

static bool passes_real_nvrtc(const Nvrtc *real, const char *source) {
  const DiskCache cache = shared_cache();
  DiskKey key = disk_cache_key(real->path, source);
  Blob verdict;
  if (disk_cache_read(&cache, &key, &verdict))
    free(verdict.bytes);
  else if (real_nvrtc_accepts(real, source))
    disk_cache_write(&cache, &key, (Blob){(char[]){'y'}, 1});
  else
    return false;
  record_skeletons(source);
  return true;
}

static int compile(void *opaque, int option_count, const char *const *options) {
  (void)option_count, (void)options;
  Program *program = opaque;
  Nvrtc real;
  if (open_real_nvrtc(&real) && !passes_real_nvrtc(&real, program->source))
    return 1;
  record_source(program->source);
  return !compile_for_host(program);
}

static int log_size(void *program, size_t *size) {
  (void)program, (void)size;
  return 1; // there is no log
}

static int cubin_size(void *program, size_t *size) {
  *size = sizeof(size_t) + ((Program *)program)->library.size;
  return 0;
}

static int cubin(void *program, char *image) {
  const Blob *library = &((Program *)program)->library;
  memcpy(image, &library->size, sizeof library->size);
  memcpy(image + sizeof library->size, library->bytes, library->size);
  return 0;
}

static int destroy(void **program) {
  free(((Program *)*program)->library.bytes);
  free(*program);
  return 0;
}

static int add_name(void *program, const char *expression) {
  (void)program, (void)expression;
  return 0;
}

static int lowered_name(void *program, const char *expression, const char **symbol) {
  (void)program;
  *symbol = expression;
  return 0;
}

// 0.0 unless the real NVRTC checks each source too: that shows in `devices`, and keeps the caches apart.
static int version(int *major, int *minor) {
  Nvrtc real;
  *major = *minor = 0;
  return open_real_nvrtc(&real) ? real.version(major, minor) : 0;
}

static int architecture_count(int *count) {
  *count = 1;
  return 0;
}

static int architectures(int *known) {
  known[0] = 90;
  return 0;
}

bool nvrtc_open(const char *path, Nvrtc *nvrtc, GmError *error) {
  *nvrtc = (Nvrtc){"/proc/self/exe", version, architecture_count, architectures, create,  compile,
                   log_size,         NULL,    cubin_size,         cubin,         destroy, add_name,
                   lowered_name};
  Blob said = {0};
  bool has_compiler = path || run_filter((const char *[]){"c++", "--version", NULL}, "", &said);
  free(said.bytes);
  return has_compiler || gm_fail(error, GM_NO_DEVICE, "the CUDA test double needs a C++ compiler, `c++`");
}
