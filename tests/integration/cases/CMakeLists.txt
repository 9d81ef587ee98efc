add_library(gpumat_cases STATIC harness.c expect.c)
target_include_directories(gpumat_cases PUBLIC .)
target_link_libraries(gpumat_cases PUBLIC gpumat_test_support)
if(TARGET gpumatd-double)
  add_dependencies(gpumat_cases gpumatd-double)
endif()

gpumat_test(test_reduce_cases SOURCES reduce_cases.c reduce_expected.c LIBRARIES gpumat_cases)
gpumat_test(test_worker_cases SOURCES worker_cases.c LIBRARIES gpumat_cases)
gpumat_test(test_refusal_cases SOURCES refusal_cases.c LIBRARIES gpumat_cases)
gpumat_test(test_random_cases LIBRARIES gpumat_cases
            SOURCES random_cases.c random_expression.c random_iterate.c random_stencil.c random_wavefront.c trial.c)
foreach(area iterate iterate_plan wavefront wavefront_plan dtw)
  gpumat_test(test_${area}_cases SOURCES ${area}_cases.c LIBRARIES gpumat_cases)
endforeach()
gpumat_test(test_stencil_cases SOURCES stencil_cases.c LIBRARIES gpumat_cases)
gpumat_test(test_wavefront_reach_cases SOURCES wavefront_reach_cases.c LIBRARIES gpumat_cases)
gpumat_test(test_sequence_cases SOURCES sequence_cases.c sequence_oracle.c LIBRARIES gpumat_cases)

foreach(area fold product)
  gpumat_test(test_${area}_cases SOURCES ${area}_cases.c factors.c sparse_matrix.c LIBRARIES gpumat_cases)
endforeach()
gpumat_test(test_solver_cases SOURCES solver_cases.c sparse_matrix.c LIBRARIES gpumat_cases)

# The examples are embedded as the skeletons are, so that their test needs no source tree.
file(GLOB formulas CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.gm)
gpumat_embed(examples.c ${PROJECT_SOURCE_DIR}/examples ${formulas})
add_library(gpumat_examples STATIC ${CMAKE_CURRENT_BINARY_DIR}/examples.c)
target_include_directories(gpumat_examples PUBLIC ${PROJECT_SOURCE_DIR})
gpumat_test(test_iterate_example_cases LIBRARIES gpumat_cases gpumat_examples
            SOURCES iterate_example_cases.c sparse_matrix.c)
gpumat_test(test_top_cases SOURCES top_cases.c LIBRARIES gpumat_cases)
gpumat_test(test_wavefront_example_cases LIBRARIES gpumat_cases gpumat_examples
            SOURCES wavefront_example_cases.c sequence_oracle.c)
gpumat_test(test_wavefront_proof_cases SOURCES wavefront_proof_cases.c sequence_oracle.c LIBRARIES gpumat_cases)

foreach(area fdtd fdtd_physics)
  gpumat_test(test_${area}_cases SOURCES ${area}_cases.c maxwell.c LIBRARIES gpumat_cases)
endforeach()
