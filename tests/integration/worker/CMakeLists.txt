gpumat_test(test_worker_trouble SOURCES trouble_test.c LIBRARIES gpumat_cases)
gpumat_test(test_sharing_cases SOURCES sharing_cases.c LIBRARIES gpumat_cases)
