file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

add_test(NAME includes_point_one_way COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layers.sh)
