gpumat_skeletons(library.h passes.h steps.h)
