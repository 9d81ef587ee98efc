target_sources(gpumat_gpu PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/job.c)
