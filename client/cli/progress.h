// A job's progress on standard error: a bar on a terminal, and elsewhere plain lines if --progress asks.
#ifndef GPUMAT_CLIENT_CLI_PROGRESS_H
#define GPUMAT_CLIENT_CLI_PROGRESS_H

#include "client/cli/command.h"

typedef struct {
  double seconds; // since the start
  int64_t done;
  double residual; // or NaN
} Reading;

typedef struct {
  bool on_terminal, in_colour;
  bool counts_steps; // other jobs count in units that mean nothing to the user
  bool may_stop_early;
  double tolerance; // 0 if there is none
  double started;
  int64_t total;         // 0 until the first report
  Reading past[2], last; // rates are taken from the older of the past two
  int drawn;             // characters on the terminal's line
} Progress;

Progress progress_start(const Command *command);
void progress_report(void *context, uint32_t id, int64_t done, int64_t total, double residual);
void progress_tick(Progress *progress); // call it several times a second
void progress_end(Progress *progress);  // clears the line

#endif
