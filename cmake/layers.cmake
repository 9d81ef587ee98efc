# Lets `target` and its users write #include "layer/file.h" for this layer only. The source root is never an
# include directory, so an include from a layer that is not linked does not build.
function(gpumat_expose_layer target layer)
  set(root ${PROJECT_BINARY_DIR}/layers/${layer})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${layer} ${root}/${layer} SYMBOLIC)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${root}>)
endfunction()
