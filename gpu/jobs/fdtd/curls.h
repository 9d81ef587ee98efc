// The argument of the kernel that does one step's curls in three dimensions. Compiled into the worker and
// into that kernel. Fields are in the order ex, ey, ez, hx, hy, hz.
#ifndef GPUMAT_GPU_JOBS_FDTD_CURLS_H
#define GPUMAT_GPU_JOBS_FDTD_CURLS_H

// What a step changes. The PML's memory of a derivative along an axis is a grid without that axis's gap.
typedef struct {
  void *fields[6];
  void *memories[6][3]; // by field and axis
} CurlState;

typedef struct {
  CurlState from, to;           // the same, on the CPU
  const void *absorption[3][2]; // by axis; for E and for H
  const void *factors[3];       // decay, E's gain and H's gain, where they are arrays
  double numbers[3];            // and where they are not
  const void *zeros;            // a row of them, for the CPU
  int extent[3], is_periodic[3];
  int slab[3], gap[3];   // the gap has no PML, and starts `slab` cells in
  int tile[3], tiles[3]; // on a GPU: the planes, rows and packs that a block owns
} Curls;

#endif
