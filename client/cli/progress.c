#include "client/cli/progress.h"

#include "client/cli/report.h"
#include "client/formats/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { LINE_SIZE = 160, LONGEST_BAR = 30, SHORTEST_BAR = 6 };
static const double quiet_seconds = 0.5;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static double tolerance_of(const Command *command) {
  const GmParam *param = command_param(command, "tol");
  const char *text = command_setting(command, "tol");
  text = text || !param ? text : param->fallback;
  Number number;
  return text && number_scan(text, '.', &number) ? number.real : 0;
}

Progress progress_start(const Command *command) {
  const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
  double tolerance = tolerance_of(command);
  return (Progress){.on_terminal = isatty(STDERR_FILENO),
                    .in_colour = !(no_colour && *no_colour) && terminal && strcmp(terminal, "dumb") != 0,
                    .counts_steps = command_param(command, "steps") && !command_setting(command, "batch"),
                    .may_stop_early = tolerance > 0 || command_setting(command, "until"),
                    .tolerance = tolerance,
                    .started = now()};
}

// Residuals mostly fall by a steady factor, which tells when they will reach the tolerance. `is_bound` is set
// where only the limit on the steps is known. NaN if nothing is.
static double seconds_left(const Progress *progress, bool *is_bound) {
  Reading from = progress->past[0], to = progress->last;
  double seconds = to.seconds - from.seconds;
  double by_steps = to.done > from.done
                        ? seconds * (double)(progress->total - to.done) / (double)(to.done - from.done)
                        : NAN;
  double by_residual = seconds * log(to.residual / progress->tolerance) / log(from.residual / to.residual);
  bool is_falling = to.residual < from.residual && isfinite(by_residual);
  *is_bound = progress->may_stop_early && !is_falling;
  return is_falling ? fmax(fmin(by_steps, by_residual), 0) : by_steps;
}

static void write_duration(FILE *line, double seconds) {
  if (seconds < 100)
    fprintf(line, "%.0f s", ceil(seconds));
  else if (seconds < 100 * 60)
    fprintf(line, "%.0f min", seconds / 60);
  else
    fprintf(line, "%.3g h", seconds / 3600);
}

// Returns the share of the job that is done.
static double describe(const Progress *progress, FILE *line) {
  const Reading *last = &progress->last;
  bool is_bound;
  double left = seconds_left(progress, &is_bound), share = (double)last->done / (double)progress->total;
  if (progress->may_stop_early && left >= 0)
    share = last->seconds / (last->seconds + left);
  if (!progress->counts_steps)
    fprintf(line, "%.0f%%", floor(100 * share));
  else if (progress->may_stop_early)
    fprintf(line, "step %" PRId64, last->done);
  else
    fprintf(line, "step %" PRId64 " of %" PRId64, last->done, progress->total);
  if (!isnan(last->residual))
    fprintf(line, ", residual %.2e", last->residual);
  if (left >= 0) {
    fputs(is_bound ? ", at most " : ", ", line);
    write_duration(line, left);
    fputs(" left", line);
  }
  return fmin(fmax(share, 0), 1);
}

static int draw_bar(const Progress *progress, int width, double share) {
  fputs(progress->in_colour ? "[\033[32m" : "[", stderr);
  int filled = (int)(share * width);
  for (int k = 0; k < filled; k++)
    fputc('#', stderr);
  fprintf(stderr, "%s%*s] ", progress->in_colour ? "\033[0m" : "", width - filled, "");
  return width + 3;
}

// A job in the background must not write over what the user is typing.
static bool is_in_background(void) {
  pid_t group = tcgetpgrp(STDERR_FILENO);
  return group > 0 && group != getpgrp();
}

void progress_tick(Progress *progress) {
  double seconds = now() - progress->started, share = 0;
  char text[LINE_SIZE] = "";
  FILE *line;
  if (!progress->on_terminal || seconds < quiet_seconds || is_in_background() ||
      !(line = fmemopen(text, sizeof text, "w")))
    return;
  if (progress->total > 0)
    share = describe(progress, line);
  else
    fprintf(line, "working for %.1f s", seconds);
  fclose(line);
  // A line that reached the last column would wrap, and could not be drawn over.
  int room = terminal_width(STDERR_FILENO) - 1, bar = room / 4 < LONGEST_BAR ? room / 4 : LONGEST_BAR;
  fputc('\r', stderr);
  int length = progress->total > 0 && bar >= SHORTEST_BAR ? draw_bar(progress, bar, share) : 0;
  int owed = (progress->drawn < room ? progress->drawn : room) - length;
  progress->drawn = length + fprintf(stderr, "%-*.*s", owed > 0 ? owed : 0, room - length, text);
  fflush(stderr);
}

void progress_report(void *context, uint32_t id, int64_t done, int64_t total, double residual) {
  (void)id;
  Progress *progress = context;
  Reading reading = {now() - progress->started, done, residual};
  // Rates rest on the latter part of the job, which leaves out compiling and the first fast fall.
  if (total != progress->total || done < progress->last.done) {
    progress->past[0] = progress->past[1] = reading;
  } else if (reading.seconds > 1.5 * progress->past[1].seconds) {
    progress->past[0] = progress->past[1];
    progress->past[1] = reading;
  }
  progress->total = total;
  progress->last = reading;
  if (progress->on_terminal)
    return;
  fprintf(stderr, "gpumat: %" PRId64 " of %" PRId64 " after %.1f s", done, total, reading.seconds);
  if (!isnan(residual))
    fprintf(stderr, ", residual %.3g", residual);
  fputc('\n', stderr);
}

void progress_end(Progress *progress) {
  if (progress->drawn)
    fprintf(stderr, "\r%*s\r", progress->drawn, "");
  progress->drawn = 0;
  fflush(stderr);
}
