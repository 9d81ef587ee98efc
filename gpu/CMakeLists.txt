find_package(OpenMP REQUIRED COMPONENTS C)
find_path(MD_INCLUDE_DIR sha2.h REQUIRED)
find_library(MD_LIBRARY NAMES libmd.a md REQUIRED)

# Text is apart because the formula compiler prints into it.
add_library(gpumat_text STATIC text.c)
gpumat_expose_layer(gpumat_text gpu)

file(GLOB sources CONFIGURE_DEPENDS runtime/*.c cpu/*.c)
add_library(gpumat_gpu STATIC ${sources} occupancy.c system.c)
target_include_directories(gpumat_gpu PRIVATE ${MD_INCLUDE_DIR})
target_link_libraries(gpumat_gpu PUBLIC gpumat_protocol gpumat_text
                      PRIVATE OpenMP::OpenMP_C Threads::Threads ${MD_LIBRARY} ${CMAKE_DL_LIBS} m)

add_subdirectory(cuda)

# Embeds files for text_skeleton, which finds them by their path under gpu/jobs.
function(gpumat_skeletons)
  foreach(file ${ARGN})
    get_filename_component(path ${file} ABSOLUTE)
    set_property(GLOBAL APPEND PROPERTY GPUMAT_SKELETONS ${path})
  endforeach()
endfunction()

add_subdirectory(formula)
target_link_libraries(gpumat_gpu PUBLIC gpumat_formula)

# A folder of jobs/ is listed nowhere: its sources are built, its families registered and its skeletons/ embedded.
# It needs a CMakeLists.txt only to embed other files too.
file(GLOB job_sources CONFIGURE_DEPENDS jobs/*/*.c)
set(script ${PROJECT_SOURCE_DIR}/cmake/families.cmake)
set(template ${CMAKE_CURRENT_SOURCE_DIR}/jobs/families.c.in)
add_custom_command(
  OUTPUT families.c
  COMMAND ${CMAKE_COMMAND} "-DFILES=${job_sources}" -DTEMPLATE=${template} -DOUTPUT=families.c -P ${script}
  DEPENDS ${job_sources} ${template} ${script}
  VERBATIM)
target_sources(gpumat_gpu PRIVATE ${job_sources} ${CMAKE_CURRENT_BINARY_DIR}/families.c)

file(GLOB job_skeletons CONFIGURE_DEPENDS jobs/*/skeletons/*)
gpumat_skeletons(${job_skeletons} jobs/common/portable.h jobs/common/status.h jobs/common/threads.h cuda/libc.cuh)
file(GLOB lists CONFIGURE_DEPENDS jobs/*/CMakeLists.txt)
foreach(list ${lists})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

get_property(skeletons GLOBAL PROPERTY GPUMAT_SKELETONS)
gpumat_embed(skeletons.c ${CMAKE_CURRENT_SOURCE_DIR}/jobs ${skeletons})
target_sources(gpumat_text PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/skeletons.c)
