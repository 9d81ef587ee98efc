gpumat_test(test_kernel SOURCES kernel_test.c examples_test.c occupancy_test.c sanitize_test.c main.c
            LIBRARIES daemon_test_fixture)
if(TARGET gpumatd-double)
  add_dependencies(test_kernel gpumatd-double)
endif()

# The examples are built in, so that the test runs from any path.
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/kernels/*.cu)
set_source_files_properties(examples_test.c PROPERTIES OBJECT_DEPENDS "${examples}"
                            COMPILE_DEFINITIONS EXAMPLES="${PROJECT_SOURCE_DIR}/examples/kernels/")
