#include "gpu/cpu/code.h"

#include "gpu/system.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

_Static_assert(COMPILER_OUTPUT_FD == 3, "the command below names this descriptor");

// clang-format off
static const char *const COMMAND[] = {
    "cc", "-std=gnu11", "-O3", "-march=native", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math",
    "-fopenmp-simd", "-fwrapv", "-fno-strict-aliasing", "-Werror=implicit-function-declaration",
    "-pipe", "-fPIC", "-shared", "-s", "-o", "/proc/self/fd/3", "-x", "c", "-", "-lm", NULL};
// clang-format on

void cpu_describe_processor(const char *field, char *value, size_t size) {
  value[0] = '\0';
  FILE *file = fopen("/proc/cpuinfo", "re");
  if (!file)
    return;
  char *line = NULL;
  size_t capacity = 0;
  while (!value[0] && getline(&line, &capacity, file) > 1) { // a blank line ends the first processor
    const char *colon = strstr(line, ": ");
    if (colon && strncmp(line, field, strlen(field)) == 0)
      snprintf(value, size, "%.*s", (int)strcspn(colon + 2, "\n"), colon + 2);
  }
  free(line);
  fclose(file);
}

void cpu_find_compiler(Compiler *compiler) {
  if (!find_on_path("cc", compiler->path, sizeof compiler->path))
    return;
  char *identity = compiler->identity;
  size_t size = sizeof compiler->identity;
  for (const char *const *word = COMMAND; *word; word++)
    snprintf(identity + strlen(identity), size - strlen(identity), "%s ", *word);
  append_file_identity(identity, size, compiler->path);
  // Code for another processor may use instructions that this one lacks.
  const char *const fields[] = {"model name", "CPU part", "flags", "Features", "isa"};
  for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
    cpu_describe_processor(fields[i], identity + strlen(identity), size - strlen(identity));
}

int cpu_compile(const char *path, const char *target) {
  (void)target;
  const char *argv[sizeof COMMAND / sizeof *COMMAND];
  memcpy(argv, COMMAND, sizeof argv);
  argv[0] = path; // a compiler finds its parts from this
  execv(path, (char *const *)argv);
  fprintf(stderr, "cannot run %s: %s\n", path, strerror(errno));
  return EXIT_FAILURE;
}

// The loader knows a library by its path, so the descriptor in that path stays open while the code is loaded.
typedef struct {
  void *library;
  int fd;
  char path[32];
} Code;

void *cpu_load(Device *device, const void *image, size_t bytes, GmError *error) {
  Code *code = calloc(1, sizeof *code);
  if (!code) {
    gm_fail_memory(error);
    return NULL;
  }
  code->fd = memfd_create("gpumat-kernel", MFD_CLOEXEC);
  snprintf(code->path, sizeof code->path, "/proc/self/fd/%d", code->fd);
  if (code->fd < 0 || !write_all(code->fd, image, bytes)) {
    gm_fail(error, GM_OUT_OF_MEMORY, "cannot hold the compiled kernel: %s", strerror(errno));
  } else {
    code->library = dlopen(code->path, RTLD_NOW | RTLD_LOCAL);
    if (code->library)
      return code;
    gm_fail(error, GM_COMPILE_FAILED, "cannot load the compiled kernel: %s", dlerror());
  }
  cpu_unload(device, code);
  return NULL;
}

void cpu_unload(Device *device, void *loaded) {
  (void)device;
  Code *code = loaded;
  if (code->library)
    dlclose(code->library);
  bool still_loaded = code->library && dlopen(code->path, RTLD_NOW | RTLD_NOLOAD);
  if (code->fd >= 0 && !still_loaded)
    close(code->fd);
  free(code);
}

bool cpu_find(Device *device, void *code, Function *function, GmError *error) {
  (void)device;
  function->handle = dlsym(((Code *)code)->library, function->name);
  return function->handle ||
         gm_fail(error, GM_INTERNAL, "the compiled code has no kernel %s", function->name);
}
