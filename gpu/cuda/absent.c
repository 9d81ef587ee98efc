// Stands in for the CUDA back end in a build without the toolkit.
#include "gpu/backend.h"

#include <stdlib.h>

static bool find_no_compiler(int architecture, Compiler *compiler, GmError *error) {
  (void)architecture, (void)compiler;
  return gm_fail(error, GM_NO_DEVICE,
                 "this build has no CUDA; install the CUDA toolkit, 12.8 or later, and build again");
}

static Device *refuse_to_open(int ordinal, DeviceFacts *facts, Compiler *compiler, GmError *error) {
  (void)facts;
  find_no_compiler(ordinal, compiler, error);
  return NULL;
}

static int refuse_to_compile(const char *path, const char *target) {
  (void)path, (void)target;
  return EXIT_FAILURE;
}

const Backend cuda_backend = {
    .name = "cuda", .open = refuse_to_open, .compile = refuse_to_compile, .find_compiler = find_no_compiler};
