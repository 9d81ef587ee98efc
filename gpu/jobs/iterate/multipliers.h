// The arguments of our own kernels for large products. Compiled into the worker and into those kernels.
#ifndef GPUMAT_GPU_JOBS_ITERATE_MULTIPLIERS_H
#define GPUMAT_GPU_JOBS_ITERATE_MULTIPLIERS_H

typedef struct {
  const float *left, *right;
  float *out;
  long long left_stride, right_stride;
  int rows, columns, terms;
  const Status *status;
} TensorProduct;

// The entries that one chunk has in one band.
typedef struct {
  int end;   // in the chunk, once that is sorted by band
  int shift; // from there to their places in the band
} Segment;

typedef struct {
  const int *starts, *indices;
  const void *values, *vector;
  void *out;
  int rows, columns, entries, bands, chunks;
  int *first_rows, *band_starts; // one more than there are chunks, and bands
  Segment *segments;             // for each chunk, for each band
  unsigned short *sources;       // by band: an entry's column, within the band
  unsigned short *places;        // by chunk: an entry's place, within the chunk
  void *terms;                   // by band: the vector's cell for each entry
  void *tails;                   // for each chunk: its part of the row that it leaves unfinished
} BandedProduct;

#endif
