# Python is not built with the sanitizers, so a sanitized build has nothing to add here.
if(NOT GPUMAT_SANITIZE)
  add_test(NAME test_python COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(test_python PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900 COST 100)
endif()
