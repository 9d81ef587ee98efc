// Compiles CUDA source to a cubin.
#include "gpu/cuda/nvrtc.h"

#include "gpu/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_ARCHITECTURES = 256 };

// Our front end decides which products are fused, so that every executor rounds alike. `--minimal` leaves out
// the built-ins for textures and launches, which take time to declare.
static const char *const OPTIONS[] = {"--std=c++17", "--fmad=false", "--minimal", "-lineinfo", "-w"};
enum { OPTION_COUNT = sizeof OPTIONS / sizeof *OPTIONS };

// A cubin also runs on later GPUs of the same generation. 0 if NVRTC can make none that does.
static int nearest_target(const Nvrtc *nvrtc, int architecture) {
  int count = 0, known[MOST_ARCHITECTURES], nearest = 0;
  if (nvrtc->architecture_count(&count) != 0 || count > MOST_ARCHITECTURES ||
      nvrtc->architectures(known) != 0)
    return 0;
  for (int i = 0; i < count; i++)
    if ((architecture == 0 || (known[i] / 10 == architecture / 10 && known[i] <= architecture)) &&
        known[i] > nearest)
      nearest = known[i];
  return nearest;
}

bool nvrtc_describe(int architecture, Compiler *compiler, char *version, size_t version_size,
                    GmError *error) {
  Nvrtc nvrtc;
  int major = 0, minor = 0;
  if (!nvrtc_open(NULL, &nvrtc, error))
    return false;
  int target = nvrtc.version(&major, &minor) == 0 ? nearest_target(&nvrtc, architecture) : 0;
  snprintf(version, version_size, "NVRTC %d.%d", major, minor);
  if (target == 0)
    return gm_fail(error, GM_NO_DEVICE, "%s cannot compile for this GPU (sm_%d); build gpumat with %s",
                   version, architecture,
                   architecture > 0 && architecture < 75 ? "CUDA 12.9" : "a later CUDA toolkit");
  memcpy(compiler->path, nvrtc.path, sizeof compiler->path);
  snprintf(compiler->target, sizeof compiler->target, "sm_%d", target);
  char *identity = compiler->identity;
  size_t size = sizeof compiler->identity;
  snprintf(identity, size, "%s sm_%d", version, target);
  for (int i = 0; i < OPTION_COUNT; i++)
    snprintf(identity + strlen(identity), size - strlen(identity), " %s", OPTIONS[i]);
  append_file_identity(identity, size, nvrtc.path);
  return true;
}

bool nvrtc_find_compiler(int architecture, Compiler *compiler, GmError *error) {
  char version[32];
  return nvrtc_describe(architecture, compiler, version, sizeof version, error);
}

static bool write_output(void *program, int (*get_size)(void *, size_t *), int (*get)(void *, char *),
                         int fd) {
  size_t size = 0;
  char *bytes = get_size(program, &size) == 0 ? malloc(size + 1) : NULL;
  bool written = bytes && get(program, bytes) == 0 && write_all(fd, bytes, size);
  free(bytes);
  return written;
}

bool nvrtc_compile_source(const Nvrtc *nvrtc, const char *source, const char *target, int output) {
  char architecture[64];
  snprintf(architecture, sizeof architecture, "--gpu-architecture=%s", target);
  const char *options[OPTION_COUNT + 1] = {architecture};
  memcpy(options + 1, OPTIONS, sizeof OPTIONS);
  void *program;
  if (nvrtc->create(&program, source, "kernel.cu", 0, NULL, NULL) != 0)
    return false;
  bool compiled = nvrtc->compile(program, OPTION_COUNT + 1, options) == 0;
  if (!compiled)
    write_output(program, nvrtc->log_size, nvrtc->log, STDERR_FILENO);
  else if (output >= 0)
    compiled = write_output(program, nvrtc->cubin_size, nvrtc->cubin, output);
  nvrtc->destroy(&program);
  return compiled;
}

int nvrtc_compile(const char *path, const char *target) {
  Nvrtc nvrtc;
  GmError error = {0};
  Blob source = {0};
  bool ready =
      nvrtc_open(path, &nvrtc, &error) && (read_whole_file(STDIN_FILENO, &source) || gm_fail_memory(&error));
  if (!ready)
    fprintf(stderr, "%s\n", error.message);
  bool compiled = ready && nvrtc_compile_source(&nvrtc, source.bytes, target, COMPILER_OUTPUT_FD);
  free(source.bytes);
  _exit(compiled ? EXIT_SUCCESS : EXIT_FAILURE); // NVRTC's own clean-up takes time and serves nothing
}
