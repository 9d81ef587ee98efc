gpumat_skeletons(signature.h)
