// What the sources add to the fields: a table with a row for each step, which the host works out a stretch of
// steps at a time. So every device gets the same numbers.
#ifndef GPUMAT_GPU_JOBS_FDTD_DRIVE_H
#define GPUMAT_GPU_JOBS_FDTD_DRIVE_H

#include "gpu/jobs/fdtd/scene.h"

// The auxiliary grid of a plane source: the same wave in one dimension, with nothing in its way. Node 0 is
// the face where it enters, and always has the pulse's value.
typedef struct {
  const Plane *plane;
  int64_t length;        // from the first face to the last
  int64_t first_column;  // of those for E, which those for H follow
  int64_t places;        // columns for each of the two
  double *e, *h;         // h[m] lies between e[m - 1] and e[m]
  double *stored, *loss; // of its own PML: for E, and then for H
  double factors[FACTORS], scale;
  int signs[2]; // from E and H here to those of the scene
} Line;

typedef struct {
  const Scene *scene;
  Site *sites; // the first columns are for these: each cell that has point sources, in order of field
  int64_t site_count;
  int64_t *column_of; // each point source
  Line lines[MOST_PLANES];
  int64_t columns;
  double *row;
  double total; // of the sizes of all pulses so far
} Drive;

bool open_drive(Job *job, const Scene *scene, Drive *drive);

// Rows must be asked for in order, from step 0. `table` has the working type.
void fill_drive(Drive *drive, int64_t first_step, int64_t steps, void *table);

// The column that has the incident E or H at this index along the wave's axis, times the gain of the field
// that it corrects. Without side faces, only the indices of the two end faces have one.
int64_t incident_column(const Line *line, Field field, int64_t index);

#endif
