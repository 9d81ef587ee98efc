#include "daemon/daemon.h"

#include <stdarg.h>
#include <stdio.h>

void daemon_log(const char *format, ...) {
  char line[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  fprintf(stderr, "gpumatd: %s\n", line);
}
