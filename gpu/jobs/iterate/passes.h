// The argument of the kernel that runs a stencil in patches. Compiled into the worker and into that kernel.
#ifndef GPUMAT_GPU_JOBS_ITERATE_PASSES_H
#define GPUMAT_GPU_JOBS_ITERATE_PASSES_H

enum { MOST_MEASURED_STEPS = 32 }; // of one pass: a lane for each

// How one axis is cut into tiles. Each starts `core` cells after the one before.
typedef struct {
  int low, high; // cells at each end of a tile that go stale during a pass
  int core, tiles;
} Cut;

typedef struct {
  Steps steps;
  Cut cut[3];
  int depth;         // steps in one pass
  int run_up;        // planes that a marching tile loads before those that it owns
  Share *changes;    // two sets, used in turn, of MOST_MEASURED_STEPS for each block
  int *needs_care;   // set by a kernel that is not CAREFUL when it meets a change that is not finite
  unsigned *tickets; // zero at each launch; NULL unless blocks take their tiles by ticket
} Passes;

#endif
