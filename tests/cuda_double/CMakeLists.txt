# gpumatd-double: the daemon, with stand-ins for cudart and NVRTC that run kernels on the host. Never installed.
# It needs no toolkit. Its objects come before gpumat_gpu's archive, and so replace the real CUDA back end.
#
#   GPUMAT_DOUBLE_ORDER=reverse  runs warps, and the lanes in them, from last to first
#   GPUMAT_DOUBLE_NVRTC=1        also compiles each source with the real NVRTC, if it is there, for sm_75 and sm_90
#   GPUMAT_DOUBLE_RECORD=FILE    appends the skeletons of each source that passes the real NVRTC
#   GPUMAT_DOUBLE_SOURCES=DIR    saves each source, under a first line that names its skeletons
#   GPUMAT_DOUBLE_CACHE=DIR      keeps what was compiled and checked, for other executables and builds
#   GPUMAT_DOUBLE_BYTES=N        the size of the device's memory
#   GPUMAT_DOUBLE_SECONDS=60     a kernel that still spins after this long is reported as deadlocked
if(NOT TARGET gpumatd OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  message(STATUS "The CUDA test double is not built for ${CMAKE_SYSTEM_PROCESSOR}")
  return()
endif()

get_property(cuda_sources GLOBAL PROPERTY GPUMAT_CUDA_SOURCES)

add_library(gpumat_double OBJECT ${cuda_sources} block.c compiler.c device.c fibre.c kernels.c libraries.c
            real_compiler.c streams.c)
target_include_directories(gpumat_double PRIVATE .)
target_link_libraries(gpumat_double PUBLIC gpumat_gpu Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(compiler.c PROPERTIES COMPILE_DEFINITIONS SHIM_DIR="${CMAKE_CURRENT_SOURCE_DIR}"
  OBJECT_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/simulator.h;${CMAKE_CURRENT_SOURCE_DIR}/shim.cuh")
# ThreadSanitizer would lose its way among the fibres' stacks. It still sees streams, copies and all of the host's code.
set_source_files_properties(block.c fibre.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)

get_property(toolkit_libraries GLOBAL PROPERTY GPUMAT_CUDA_LIBRARY_DIR)
get_property(toolkit_major GLOBAL PROPERTY GPUMAT_CUDA_MAJOR)
if(toolkit_major)
  set(finder ${PROJECT_SOURCE_DIR}/gpu/cuda/nvrtc_library.c)
  target_sources(gpumat_double PRIVATE ${finder})
  set_source_files_properties(${finder} PROPERTIES COMPILE_DEFINITIONS nvrtc_open=real_nvrtc_open)
  target_compile_definitions(gpumat_double PRIVATE TOOLKIT_LIBRARY_DIR="${toolkit_libraries}"
                                                    TOOLKIT_MAJOR="${toolkit_major}")
endif()

add_executable(gpumatd-double ${PROJECT_SOURCE_DIR}/daemon/main.c)
target_link_libraries(gpumatd-double PRIVATE gpumat_double gpumat_daemon)
gpumat_test(test_cuda_double SOURCES double_test.c LIBRARIES gpumat_double gpumat_test_notation)
