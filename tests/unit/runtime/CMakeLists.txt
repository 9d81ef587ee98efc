foreach(area disk_cache families pool sharing text)
  gpumat_test(test_runtime_${area} SOURCES ${area}_test.c LIBRARIES gpumat_gpu gpumat_test_notation)
endforeach()
