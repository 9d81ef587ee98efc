#include "suite.h"

int main(int argc, char **argv) {
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(ties_go_to_the_first_argument),
      cmocka_unit_test(a_path_starts_where_no_cell_wins),
      cmocka_unit_test(a_table_assigned_twice),
      cmocka_unit_test(large_values_give_the_same_path),
      cmocka_unit_test(paths_may_be_longer_than_reckoned),
      cmocka_unit_test(batches_give_lists_or_one_array),
      cmocka_unit_test(formulas_without_one_path_are_refused),
      cmocka_unit_test(traceback_of_warping),
      cmocka_unit_test(traceback_in_a_window),
      cmocka_unit_test(traceback_of_affine_gaps),
      cmocka_unit_test(traceback_of_viterbi),
      cmocka_unit_test(traceback_of_knapsack),
      cmocka_unit_test(traceback_of_a_seam_from_the_right),
      cmocka_unit_test(traceback_with_leaps),
      cmocka_unit_test(traceback_along_skewed_fronts),

      cmocka_unit_test(long_series_stay_within_the_budget),
      cmocka_unit_test(random_paths),
  };
  return run_cases(cases, COUNT_OF(cases), argc, argv);
}
