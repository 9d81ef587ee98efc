gpumat_test(test_findings SOURCES findings_test.c LIBRARIES gpumat_gpu gpumat_test_notation)
gpumat_test(test_occupancy_model SOURCES occupancy_test.c LIBRARIES gpumat_gpu gpumat_test_notation)

# The toolkit's own calculator is a header, and needs no GPU.
get_property(toolkit_libraries GLOBAL PROPERTY GPUMAT_CUDA_LIBRARY_DIR)
if(toolkit_libraries AND EXISTS ${toolkit_libraries}/../include/cuda_occupancy.h)
  target_include_directories(test_occupancy_model SYSTEM PRIVATE ${toolkit_libraries}/../include)
  target_compile_definitions(test_occupancy_model PRIVATE HAS_CALCULATOR)
endif()
