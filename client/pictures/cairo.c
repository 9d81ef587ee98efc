#include "client/pictures/cairo.h"

#include <dlfcn.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
// fontconfig holds its settings by offsets, which look like leaks.
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void) { return "leak:libfontconfig"; }
const char *__lsan_default_options(void);
const char *__lsan_default_options(void) { return "print_suppressions=0"; }
#endif

static bool find(void *library, const char *name, void *function) {
  void *address = dlsym(library, name);
  memcpy(function, (void *)&address, sizeof address);
  return address != NULL;
}

bool cairo_load(Cairo *cairo, GmError *error) {
  void *library = dlopen("libcairo.so.2", RTLD_LAZY);
#define AND_FIND(result, name, parameters) &&find(library, "cairo_" #name, (void *)&cairo->name)
  if (library CAIRO_FUNCTIONS(AND_FIND))
    return true;
  return gm_fail(
      error, GM_BAD_FILE,
      "pictures need the cairo library: install libcairo2 (Debian, Ubuntu) or cairo (Fedora, RHEL), "
      "or write .npy or .csv instead (%s)",
      dlerror());
}
