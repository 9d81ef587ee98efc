file(GLOB formulas CONFIGURE_DEPENDS formulas/*.gm)
gpumat_skeletons(${formulas})
