if(NOT TARGET gpumat_double)
  return()
endif()

# gpumatd-failing: the daemon on the CUDA test double, with each function that trap.c wraps ready to fail.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS trap.c)
file(READ trap.c text)
string(REGEX MATCHALL "\n(ALLOCATOR|CUDA_CALL|CUDA_RELEASE|WRAPPER)\\([A-Za-z_]+" wrapped "${text}")
list(TRANSFORM wrapped REPLACE ".*\\(" "LINKER:--wrap=")

add_executable(gpumatd-failing ${PROJECT_SOURCE_DIR}/daemon/main.c trap.c)
target_include_directories(gpumatd-failing PRIVATE ../../cuda_double)
target_link_libraries(gpumatd-failing PRIVATE gpumat_double gpumat_daemon)
target_link_options(gpumatd-failing PRIVATE ${wrapped})

gpumat_test(test_failing SOURCES failing_test.c LIBRARIES gpumat_workload)
add_dependencies(test_failing gpumatd-failing)
