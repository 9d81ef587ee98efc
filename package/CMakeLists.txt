# What `cmake --install` and the .deb hold, apart from the files in systemd/.
include(CMakePackageConfigHelpers)

install(TARGETS gpumatd gpumat_installed)
add_custom_target(gpumat_installable ALL)
add_dependencies(gpumat_installable gpumatd gpumat_installed gpumat_client gpumat_client_shared)

# ---- The C library. The archive holds the protocol's code, and leaves msgpack-c to the program.

pkg_search_module(MSGPACK REQUIRED msgpack-c msgpack)
list(GET MSGPACK_LIBRARIES 0 msgpack_name)
set_target_properties(gpumat_client_shared PROPERTIES EXPORT_NAME gpumat)
set_target_properties(gpumat_client PROPERTIES EXPORT_NAME static INTERFACE_LINK_LIBRARIES
  "$<BUILD_INTERFACE:gpumat_protocol>;$<INSTALL_INTERFACE:${msgpack_name}>;m;-pthread")
install(TARGETS gpumat_client_shared gpumat_client EXPORT gpumat INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ${PROJECT_SOURCE_DIR}/client/lib/gpumat.h TYPE INCLUDE)
gpumat_install_template(gpumat.pc.in ${CMAKE_INSTALL_LIBDIR}/pkgconfig MSGPACK_NAME=${msgpack_name})

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/gpumat)
write_basic_package_version_file(gpumat-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT gpumat NAMESPACE gpumat:: FILE gpumat-config.cmake DESTINATION ${cmake_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/gpumat-config-version.cmake DESTINATION ${cmake_folder})

# ---- Pages that the command prints from the method table

function(install_page kind folder name)
  set(page ${CMAKE_CURRENT_BINARY_DIR}/gpumat.${kind})
  add_custom_command(OUTPUT ${page} COMMAND gpumat help --${kind} > ${page} DEPENDS gpumat VERBATIM)
  add_custom_target(gpumat_${kind}_page DEPENDS ${page})
  add_dependencies(gpumat_installable gpumat_${kind}_page)
  install(FILES ${page} DESTINATION ${folder} RENAME ${name})
endfunction()

install_page(man ${CMAKE_INSTALL_MANDIR}/man1 gpumat.1)
install_page(bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions gpumat)
install_page(zsh ${CMAKE_INSTALL_DATADIR}/zsh/site-functions _gpumat)
install_page(fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d gpumat.fish)
gpumat_install_template(gpumatd.8.in ${CMAKE_INSTALL_MANDIR}/man8)

install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples TYPE DOC
        PATTERN __pycache__ EXCLUDE)

include(debian/deb.cmake)
