// The wavefront formulas in examples/, each against a search through every path, choice or alignment.
#include "gpu/skeletons.h"
#include "sequence_oracle.h"

#include <math.h>
#include <stdlib.h>

enum { ROWS = 7, COLUMNS = 6 };

// Plans have their own cases, so these spare the double, where compiling costs most.
static const char *example(const TestExecutor *on, const char *name) {
  if (on->is_cuda && !on->is_gpu)
    skip();
  const Skeleton *file = skeletons;
  while (file->path && strcmp(file->path, name) != 0)
    file++;
  assert_non_null(file->path);
  return file->source;
}

static void fill(double *cells, int count, uint64_t seed) {
  for (int at = 0; at < count; at++)
    cells[at] = (double)(1 + next_random(&seed) % 1000) / 1024;
}

// Over every path from the first corner to the last.
typedef struct {
  double cost[ROWS][COLUMNS];
  double least_sum, least_peak, weight; // the last sums exp(-2 x a path's sum)
} Paths;

static void walk(Paths *paths, int i, int j, double sum, double peak) {
  if (i == ROWS || j == COLUMNS)
    return;
  sum += paths->cost[i][j];
  peak = fmax(peak, paths->cost[i][j]);
  if (i == ROWS - 1 && j == COLUMNS - 1) {
    paths->least_sum = fmin(paths->least_sum, sum);
    paths->least_peak = fmin(paths->least_peak, peak);
    paths->weight += exp(-2 * sum);
  }
  for (int move = 1; move <= 3; move++)
    walk(paths, i + move / 2, j + move % 2, sum, peak);
}

static const Paths *walk_all(Paths *paths) {
  paths->least_sum = paths->least_peak = INFINITY;
  paths->weight = 0;
  walk(paths, 0, 0, 0, 0);
  return paths;
}

static const int64_t *path_of(const TestExecutor *on, const GmValue *result, int64_t *count) {
  GmDense path = test_array(on->client, result, "path");
  *count = path.shape[0];
  return path.data;
}

static void frechet(void **state) {
  const TestExecutor *on = *state;
  const char *formula = example(on, "frechet.gm");
  double p[2 * ROWS], q[2 * COLUMNS];
  fill(p, 2 * ROWS, 1), fill(q, 2 * COLUMNS, 2);
  q[0] = p[0], q[1] = p[1], q[2 * COLUMNS - 2] = p[2 * ROWS - 2], q[2 * COLUMNS - 1] = p[2 * ROWS - 1];
  Paths paths;
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < COLUMNS; j++)
      paths.cost[i][j] = hypot(p[2 * i] - q[2 * j], p[2 * i + 1] - q[2 * j + 1]);
  assert_near(on,
              case_call(on, "wavefront", "{formula: %s, inputs: {p: %A, q: %A}}", formula,
                        TEST_ARRAY(GM_FLOAT64, p, ROWS, 2), TEST_ARRAY(GM_FLOAT64, q, COLUMNS, 2)),
              "value", 1e-14, walk_all(&paths)->least_peak);
}

static void soft_dtw(void **state) {
  const TestExecutor *on = *state;
  const char *formula = example(on, "soft_dtw.gm");
  double x[ROWS], y[COLUMNS];
  fill(x, ROWS, 3), fill(y, COLUMNS, 4);
  Paths paths;
  for (int at = 0; at < ROWS * COLUMNS; at++)
    paths.cost[at / COLUMNS][at % COLUMNS] = pow(x[at / COLUMNS] - y[at % COLUMNS], 2);
  assert_near(on,
              case_call(on, "wavefront", "{formula: %s, inputs: {x: %A, y: %A, gamma: 0.5}}", formula,
                        TEST_ARRAY(GM_FLOAT64, x, ROWS), TEST_ARRAY(GM_FLOAT64, y, COLUMNS)),
              "value", 1e-12, -0.5 * log(walk_all(&paths)->weight));
}

static void min_cost_path(void **state) {
  const TestExecutor *on = *state;
  const char *formula = example(on, "min_cost_path.gm");
  Paths paths;
  for (int i = 0; i < ROWS; i++)
    fill(paths.cost[i], COLUMNS, 100 * (uint64_t)i + 5);
  const GmValue *result = case_call(on, "wavefront", "{formula: %s, inputs: {cost: %A}, path: true}", formula,
                                    TEST_ARRAY(GM_FLOAT64, paths.cost, ROWS, COLUMNS));
  int64_t count;
  double sum = 0;
  for (const int64_t *cell = path_of(on, result, &count); count-- > 0; cell += 2)
    sum += paths.cost[cell[0]][cell[1]];
  assert_cells(on, result, "value", walk_all(&paths)->least_sum);
  assert_true(sum == paths.least_sum);
}

static double pixel(const uint8_t *image, int64_t i, int64_t j) {
  return image[(i < 0 ? 0 : i - (i == ROWS)) * COLUMNS + (j < 0 ? 0 : j - (j == COLUMNS))];
}

static double energy(const uint8_t *image, int64_t i, int64_t j) {
  return fabs(pixel(image, i, j + 1) - pixel(image, i, j - 1)) +
         fabs(pixel(image, i + 1, j) - pixel(image, i - 1, j));
}

static double least_seam(const uint8_t *image, int i, int from, int to) {
  double least = i == ROWS ? 0 : INFINITY;
  for (int j = from < 0 ? 0 : from; i < ROWS && j <= to && j < COLUMNS; j++)
    least = fmin(least, energy(image, i, j) + least_seam(image, i + 1, j - 1, j + 1));
  return least;
}

static void seam_carving(void **state) {
  const TestExecutor *on = *state;
  const char *formula = example(on, "seam_carving.gm");
  uint8_t image[ROWS * COLUMNS];
  uint64_t seed = 6;
  for (int at = 0; at < ROWS * COLUMNS; at++)
    image[at] = (uint8_t)next_random(&seed);
  const GmValue *result = case_call(on, "wavefront", "{formula: %s, inputs: {image: %A}, path: true}",
                                    formula, TEST_ARRAY(GM_UINT8, image, ROWS, COLUMNS));
  int64_t count;
  const int64_t *seam = path_of(on, result, &count);
  assert_int_equal(count, ROWS);
  double sum = 0;
  for (int64_t i = 0; i < ROWS; i++)
    sum += energy(image, i, seam[2 * i + 1]);
  assert_cells(on, result, "value", least_seam(image, 0, 0, COLUMNS));
  assert_cells(on, result, "value", sum);
}

static void knapsack(void **state) {
  const TestExecutor *on = *state;
  const char *formula = example(on, "knapsack.gm");
  const int32_t weight[] = {12, 7, 11, 8, 9, 51, 20, 14, 3, 17},
                worth[] = {24, 13, 23, 15, 16, 999, 41, 25, 4, 36};
  int best = 0;
  for (int taken = 0; taken < 1 << 10; taken++) {
    int load = 0, total = 0;
    for (int item = 0; item < 10; item++)
      load += (taken >> item & 1) * weight[item], total += (taken >> item & 1) * worth[item];
    best = load <= 50 && total > best ? total : best;
  }
  assert_cells(on,
               case_call(on, "wavefront",
                         "{formula: %s, inputs: {weight: %A, worth: %A}, shape: [nil, 51], path: true}",
                         formula, TEST_ARRAY(GM_INT32, weight, 10), TEST_ARRAY(GM_INT32, worth, 10)),
               "value", best);
}

static void viterbi(void **state) {
  const TestExecutor *on = *state;
  const char *formula = example(on, "viterbi.gm");
  enum { STATES = 3, SEQUENCES = 3 * 3 * 3 * 3 * 3 * 3 * 3 };
  const double first[] = {0.5, 0.2, 0.3}, move[] = {0.7, 0.3, 0, 0.1, 0.5, 0.4, 0.35, 0.05, 0.6};
  const double emit[] = {0.9, 0.1, 0.45, 0.55, 0.2, 0.8};
  const uint8_t seen[ROWS] = {0, 0, 1, 1, 1, 0, 0};
  double best = 0, cells[2 * ROWS], best_cells[2 * ROWS];
  for (int sequence = 0; sequence < SEQUENCES; sequence++) {
    double chance = 1;
    for (int i = 0, rest = sequence, before = 0; i < ROWS; i++, before = rest % STATES, rest /= STATES) {
      chance *= (i ? move[before * STATES + rest % STATES] : first[rest % STATES]) *
                emit[rest % STATES * 2 + seen[i]];
      cells[2 * i] = i, cells[2 * i + 1] = rest % STATES;
    }
    if (chance > best)
      best = chance, memcpy(best_cells, cells, sizeof cells);
  }
  const GmValue *result = case_call(
      on, "wavefront", "{formula: %s, inputs: {first: %A, move: %A, emit: %A, seen: %A}, path: true}",
      formula, TEST_ARRAY(GM_FLOAT64, first, STATES), TEST_ARRAY(GM_FLOAT64, move, STATES, STATES),
      TEST_ARRAY(GM_FLOAT64, emit, STATES, 2), TEST_ARRAY(GM_UINT8, seen, ROWS));
  assert_near(on, result, "value", 1e-13, log(best));
  check_cells(on, result, "path", 0, best_cells, 2 * ROWS);
}

static void affine_alignment(void **state) {
  const TestExecutor *on = *state;
  const char *formula = example(on, "affine_alignment.gm");
  Sequences reads = related_sequences("ACX", 4, (int[]){50, 61, 9, 44}, 4, 7);
  const GmValue *result = case_call(
      on, "wavefront",
      "{formula: %s, inputs: {a: %R, b: %R, S: {matrix: %s}, open: 5, extend: 2}, batch: ['a', 'b']}",
      formula, &reads.array, &reads.array, "A C X\nA 4 -3 -3\nC -3 4 -3\nX -3 -3 4");
  double expected[16];
  for (int pair = 0; pair < 16; pair++)
    expected[pair] = (double)best_score((Scoring){"local", 4, -3, 5, 2}, sequence_at(&reads, pair / 4),
                                        sequence_at(&reads, pair % 4));
  check_cells(on, result, "value", 0, expected, 16);
  free_sequences(&reads);
}

static const double OPEN = 0.05, EXTEND = 0.25;

// The chance of the rest of the read, after a step in this state.
static double rest_of_read(char state, const char *read, const uint8_t *quality, const char *haplotype) {
  if (!*read)
    return 1;
  double error = pow(10, *quality / -10.0), chance = 0;
  if (*haplotype)
    chance += (state == 'M' ? 1 - 2 * OPEN : 1 - EXTEND) * (*read == *haplotype ? 1 - error : error / 3) *
              rest_of_read('M', read + 1, quality + 1, haplotype + 1);
  if (state == 'M' || state == 'I')
    chance += (state == 'M' ? OPEN : EXTEND) * rest_of_read('I', read + 1, quality + 1, haplotype);
  if ((state == 'M' || state == 'D') && *haplotype)
    chance += (state == 'M' ? OPEN : EXTEND) * rest_of_read('D', read, quality, haplotype + 1);
  return chance;
}

static void pair_hmm(void **state) {
  const TestExecutor *on = *state;
  const char *formula = example(on, "pair_hmm.gm"), *read = "GATCA", *haplotype = "TGATTCAG";
  const uint8_t quality[] = {30, 12, 25, 7, 20};
  double chance = 0;
  for (const char *start = haplotype; *start; start++)
    chance += rest_of_read('S', read, quality, start) / (double)strlen(haplotype);
  assert_near(on,
              case_call(on, "wavefront",
                        "{formula: %s, inputs: {read: %s, quality: %A, hap: %s, open: %g, extend: %g}}",
                        formula, read, TEST_ARRAY(GM_UINT8, quality, 5), haplotype, OPEN, EXTEND),
              "value", 1e-13, log(chance));
}

int main(int argc, char **argv) {
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(frechet),          cmocka_unit_test(soft_dtw), cmocka_unit_test(min_cost_path),
      cmocka_unit_test(seam_carving),     cmocka_unit_test(knapsack), cmocka_unit_test(viterbi),
      cmocka_unit_test(affine_alignment), cmocka_unit_test(pair_hmm),
  };
  return run_cases(cases, COUNT_OF(cases), argc, argv);
}
