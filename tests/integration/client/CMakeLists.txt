add_library(gpumat_test_process STATIC process.c)
target_link_libraries(gpumat_test_process PUBLIC gpumat_test_scratch)
add_dependencies(gpumat_test_process gpumat)

pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
gpumat_test(test_command SOURCES test_command.c LIBRARIES gpumat_test_process PkgConfig::JANSSON)
find_package(PNG REQUIRED)
gpumat_test(test_pictures SOURCES test_pictures.c LIBRARIES gpumat_test_process PNG::PNG ZLIB::ZLIB)
gpumat_test(test_mistakes SOURCES test_mistakes.c LIBRARIES gpumat_test_process)
gpumat_test(test_terminal SOURCES test_terminal.c LIBRARIES gpumat_test_process)
gpumat_test(test_private_daemon SOURCES test_private_daemon.c LIBRARIES gpumat_test_process)

# The shared library, found by a relative path so that the build folder can move.
gpumat_test(test_library SOURCES test_library.c LIBRARIES gpumat_client_shared gpumat_test_support)
set_target_properties(test_library PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
