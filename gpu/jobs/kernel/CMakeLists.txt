target_sources(gpumat_gpu PRIVATE arguments.c findings.c kernel.c launch.c sanitize.c source.c)
gpumat_skeletons(libc.cuh signature.h signature.cuh)
