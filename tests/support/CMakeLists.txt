set(root ${PROJECT_BINARY_DIR}/layers/support)
file(MAKE_DIRECTORY ${root})
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/support SYMBOLIC)

add_library(gpumat_test_notation STATIC notation.c)
target_include_directories(gpumat_test_notation PUBLIC ${root})
target_link_libraries(gpumat_test_notation PUBLIC gpumat_protocol PkgConfig::CMOCKA)

add_library(gpumat_test_support STATIC daemon.c client.c)
target_link_libraries(gpumat_test_support PUBLIC gpumat_test_notation)
add_dependencies(gpumat_test_support gpumatd)

if(GPUMAT_SANITIZE MATCHES thread)
  target_sources(gpumat_gpu PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/openmp_order.c)
  target_link_options(gpumat_gpu INTERFACE LINKER:--wrap=GOMP_parallel,--wrap=GOMP_atomic_start,--wrap=GOMP_atomic_end)
endif()
