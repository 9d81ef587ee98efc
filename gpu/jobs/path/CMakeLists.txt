gpumat_skeletons(arguments.h step.h)
