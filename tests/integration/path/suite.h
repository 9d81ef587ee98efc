#ifndef GPUMAT_TESTS_INTEGRATION_PATH_SUITE_H
#define GPUMAT_TESTS_INTEGRATION_PATH_SUITE_H

#include "expect.h"

#define WARP "edge D = inf; D[-1,-1] = 0; D[i,j] = (x[i] - y[j])^2 + min(D[i-1,j], D[i,j-1], D[i-1,j-1])"

// examples.c
void ties_go_to_the_first_argument(void **state);
void a_path_starts_where_no_cell_wins(void **state);
void a_table_assigned_twice(void **state);
void large_values_give_the_same_path(void **state);
void paths_may_be_longer_than_reckoned(void **state);
void batches_give_lists_or_one_array(void **state);
void formulas_without_one_path_are_refused(void **state);

// tracebacks.c
void traceback_of_warping(void **state);
void traceback_in_a_window(void **state);
void traceback_of_affine_gaps(void **state);
void traceback_of_viterbi(void **state);
void traceback_of_knapsack(void **state);
void traceback_of_a_seam_from_the_right(void **state);
void traceback_with_leaps(void **state);
void traceback_along_skewed_fronts(void **state);
void long_series_stay_within_the_budget(void **state);

// random_paths.c
void random_paths(void **state);

#endif
