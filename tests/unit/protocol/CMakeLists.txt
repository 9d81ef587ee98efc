foreach(area values arrays channel hatch methods)
  gpumat_test(test_protocol_${area} SOURCES ${area}_test.c LIBRARIES gpumat_test_notation Threads::Threads)
endforeach()
