include(GNUInstallDirs)
configure_file(gpumatd.service.in gpumatd.service @ONLY)
install(FILES gpumatd.socket ${CMAKE_CURRENT_BINARY_DIR}/gpumatd.service DESTINATION lib/systemd/system)

# An installed configuration may have been edited, so it is never replaced.
install(CODE "
  set(folder \"${CMAKE_INSTALL_FULL_SYSCONFDIR}/gpumat\")
  if(NOT EXISTS \"\$ENV{DESTDIR}\${folder}/gpumatd.conf\")
    file(INSTALL \"${CMAKE_CURRENT_SOURCE_DIR}/gpumatd.conf\" DESTINATION \"\${folder}\")
  endif()")
