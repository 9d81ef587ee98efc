# `cpack --config BUILD/CPackConfig.cmake` makes the .deb.
set(here ${CMAKE_CURRENT_LIST_DIR})
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT "" CACHE STRING "The package's maintainer, as NAME <ADDRESS>")
set(CPACK_PROJECT_CONFIG_FILE ${here}/maintainer.cmake)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "matrix jobs on a GPU, through a Unix socket")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "The daemon turns a formula for one cell into a CUDA kernel, and runs it for
any program that can open its socket. Without a GPU it uses the CPU.
This package also holds the command, the C library and the systemd units.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SET_DESTDIR ON) # the configuration is outside the prefix
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                                                WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS ${here}/arrange.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_RELEASE 1)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${here}/conffiles ${here}/postinst ${here}/prerm ${here}/postrm ${here}/triggers)

# Linked libraries are found by dpkg-shlibdeps. The rest are run, or loaded, only by the jobs that need them.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "systemd | systemd-standalone-sysusers | systemd-sysusers")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc, libc6-dev, libopenblas0, libcairo2, fonts-dejavu-core")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libmsgpack-c-dev | libmsgpack-dev")
get_property(cuda_major GLOBAL PROPERTY GPUMAT_CUDA_MAJOR)
get_property(cuda_minor GLOBAL PROPERTY GPUMAT_CUDA_MINOR)
if(cuda_major) # under NVIDIA's names, or the distribution's
  string(APPEND CPACK_DEBIAN_PACKAGE_SUGGESTS ", cuda-nvrtc-${cuda_major}-${cuda_minor} | libnvrtc${cuda_major}"
         ", cuda-libraries-${cuda_major}-${cuda_minor}")
  set(CPACK_GPUMAT_CUDA ${cuda_major}.${cuda_minor})
endif()

# The archives that were found are linked in, so their licences must go along.
get_cmake_property(variables CACHE_VARIABLES)
list(FILTER variables EXCLUDE REGEX "^(CUDA|PNG|ZLIB)")
foreach(variable ${variables})
  if(${variable} MATCHES "^/[^;]*\\.a$")
    list(APPEND CPACK_GPUMAT_ARCHIVES ${${variable}})
  endif()
endforeach()

include(CPack)
