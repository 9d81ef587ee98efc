foreach(area disk_cache families footprint pool sharing standby text)
  gpumat_test(test_runtime_${area} SOURCES ${area}_test.c LIBRARIES gpumat_gpu gpumat_test_notation)
endforeach()
