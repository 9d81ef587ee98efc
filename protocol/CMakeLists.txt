pkg_search_module(MSGPACK REQUIRED msgpack-c msgpack)
list(GET MSGPACK_LIBRARIES 0 msgpack_name)
find_library(MSGPACK_LIBRARY NAMES lib${msgpack_name}.a ${msgpack_name} HINTS ${MSGPACK_LIBRARY_DIRS} REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c table/*.c)
add_library(gpumat_protocol STATIC ${sources})
gpumat_expose_layer(gpumat_protocol protocol)
target_include_directories(gpumat_protocol SYSTEM PUBLIC ${MSGPACK_INCLUDE_DIRS})
target_link_libraries(gpumat_protocol PUBLIC ${MSGPACK_LIBRARY} m)
target_compile_options(gpumat_protocol PRIVATE -fno-semantic-interposition) # so that its small functions inline
