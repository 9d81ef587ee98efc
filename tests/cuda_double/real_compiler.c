// Has the real NVRTC check a source for sm_90 and sm_75. Compiling is most of the tests' time, so sm_75 gets
// only the front end where that is all that can object: it knows which built-ins each GPU has, but not which
// PTX.
#include "real_compiler.h"

#include "gpu/system.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// Compiles all the way to a cubin, as the product does, but gives the PTX.
static bool compile_for_sm_90(Nvrtc real, const char *source, Blob *ptx) {
  void *library = dlopen(real.path, RTLD_LAZY);
  void *get_size = dlsym(library, "nvrtcGetPTXSize"), *get = dlsym(library, "nvrtcGetPTX");
  memcpy(&real.cubin_size, &get_size, sizeof get_size);
  memcpy(&real.cubin, &get, sizeof get);
  int output = memfd_create("ptx", MFD_CLOEXEC);
  bool compiled = get_size && get && output >= 0 && nvrtc_compile_source(&real, source, "sm_90", output) &&
                  read_whole_file(output, ptx);
  close(output);
  return compiled;
}

// The toolkit's own loads and moves are inline PTX too, and are in nearly every kernel.
static bool has_own_ptx(const char *ptx, const char *source) {
  static const char MARK[] = "// begin inline asm";
  for (const char *at = ptx; (at = strstr(at, MARK));) {
    at += strlen(MARK);
    at += strspn(at, " \t\n");
    bool is_plain = strncmp(at, "ld.global.", 10) == 0 || strncmp(at, "mov.b", 5) == 0;
    if (!is_plain || memmem(source, strlen(source), at, strcspn(at, " \t\n")))
      return true;
  }
  return false;
}

static bool parses_for_sm_75(const Nvrtc *real, const char *source) {
  static const char *const OPTIONS[] = {"--gpu-architecture=sm_75", "--std=c++17", "--minimal",
                                        "--fdevice-syntax-only"};
  void *program;
  if (real->create(&program, source, "kernel.cu", 0, NULL, NULL) != 0)
    return false;
  bool parses = real->compile(program, sizeof OPTIONS / sizeof *OPTIONS, OPTIONS) == 0;
  real->destroy(&program);
  return parses;
}

bool real_nvrtc_accepts(const Nvrtc *real, const char *source) {
  Blob ptx = {0};
  bool accepts = compile_for_sm_90(*real, source, &ptx) &&
                 ((!has_own_ptx(ptx.bytes, source) && parses_for_sm_75(real, source)) ||
                  nvrtc_compile_source(real, source, "sm_75", -1));
  free(ptx.bytes);
  return accepts;
}
