// The plan for a scene of three axes. Its curls and PML, 30 statements on 18 arrays, run as one kernel that
// stores the PML's arrays only in their slabs. Sources and records are still the formula's statements.
#ifndef GPUMAT_GPU_JOBS_FDTD_VOLUME_H
#define GPUMAT_GPU_JOBS_FDTD_VOLUME_H

#include "gpu/jobs/fdtd/formula.h"
#include "gpu/jobs/iterate/iterate.h"

// Sets the iteration's plan, if this one suits the scene. For tests and tuning, `force` may give pack,
// threads, wide (packs of a tile) and chunk (its planes); if it names a plan, that runs the whole formula.
bool offer_volume_plan(Job *job, const SceneFormula *formula, Iteration *iteration);

#endif
