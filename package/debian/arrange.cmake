# Runs in CPack, once the files are staged: puts them as Debian wants them.
set(usr ${CPACK_TEMPORARY_DIRECTORY}/usr)
set(doc ${usr}/share/doc/gpumat)

file(GLOB pages ${usr}/share/man/*/*)
execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
file(GLOB_RECURSE archives ${usr}/lib/*.a)
execute_process(COMMAND strip --strip-debug --remove-section=.comment ${archives} COMMAND_ERROR_IS_FATAL ANY)
file(RENAME ${usr}/share/zsh/site-functions ${usr}/share/zsh/vendor-completions)

# Debian requires a changelog. The history is in the commits, so this has only the entry for this package.
string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${doc}/changelog.Debian
     "gpumat (${CPACK_PACKAGE_VERSION}-${CPACK_DEBIAN_PACKAGE_RELEASE}) unstable; urgency=medium\n\n"
     "  * Built from gpumat ${CPACK_PACKAGE_VERSION}.\n\n -- ${CPACK_PACKAGE_CONTACT}  ${date}\n")
execute_process(COMMAND gzip -9n ${doc}/changelog.Debian COMMAND_ERROR_IS_FATAL ANY)

file(RENAME ${doc}/LICENSE ${doc}/copyright)
file(CREATE_LINK copyright ${doc}/LICENSE SYMBOLIC)
if(CPACK_GPUMAT_CUDA)
  file(APPEND ${doc}/copyright "\ngpumatd contains NVIDIA's CUDA ${CPACK_GPUMAT_CUDA} runtime library, under the toolkit's licence.\n")
endif()
file(APPEND ${doc}/copyright "\nThe licences of other libraries that the programs contain are in third-party/.\n")
file(MAKE_DIRECTORY ${doc}/third-party)
foreach(archive ${CPACK_GPUMAT_ARCHIVES})
  get_filename_component(archive ${archive} REALPATH)
  execute_process(COMMAND dpkg-query --search ${archive} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:]+" owner "${owner} ")
  if(EXISTS "/usr/share/doc/${owner}/copyright")
    configure_file(/usr/share/doc/${owner}/copyright ${doc}/third-party/${owner}.txt COPYONLY)
  else()
    message(WARNING "No licence text was found for ${archive}")
  endif()
endforeach()

execute_process(COMMAND chmod -R u=rwX,go=rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
