// The order in which a thread works through a stencil's updates, and the versions of each field that they
// make.
//
// A tile that stands still runs one step, over and over. A tile that marches along axis 0 holds a few planes
// of each version and runs several steps at once, each stage some planes behind those that it reads.
#ifndef GPUMAT_GPU_JOBS_ITERATE_STAGES_H
#define GPUMAT_GPU_JOBS_ITERATE_STAGES_H

#include "gpu/jobs/iterate/stencil.h"

// A field as loaded has its array's number; the result of stage s has MAX_ARRAYS + s.
enum { MOST_STAGES = MOST_UPDATES, MOST_VERSIONS = MAX_ARRAYS + MOST_STAGES };

typedef struct {
  int array;
  int lag;    // its newest plane is this far behind the front
  int planes; // that are kept; 0 if there is no such version
} Version;

typedef struct {
  const Update *update;
  int level;  // its step, among those that run at once
  int old;    // the version that it replaces
  int before; // the one that its change is measured from, or NONE
  short sources[MOST_TAPS];
} Stage;

typedef struct {
  const Stencil *stencil;
  bool marches;
  int levels;
  Stage stages[MOST_STAGES];
  int count;
  Version versions[MOST_VERSIONS];
  int last[MAX_ARRAYS]; // version of each field
} Stages;

// With `levels` 0 the tile stands still. False if there are too many stages.
bool plan_stages(const Stencil *stencil, const bool *watched, int levels, Stages *stages);

static inline int stage_version(const Stages *stages, const Stage *stage) {
  return MAX_ARRAYS + (int)(stage - stages->stages);
}

// How many planes back from a version's newest a stage finds the one at this offset from its own.
int age_of(const Stages *stages, const Stage *stage, int version, int offset);

#endif
