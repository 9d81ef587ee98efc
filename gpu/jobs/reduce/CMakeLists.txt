gpumat_skeletons(args.h)
