target_sources(gpumat_gpu PRIVATE doctor.c)
