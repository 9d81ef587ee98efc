gpumat_skeletons(arguments.h)
