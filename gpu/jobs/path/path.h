// Paths through a wavefront's tables. Once the engine has the value, a tracer computes the tables again,
// whole or between checkpoints, and walks back from the returned cell through the winners of min and max.
#ifndef GPUMAT_GPU_JOBS_PATH_PATH_H
#define GPUMAT_GPU_JOBS_PATH_PATH_H

#include "gpu/formula/program.h"
#include "gpu/job.h"

#include "gpu/jobs/path/step.h"

typedef struct {
  const PathStep *steps; // first to last; a cell comes once for each table that it is visited in
  int64_t count;
  // The winner of the first step, if that is a read outside the table: a margin cell, or an edge. With no
  // steps, the returned cell itself. Its table is NONE where the winner is no read of a table.
  PathStep origin;
} Path;

typedef struct Tracer Tracer;

// For `count` items. Refuses a formula that has no single path, and reserves the paths' memory. It checks the
// request anew, as plans may rearrange their tree: pass that of the engine's program, which has the window.
Tracer *path_open(Job *job, const FormulaRequest *request, int64_t count);
void path_free(Tracer *tracer); // accepts NULL

// Takes the scratch, and compiles. `items` lists the items to trace, and must outlive the tracing; NULL means
// the first `count`.
bool path_prepare(Job *job, Tracer *tracer, const int64_t *items);

// While the items are not known, reserves what path_prepare would take for the largest.
bool path_reserve(Job *job, Tracer *tracer);

// Whether the items' tables differ in size, so that what was reserved for some of them is only an estimate.
bool path_sizes_differ(const Tracer *tracer);

// The steps that all paths together are reckoned to have. If they have more, the job may outgrow its plan.
double path_reckoned_steps(const Tracer *tracer);

// After the engine's last slice, with its frame.
void path_start(Job *job, Tracer *tracer, const Frame *frame);

// One slice, as JobFamily.advance.
Slice path_advance(Job *job, Tracer *tracer);

// After the last slice: one for each item that was asked for, in that order.
const Path *path_results(const Tracer *tracer);

// Writes paths to job->reply as n x 2 arrays of cells, in a batch of this shape: as one array if all are
// equally long, else as nested lists.
bool write_paths(Job *job, const Path *paths, int batch_rank, const int64_t *batch);
bool reserve_written_paths(Job *job, const Tracer *tracer); // what that takes

#endif
