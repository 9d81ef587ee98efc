gpumat_skeletons(library.h multipliers.h passes.h steps.h)
