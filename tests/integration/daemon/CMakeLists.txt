# The real daemon round a worker that fails on request.
add_executable(gpumatd-scripted scripted_worker.c scripted_journal.c)
target_link_libraries(gpumatd-scripted PRIVATE gpumat_daemon)

add_library(daemon_test_fixture STATIC fixture.c)
target_link_libraries(daemon_test_fixture PUBLIC gpumat_test_support)
add_dependencies(daemon_test_fixture gpumatd-scripted)

foreach(area gpus metrics service wire kept time supervision spare limits lifecycle real_worker)
  gpumat_test(test_daemon_${area} SOURCES ${area}_test.c LIBRARIES daemon_test_fixture)
endforeach()
target_include_directories(daemon_test_fixture PUBLIC .)
