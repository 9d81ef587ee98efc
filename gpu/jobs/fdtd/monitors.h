// Collects a scene's probes, snapshots and Fourier transforms, and looks out for fields that blow up.
#ifndef GPUMAT_GPU_JOBS_FDTD_MONITORS_H
#define GPUMAT_GPU_JOBS_FDTD_MONITORS_H

#include "gpu/jobs/fdtd/formula.h"

// Results and tables are in device memory, but for `host_phases`.
typedef struct {
  const Scene *scene;
  Kernel *kernel;                    // NULL off the GPU
  const Frame *frame;                // a plan may move the fields from one stretch to the next
  int fields[FIELDS], films[FIELDS]; // its arrays, or NONE; a stretch of one step needs no film but the field
  int tapped[FIELDS];                // the probes' own records, or the films
  void *tappings, *probes, *snapshots;
  double *sums, *phases, *host_phases;
} Monitors;

// Says what the formula must record, and in how many rows: the longest stretch of steps.
void plan_records(const Job *job, SceneFormula *formula);

bool reserve_results(Job *job, const SceneFormula *formula, Monitors *monitors);
bool open_monitors(Job *job, const SceneFormula *formula, const Program *program, const Frame *frame,
                   Monitors *monitors);

// The most steps that may run, after `done`, before the monitors must see the fields.
int64_t steps_until_seen(const Scene *scene, int64_t done);

// After a stretch. `driven` is the summed size of all pulses so far.
void run_monitors(Job *job, const Monitors *monitors, int64_t first_step, int64_t steps, double driven);

bool write_monitors(Job *job, const Monitors *monitors);

#endif
