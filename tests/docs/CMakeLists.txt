# The manual's commands must work as shown. run_examples.sh says how a page marks them.
set(runner ${CMAKE_CURRENT_SOURCE_DIR}/run_examples.sh $<TARGET_FILE_DIR:gpumat>)
foreach(page README docs/command docs/fdtd docs/files docs/paths docs/sequences docs/solvers)
  get_filename_component(name ${page} NAME)
  add_test(NAME examples_in_${name} COMMAND ${runner} ${PROJECT_SOURCE_DIR}/${page}.md)
endforeach()

add_test(NAME wrong_examples_are_caught COMMAND ${runner} ${CMAKE_CURRENT_SOURCE_DIR}/wrong.md)
set_tests_properties(wrong_examples_are_caught PROPERTIES PASS_REGULAR_EXPRESSION "5 commands, of which 5 failed")
