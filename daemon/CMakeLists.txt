pkg_check_modules(LIBUV REQUIRED libuv)
pkg_check_modules(INIH REQUIRED inih)
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)
find_library(LIBUV_LIBRARY NAMES libuv_a.a libuv.a uv HINTS ${LIBUV_LIBRARY_DIRS} REQUIRED)
find_library(INIH_LIBRARY NAMES libinih.a inih HINTS ${INIH_LIBRARY_DIRS} REQUIRED)

# All but main, which a test build links with another worker.
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(gpumat_daemon STATIC ${sources})
gpumat_expose_layer(gpumat_daemon daemon)
target_include_directories(gpumat_daemon SYSTEM PUBLIC ${LIBUV_INCLUDE_DIRS} ${INIH_INCLUDE_DIRS})
target_link_libraries(gpumat_daemon PUBLIC gpumat_protocol ${LIBUV_LIBRARY} ${INIH_LIBRARY} PkgConfig::SYSTEMD
                                           Threads::Threads ${CMAKE_DL_LIBS})

add_executable(gpumatd main.c)
target_link_libraries(gpumatd PRIVATE gpumat_daemon gpumat_gpu)
