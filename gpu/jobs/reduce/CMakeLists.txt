gpumat_skeletons(args.h summary.h cpu_kernels.h block.cuh rows.cuh columns.cuh)
