gpumat_install_template(gpumatd.service.in lib/systemd/system)
gpumat_install_template(user/gpumatd.service.in lib/systemd/user)
install(FILES gpumatd.socket DESTINATION lib/systemd/system)
install(FILES user/gpumatd.socket DESTINATION lib/systemd/user)
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME gpumat.conf)

# An installed configuration may have been edited, so it is never replaced.
install(CODE "
  if(NOT EXISTS \"\$ENV{DESTDIR}\${GPUMAT_SYSCONFDIR}/gpumat/gpumatd.conf\")
    file(INSTALL \"${CMAKE_CURRENT_SOURCE_DIR}/gpumatd.conf\" DESTINATION \"\${GPUMAT_SYSCONFDIR}/gpumat\")
  endif()")
