#include "client/cli/report.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const char clear_line[] = "\r\033[K";
static const double quiet_seconds = 0.5;

void print_safely(FILE *file, GmText text, bool lines) {
  for (size_t k = 0; k < text.length; k++) {
    unsigned char byte = (unsigned char)text.bytes[k];
    bool is_control = (byte < ' ' || byte == 0x7f) && !(lines && (byte == '\n' || byte == '\t'));
    fputc(is_control ? '?' : byte, file);
  }
}

static void print_line(const char *start, const char *text, bool lines) {
  fputs(start, stderr);
  print_safely(stderr, (GmText){text, strlen(text)}, lines);
  fputc('\n', stderr);
}

void report_note(const char *text) { print_line("gpumat: note: ", text, false); }

void report_error(const GpumatError *error) {
  print_line("gpumat: ", error->message, true);
  if (*error->cuda.launch || *error->cuda.sync)
    fprintf(stderr, "  kernel %s: %s at launch, %s at synchronisation\n", error->cuda.kernel,
            error->cuda.launch, error->cuda.sync);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

ProgressLine progress_start(void) {
  return (ProgressLine){.on_terminal = isatty(STDERR_FILENO), .started = now()};
}

void progress_show(void *line, uint32_t id, int64_t done, int64_t total, double residual) {
  (void)id;
  ProgressLine *progress = line;
  double seconds = now() - progress->started;
  if (progress->on_terminal && seconds < quiet_seconds)
    return;
  progress->drawn = progress->on_terminal;
  fprintf(stderr, "%s%" PRId64 " of %" PRId64 " after %.1f s",
          progress->on_terminal ? clear_line : "gpumat: ", done, total, seconds);
  if (!isnan(residual))
    fprintf(stderr, ", residual %.3g", residual);
  fputs(progress->on_terminal ? "" : "\n", stderr);
  fflush(stderr);
}

void progress_end(const ProgressLine *line) {
  if (line->drawn)
    fputs(clear_line, stderr);
  fflush(stderr);
}
