file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB matrices CONFIGURE_DEPENDS matrices/*)
target_sources(gpumat_gpu PRIVATE ${sources})
gpumat_skeletons(${matrices})
