pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# These start first, so that no core is left alone with a long test at the end.
set(long_tests test_failing test_reduce_cases test_random_cases test_iterate_cases test_frozen test_path_cases
               test_iterate_plan_cases test_daemon_supervision)

# A cmocka program in bin/, registered with CTest.
function(gpumat_test name)
  cmake_parse_arguments(TEST "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${TEST_SOURCES})
  target_link_libraries(${name} PRIVATE PkgConfig::CMOCKA m ${TEST_LIBRARIES})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900)
  if(name IN_LIST long_tests)
    set_tests_properties(${name} PROPERTIES COST 100)
  endif()
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
