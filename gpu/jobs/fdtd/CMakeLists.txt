gpumat_skeletons(curls.h watch.h)
