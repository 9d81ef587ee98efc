// A scene as a formula for the iterate engine. A step has these parts, in order: the sources of H, the curls
// and their PML, the sources of E, and the records.
#ifndef GPUMAT_GPU_JOBS_FDTD_FORMULA_H
#define GPUMAT_GPU_JOBS_FDTD_FORMULA_H

#include "gpu/jobs/fdtd/drive.h"

enum { MOST_SCENE_INPUTS = FACTORS + 2 * AXES + FIELDS + 1 };

typedef struct {
  // Given
  const Scene *scene;
  const Drive *drive;
  const void *table; // of the drive, on the device
  int64_t rows;      // of that table and of the records
  bool records_probes;
  bool is_filmed[FIELDS]; // has a record of all its cells, named "film_" and its own name
  // Made
  Text text;
  Input inputs[MOST_SCENE_INPUTS];
  int input_count;
  const void *absorption[AXES][2]; // for E and for H
  int statements, first_curl, first_after_curls;
} SceneFormula;

// NULL with the error set. The program keeps pointers into `formula`.
Program *write_scene_formula(Job *job, SceneFormula *formula);

#endif
