file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB formulas CONFIGURE_DEPENDS formulas/*.gm)
target_sources(gpumat_gpu PRIVATE ${sources})
gpumat_skeletons(${formulas})
