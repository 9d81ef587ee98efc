foreach(area evaluate check refusals rewrites)
  gpumat_test(test_formula_${area} SOURCES ${area}_test.c fixture.c LIBRARIES gpumat_formula gpumat_test_notation)
endforeach()
