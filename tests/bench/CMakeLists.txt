add_executable(bench_round_trip round_trip.c)
target_link_libraries(bench_round_trip PRIVATE gpumat_client Threads::Threads)
