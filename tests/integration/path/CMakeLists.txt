gpumat_test(test_path_cases LIBRARIES gpumat_cases
            SOURCES main.c examples.c tracebacks.c random_paths.c ../cases/trial.c ../cases/random_expression.c)
