# Here the targets only replay their seeds, under any compiler. fuzz.sh builds them with libFuzzer.
foreach(target frames formulas)
  add_executable(fuzz_${target} ${target}.c seeds.c)
  target_link_libraries(fuzz_${target} PRIVATE gpumat_formula gpumat_test_notation)
  add_test(NAME fuzz_${target} COMMAND fuzz_${target} ${CMAKE_CURRENT_SOURCE_DIR}/${target}.txt)
endforeach()
target_compile_definitions(fuzz_frames PRIVATE SEEDS_ARE_NOTATION)
