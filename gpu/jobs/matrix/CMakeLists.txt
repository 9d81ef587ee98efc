file(GLOB matrices CONFIGURE_DEPENDS matrices/*)
gpumat_skeletons(${matrices})
