include(GNUInstallDirs)

# Files that name other installed files are made while installing, as only then is the prefix known: both
# `cmake --install --prefix` and CPack change it. Templates use GPUMAT_PREFIX, GPUMAT_BINDIR and so on.
configure_file(${CMAKE_CURRENT_LIST_DIR}/installing.cmake.in installing.cmake @ONLY)
install(SCRIPT ${PROJECT_BINARY_DIR}/installing.cmake)

# Installs NAME.in as NAME. Further arguments are NAME=VALUE, for the template to use too.
function(gpumat_install_template template folder)
  install(CODE "install_template(\"${CMAKE_CURRENT_SOURCE_DIR}/${template}\" \"${folder}\" \"${ARGN}\")")
endfunction()
