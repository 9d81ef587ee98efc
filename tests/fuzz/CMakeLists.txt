# Here the targets only replay their seeds, under any compiler. fuzz.sh builds them with libFuzzer.
foreach(target frames formulas)
  add_executable(fuzz_${target} ${target}.c seeds.c)
  target_link_libraries(fuzz_${target} PRIVATE gpumat_formula gpumat_test_notation)
  add_test(NAME fuzz_${target} COMMAND fuzz_${target} ${CMAKE_CURRENT_SOURCE_DIR}/${target}.txt)
endforeach()
target_compile_definitions(fuzz_frames PRIVATE SEEDS_ARE_NOTATION)

# One target serves all readers, with a file of seeds for each.
add_executable(fuzz_readers readers.c seeds.c)
target_link_libraries(fuzz_readers PRIVATE gpumat_formats gpumat_test_notation)
target_compile_definitions(fuzz_readers PRIVATE SEEDS_HAVE_ESCAPES)
foreach(reader tables grids npy images market sequences)
  add_test(NAME fuzz_${reader} COMMAND fuzz_readers ${CMAKE_CURRENT_SOURCE_DIR}/readers/${reader}.txt)
endforeach()
