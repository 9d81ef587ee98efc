add_library(gpumat_workload STATIC workload.c crowd.c)
target_link_libraries(gpumat_workload PUBLIC daemon_test_fixture m)
target_include_directories(gpumat_workload PUBLIC .)

# The daemon with the jobs of stray.c, on the real CUDA back end and on the double. Neither is installed.
function(gpumat_stray_daemon name backend)
  add_executable(${name} ${PROJECT_SOURCE_DIR}/daemon/main.c stray.c)
  target_link_libraries(${name} PRIVATE ${backend} gpumat_daemon)
  target_link_options(${name} PRIVATE LINKER:--wrap=job_family_named)
  add_dependencies(gpumat_workload ${name})
endfunction()
gpumat_stray_daemon(gpumatd-stray gpumat_gpu)

gpumat_test(test_soak SOURCES soak_test.c LIBRARIES gpumat_workload)
gpumat_test(test_chaos SOURCES chaos_test.c LIBRARIES gpumat_workload)
if(TARGET gpumat_double)
  gpumat_stray_daemon(gpumatd-stray-double gpumat_double)
endif()
