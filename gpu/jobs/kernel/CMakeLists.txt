gpumat_skeletons(libc.cuh signature.h signature.cuh)
