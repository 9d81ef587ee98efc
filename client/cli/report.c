#include "client/cli/report.h"

#include <string.h>
#include <sys/ioctl.h>

void print_safely(FILE *file, GmText text, bool lines) {
  for (size_t k = 0; k < text.length; k++) {
    unsigned char byte = (unsigned char)text.bytes[k];
    bool is_control = (byte < ' ' || byte == 0x7f) && !(lines && (byte == '\n' || byte == '\t'));
    fputc(is_control ? '?' : byte, file);
  }
}

static void print_line(const char *start, const char *text, bool lines) {
  fputs(start, stderr);
  print_safely(stderr, gm_text_of(text), lines);
  fputc('\n', stderr);
}

void report_note(const char *text) { print_line("gpumat: note: ", text, false); }

void report_warning(GmText text) {
  fputs("gpumat: warning: ", stderr);
  print_safely(stderr, text, true);
  fputc('\n', stderr);
}

void report_error(const GpumatError *error) {
  print_line("gpumat: ", error->message, true);
  if (*error->cuda.launch || *error->cuda.sync)
    fprintf(stderr, "  kernel %s: %s at launch, %s at synchronisation\n", error->cuda.kernel,
            error->cuda.launch, error->cuda.sync);
}

int terminal_width(int fd) {
  struct winsize size;
  return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}
