// Finds and opens NVRTC's shared library.
#include "gpu/cuda/nvrtc.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIBRARY "libnvrtc.so." TOOLKIT_MAJOR

// NVRTC asks the loader for its built-ins by name, which fails outside the default path unless they are open.
static void open_builtins_beside(const char *path) {
  const char *slash = strrchr(path, '/');
  char pattern[4200];
  glob_t found;
  if (!slash)
    return;
  snprintf(pattern, sizeof pattern, "%.*s/libnvrtc-builtins.so." TOOLKIT_MAJOR ".*", (int)(slash - path),
           path);
  if (glob(pattern, 0, NULL, &found) != 0)
    return;
  for (size_t i = 0; i < found.gl_pathc; i++)
    dlopen(found.gl_pathv[i], RTLD_LAZY);
  globfree(&found);
}

static void *open_under(const char *root, const char *folder, const char *name) {
  char path[4096];
  if (!root || !*root || snprintf(path, sizeof path, "%s%s/%s", root, folder, name) >= (int)sizeof path)
    return NULL;
  return dlopen(path, RTLD_LAZY);
}

void *open_toolkit_library(const char *name) {
  const char *const places[][2] = {{getenv("CUDA_HOME"), "/lib64"}, {getenv("CUDA_HOME"), "/lib"},
                                   {getenv("CUDA_PATH"), "/lib64"}, {getenv("CUDA_PATH"), "/lib"},
                                   {TOOLKIT_LIBRARY_DIR, ""},       {"/usr/local/cuda", "/lib64"}};
  void *library = dlopen(name, RTLD_LAZY);
  for (size_t i = 0; !library && i < sizeof places / sizeof *places; i++)
    library = open_under(places[i][0], places[i][1], name);
  return library;
}

bool nvrtc_open(const char *path, Nvrtc *nvrtc, GmError *error) {
  if (path)
    open_builtins_beside(path);
  void *library = path ? dlopen(path, RTLD_LAZY) : open_toolkit_library(LIBRARY);
  if (!library)
    return gm_fail(error, GM_NO_DEVICE,
                   "NVRTC (" LIBRARY ") was not found; install the CUDA " TOOLKIT_MAJOR
                   " toolkit, or set CUDA_HOME to where it is");
  const struct {
    const char *name;
    void *slot;
  } calls[] = {
      {"nvrtcVersion", &nvrtc->version},
      {"nvrtcGetNumSupportedArchs", &nvrtc->architecture_count},
      {"nvrtcGetSupportedArchs", &nvrtc->architectures},
      {"nvrtcCreateProgram", &nvrtc->create},
      {"nvrtcCompileProgram", &nvrtc->compile},
      {"nvrtcGetProgramLogSize", &nvrtc->log_size},
      {"nvrtcGetProgramLog", &nvrtc->log},
      {"nvrtcGetCUBINSize", &nvrtc->cubin_size},
      {"nvrtcGetCUBIN", &nvrtc->cubin},
      {"nvrtcDestroyProgram", &nvrtc->destroy},
      {"nvrtcAddNameExpression", &nvrtc->add_name},
      {"nvrtcGetLoweredName", &nvrtc->lowered_name},
  };
  Dl_info origin = {0};
  for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
    void *function = dlsym(library, calls[i].name);
    if (!function || !dladdr(function, &origin))
      return gm_fail(error, GM_NO_DEVICE, LIBRARY " lacks %s; reinstall the CUDA toolkit", calls[i].name);
    memcpy(calls[i].slot, &function, sizeof function);
  }
  snprintf(nvrtc->path, sizeof nvrtc->path, "%s", origin.dli_fname);
  return true;
}
