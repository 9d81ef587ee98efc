// Compiles a user's own CUDA source, as nvcc would by default. The exchange is described in gpu/foreign.h.
#include "gpu/cuda/nvrtc.h"
#include "gpu/system.h"
#include "gpu/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// NVRTC has none of these, though kernels include them out of habit. One file stands in for all.
static const char *const HEADER_NAMES[] = {"assert.h",       "cassert", "cfloat",   "climits", "cmath",
                                           "cstddef",        "cstdint", "cstdio",   "cstdlib", "cuda.h",
                                           "cuda_runtime.h", "float.h", "limits.h", "math.h",  "stddef.h",
                                           "stdint.h",       "stdio.h", "stdlib.h"};
enum { HEADER_COUNT = sizeof HEADER_NAMES / sizeof *HEADER_NAMES };

// Never NULL.
static char *fetch(void *program, int (*get_size)(void *, size_t *), int (*get)(void *, char *),
                   size_t *size) {
  if (get_size(program, size) != 0)
    *size = 0;
  char *bytes = calloc(1, *size + 1);
  if (!bytes || (*size > 0 && get(program, bytes) != 0))
    _exit(EXIT_FAILURE);
  return bytes;
}

static void *create_program(const Nvrtc *nvrtc, const char *source) {
  Text header = {0};
  text_skeleton(&header, "../cuda/libc.cuh");
  const char *headers[HEADER_COUNT];
  for (int i = 0; i < HEADER_COUNT; i++)
    headers[i] = header.bytes;
  void *program = NULL;
  bool made = !header.failed &&
              nvrtc->create(&program, source, "kernel.cu", HEADER_COUNT, headers, HEADER_NAMES) == 0;
  text_free(&header);
  return made ? program : NULL;
}

// The toolkit's headers, if it has them, lie beside its libraries.
static bool compile(const Nvrtc *nvrtc, void *program, const char *target) {
  const char *slash = strrchr(nvrtc->path, '/');
  int length = slash ? (int)(slash - nvrtc->path) : 0;
  char architecture[64], include[sizeof nvrtc->path + 32], libraries[sizeof include];
  snprintf(architecture, sizeof architecture, "--gpu-architecture=%s", target);
  snprintf(include, sizeof include, "-I%.*s/../include", length, nvrtc->path);
  snprintf(libraries, sizeof libraries, "-I%.*s/../include/cccl", length, nvrtc->path);
  const char *const options[] = {architecture,         "--std=c++17", "-lineinfo",
                                 "--ptxas-options=-v", include,       libraries};
  return nvrtc->compile(program, sizeof options / sizeof *options, options) == 0;
}

static bool translate(const Nvrtc *nvrtc, const char *entry, const char *source, const char *target) {
  void *program = create_program(nvrtc, source);
  if (!program || nvrtc->add_name(program, entry) != 0)
    return false;
  const char *symbol = NULL;
  bool compiled = compile(nvrtc, program, target) && nvrtc->lowered_name(program, entry, &symbol) == 0;
  size_t size;
  char *log = fetch(program, nvrtc->log_size, nvrtc->log, &size);
  char *image = compiled ? fetch(program, nvrtc->cubin_size, nvrtc->cubin, &size) : NULL;
  if (!compiled)
    fputs(log, stderr);
  bool written = compiled && write_all(COMPILER_OUTPUT_FD, symbol, strlen(symbol) + 1) &&
                 write_all(COMPILER_OUTPUT_FD, log, strlen(log) + 1) &&
                 write_all(COMPILER_OUTPUT_FD, image, size);
  free(image);
  free(log);
  return written;
}

int nvrtc_compile_foreign(const char *path, const char *target) {
  Nvrtc nvrtc;
  GmError error = {0};
  Blob input = {0};
  if (!nvrtc_open(path, &nvrtc, &error) || !read_whole_file(STDIN_FILENO, &input)) {
    gm_fail_memory(&error);
    fprintf(stderr, "%s\n", error.message);
    _exit(EXIT_FAILURE);
  }
  char *source = input.bytes;
  const char *entry = strsep(&source, "\n");
  _exit(source && translate(&nvrtc, entry, source, target) ? EXIT_SUCCESS : EXIT_FAILURE);
}
