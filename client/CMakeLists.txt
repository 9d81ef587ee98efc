file(GLOB library_sources CONFIGURE_DEPENDS lib/*.c)
add_library(gpumat_client_objects OBJECT ${library_sources})
gpumat_expose_layer(gpumat_client_objects client)
target_link_libraries(gpumat_client_objects PUBLIC gpumat_protocol Threads::Threads)

# The archive holds the protocol's code too, so that a program needs only it and msgpack-c.
add_library(gpumat_client STATIC $<TARGET_OBJECTS:gpumat_client_objects> $<TARGET_OBJECTS:gpumat_protocol>)
gpumat_expose_layer(gpumat_client client)
target_link_libraries(gpumat_client PUBLIC gpumat_protocol Threads::Threads)

# Distributions do not build their archive of msgpack-c for use inside a shared library.
add_library(gpumat_client_shared SHARED $<TARGET_OBJECTS:gpumat_client_objects> $<TARGET_OBJECTS:gpumat_protocol>)
target_link_libraries(gpumat_client_shared PRIVATE ${MSGPACK_LDFLAGS} m Threads::Threads)
target_link_options(gpumat_client_shared PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/lib/exports.map)
if(NOT GPUMAT_SANITIZE)
  target_link_options(gpumat_client_shared PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(gpumat_client_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

configure_file(lib/gpumat.h ${PROJECT_BINARY_DIR}/include/gpumat.h COPYONLY)
foreach(library gpumat_client gpumat_client_shared)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME gpumat ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
endforeach()

# The command in bin/ needs only the C library, so it starts soonest and can be copied to another machine.
set(ZLIB_USE_STATIC_LIBS ON)
find_package(ZLIB QUIET)
if(NOT ZLIB_FOUND)
  unset(ZLIB_USE_STATIC_LIBS)
  find_package(ZLIB REQUIRED)
endif()

find_library(PNG_LIBRARY NAMES libpng16.a libpng.a png16 png)
find_package(PNG REQUIRED)

file(GLOB format_sources CONFIGURE_DEPENDS formats/*.c)
add_library(gpumat_formats STATIC ${format_sources})
gpumat_expose_layer(gpumat_formats client)
target_link_libraries(gpumat_formats PUBLIC gpumat_protocol PNG::PNG ZLIB::ZLIB)

file(GLOB picture_sources CONFIGURE_DEPENDS pictures/*.c)
add_library(gpumat_pictures STATIC ${picture_sources})
gpumat_expose_layer(gpumat_pictures client)
target_link_libraries(gpumat_pictures PUBLIC gpumat_protocol ${CMAKE_DL_LIBS})

find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)
find_library(JANSSON_LIBRARY NAMES libjansson.a jansson REQUIRED)

file(GLOB command_sources CONFIGURE_DEPENDS cli/*.c)
add_library(gpumat_command OBJECT ${command_sources})
target_include_directories(gpumat_command PRIVATE ${JANSSON_INCLUDE_DIR})
target_link_libraries(gpumat_command PUBLIC gpumat_client gpumat_pictures ${JANSSON_LIBRARY})

add_executable(gpumat)
target_link_libraries(gpumat PRIVATE gpumat_command gpumat_formats)

# The command that is installed. It takes the system's libpng and zlib, and so gets their security updates.
pkg_check_modules(SHARED_CODECS REQUIRED IMPORTED_TARGET libpng zlib)
add_executable(gpumat_installed $<TARGET_OBJECTS:gpumat_formats>)
target_link_libraries(gpumat_installed PRIVATE gpumat_command PkgConfig::SHARED_CODECS)
set_target_properties(gpumat_installed PROPERTIES OUTPUT_NAME gpumat RUNTIME_OUTPUT_DIRECTORY installed)
