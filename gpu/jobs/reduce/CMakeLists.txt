target_sources(gpumat_gpu PRIVATE plan.c reduce.c reference.c request.c source.c windows.c)
gpumat_skeletons(args.h summary.h cpu_kernels.h block.cuh rows.cuh columns.cuh)
