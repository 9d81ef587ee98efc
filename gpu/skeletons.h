// The kernel skeletons that the build embeds.
#ifndef GPUMAT_GPU_SKELETONS_H
#define GPUMAT_GPU_SKELETONS_H

typedef struct {
  const char *path, *source;
} Skeleton;

extern const Skeleton skeletons[]; // ends with a NULL path

#endif
