file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB skeletons CONFIGURE_DEPENDS skeletons/*)
target_sources(gpumat_gpu PRIVATE ${sources})
gpumat_skeletons(${skeletons} curls.h watch.h)
