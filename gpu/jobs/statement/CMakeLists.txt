gpumat_skeletons(work.h)
