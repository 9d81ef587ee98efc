add_library(gpumat_cases STATIC harness.c expect.c)
target_include_directories(gpumat_cases PUBLIC .)
target_link_libraries(gpumat_cases PUBLIC gpumat_test_support)
if(TARGET gpumatd-double)
  add_dependencies(gpumat_cases gpumatd-double)
endif()

gpumat_test(test_reduce_cases SOURCES reduce_cases.c reduce_expected.c LIBRARIES gpumat_cases)
gpumat_test(test_worker_cases SOURCES worker_cases.c LIBRARIES gpumat_cases)
gpumat_test(test_random_cases LIBRARIES gpumat_cases
            SOURCES random_cases.c random_expression.c random_iterate.c random_wavefront.c trial.c)
foreach(area iterate iterate_plan wavefront wavefront_plan dtw)
  gpumat_test(test_${area}_cases SOURCES ${area}_cases.c LIBRARIES gpumat_cases)
endforeach()
