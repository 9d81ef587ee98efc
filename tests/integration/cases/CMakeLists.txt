add_library(gpumat_cases STATIC harness.c)
target_include_directories(gpumat_cases PUBLIC .)
target_link_libraries(gpumat_cases PUBLIC gpumat_test_support)
if(TARGET gpumatd-double)
  add_dependencies(gpumat_cases gpumatd-double)
endif()

