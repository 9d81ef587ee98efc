target_sources(gpumat_gpu PRIVATE model.c occupancy.c)
