gpumat_test(test_buffer_cases SOURCES buffer_cases.c LIBRARIES gpumat_cases daemon_test_fixture)
gpumat_test(test_forwarded SOURCES forwarded_test.c relay.c LIBRARIES gpumat_client gpumat_test_process)
gpumat_test(test_streaming_cases SOURCES streaming_cases.c kept_cases.c compare.c LIBRARIES gpumat_cases daemon_test_fixture)
