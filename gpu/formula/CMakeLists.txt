file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(gpumat_formula STATIC ${sources})
target_link_libraries(gpumat_formula PUBLIC gpumat_protocol gpumat_text m)
gpumat_skeletons(cell.h frame.h outcome.h random.h)
