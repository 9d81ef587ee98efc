gpumat_test(test_frozen SOURCES frozen_test.c LIBRARIES daemon_test_fixture)
if(TARGET gpumatd-double)
  add_dependencies(test_frozen gpumatd-double)
endif()

# The exchanges are built in, so that the test runs from any path.
file(GLOB exchanges CONFIGURE_DEPENDS *.txt)
set_source_files_properties(frozen_test.c PROPERTIES OBJECT_DEPENDS "${exchanges}"
                            COMPILE_DEFINITIONS HERE="${CMAKE_CURRENT_SOURCE_DIR}/")
