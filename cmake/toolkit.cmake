# Finds CUDA 12.8 or later: CUDAToolkit_VERSION and its parts, CUDAToolkit_LIBRARY_DIR and CUDA::cudart_static.
#
# We need no nvcc, but CMake's own module does: given a CUDAToolkit_ROOT without one, as conda-forge's packages
# make, it would take another toolkit in silence.
if(NOT CUDAToolkit_ROOT OR EXISTS ${CUDAToolkit_ROOT}/bin/nvcc)
  find_package(CUDAToolkit 12.8 QUIET)
  return()
endif()

file(GLOB toolkit_roots ${CUDAToolkit_ROOT}/targets/*)
list(APPEND toolkit_roots ${CUDAToolkit_ROOT})
find_path(toolkit_headers cuda_runtime_api.h PATHS ${toolkit_roots} PATH_SUFFIXES include NO_DEFAULT_PATH)
find_file(toolkit_runtime libcudart_static.a PATHS ${toolkit_roots} PATH_SUFFIXES lib lib64 NO_DEFAULT_PATH)
set(toolkit_version 0)
if(toolkit_headers AND toolkit_runtime)
  file(STRINGS ${toolkit_headers}/cuda_runtime_api.h line REGEX "^#define +CUDART_VERSION ")
  string(REGEX MATCH "[0-9]+" toolkit_version "${line}")
endif()
if(toolkit_version GREATER_EQUAL 12080)
  math(EXPR CUDAToolkit_VERSION_MAJOR "${toolkit_version} / 1000")
  math(EXPR CUDAToolkit_VERSION_MINOR "${toolkit_version} % 1000 / 10")
  set(CUDAToolkit_VERSION ${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR})
  get_filename_component(CUDAToolkit_LIBRARY_DIR ${toolkit_runtime} DIRECTORY)
  add_library(CUDA::cudart_static STATIC IMPORTED)
  set_target_properties(CUDA::cudart_static PROPERTIES IMPORTED_LOCATION ${toolkit_runtime}
                                                       INTERFACE_INCLUDE_DIRECTORIES ${toolkit_headers})
  set(CUDAToolkit_FOUND TRUE)
endif()
unset(toolkit_headers CACHE)
unset(toolkit_runtime CACHE)
if(NOT CUDAToolkit_FOUND)
  message(FATAL_ERROR "${CUDAToolkit_ROOT} lacks cuda_runtime_api.h and libcudart_static.a of CUDA 12.8 or later")
endif()
