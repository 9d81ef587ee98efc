// The iterate formulas in examples/, each against a closed form or plain loops.
#include "gpu/skeletons.h"
#include "sparse_matrix.h"

#include <math.h>
#include <stdlib.h>

// The other cases cover the plans on the double, where compiling costs most.
static const TestExecutor *executor(void **state) {
  const TestExecutor *on = *state;
  if (on->is_cuda && !on->is_gpu)
    skip();
  return on;
}

static const char *example(const char *name) {
  const Skeleton *file = skeletons;
  while (file->path && strcmp(file->path, name) != 0)
    file++;
  assert_non_null(file->path);
  return file->source;
}

// i^2 - j^2 is the mean of its neighbours.
static void laplace_by_jacobi_and_by_over_relaxation(void **state) {
  const TestExecutor *on = executor(state);
  enum { N = 17 };
  double rim[N * N], exact[N * N];
  for (int cell = 0; cell < N * N; cell++) {
    int i = cell / N, j = cell % N;
    exact[cell] = i * i - j * j;
    rim[cell] = i % (N - 1) && j % (N - 1) ? 50 : exact[cell];
  }
  const GmDense *u = TEST_ARRAY(GM_FLOAT64, rim, N, N);
  const GmValue *slow =
      case_call(on, "iterate", "{formula: %s, inputs: {u: %A}, tol: 1e-10}", example("heat.gm"), u);
  const GmValue *fast = case_call(on, "iterate", "{formula: %s, inputs: {u: %A, omega: %g}, tol: 1e-10}",
                                  example("sor.gm"), u, 2 / (1 + sin(M_PI / (N - 1))));
  check_cells(on, slow, "value", 1e-8, exact, COUNT_OF(exact));
  check_cells(on, fast, "value", 1e-8, exact, COUNT_OF(exact));
  assert_true(10 * test_integer(fast, "steps") < test_integer(slow, "steps"));
}

static void a_one_way_source_sends_nothing_back(void **state) {
  const TestExecutor *on = executor(state);
  double ahead[120], behind[120] = {0};
  for (int t = 0; t < 120; t++)
    ahead[t] = exp(-pow((t + 1 - 30 - 40) / 8.0, 2));
  const GmValue *result = case_call(on, "iterate", "{formula: %s, shape: 200, steps: 120, outputs: 'behind'}",
                                    example("one_way.gm"));
  check_cells(on, result, "value", 1e-9, ahead, 120);
  check_cells(on, result, "arrays.behind", 1e-9, behind, 120);
}

static void receivers_record_a_wave(void **state) {
  const TestExecutor *on = executor(state);
  enum { ROWS = 36, COLUMNS = 44, STEPS = 100 };
  double fields[2][ROWS + 2][COLUMNS + 2] = {0}, traces[STEPS][COLUMNS];
  for (int t = 0; t < STEPS; t++) {
    double(*now)[COLUMNS + 2] = fields[t % 2], (*next)[COLUMNS + 2] = fields[!(t % 2)], s = (t - 20) / 6.0;
    for (int i = 1; i <= ROWS; i++)
      for (int j = 1; j <= COLUMNS; j++)
        next[i][j] = 2 * now[i][j] - next[i][j] +
                     (i <= 30 ? 0.16 : 0.36) *
                         (now[i - 1][j] + now[i + 1][j] + now[i][j - 1] + now[i][j + 1] - 4 * now[i][j]);
    next[6][41] += (1 - 2 * s * s) * exp(-s * s);
    memcpy(traces[t], &next[3][1], sizeof traces[t]);
  }
  assert_true(fabs(traces[30][40]) > 0.01);
  check_cells(on,
              case_call(on, "iterate", "{formula: %s, shape: [%d, %d], steps: %d}", example("receivers.gm"),
                        ROWS, COLUMNS, STEPS),
              "value", 1e-11, (double *)traces, sizeof traces / sizeof(double));
}

enum { TORUS = 20 };

static double spread(double a[TORUS][TORUS], int i, int j) {
  return a[(i + 1) % TORUS][j] + a[(i + TORUS - 1) % TORUS][j] + a[i][(j + 1) % TORUS] +
         a[i][(j + TORUS - 1) % TORUS] - 4 * a[i][j];
}

static void gray_scott_on_a_torus(void **state) {
  const TestExecutor *on = executor(state);
  double u[2][TORUS][TORUS], v[2][TORUS][TORUS];
  for (int i = 0; i < TORUS; i++)
    for (int j = 0; j < TORUS; j++) {
      v[0][i][j] = i < 8 && j < 6 ? 0.25 : 0;
      u[0][i][j] = 1 - 2 * v[0][i][j];
    }
  for (int t = 0, old = 0; t < 60; t++, old = !old)
    for (int i = 0; i < TORUS; i++)
      for (int j = 0; j < TORUS; j++) {
        double a = u[old][i][j], b = v[old][i][j];
        u[!old][i][j] = a + 0.16 * spread(u[old], i, j) - a * b * b + 0.035 * (1 - a);
        v[!old][i][j] = b + 0.08 * spread(v[old], i, j) + a * b * b - 0.095 * b;
      }
  check_cells(on,
              case_call(on, "iterate",
                        "{formula: %s, inputs: {feed: 0.035, kill: 0.06}, shape: [20, 20], steps: 60}",
                        example("gray_scott.gm")),
              "value", 1e-11, (double *)v[0], sizeof v[0] / sizeof(double));
}

// A glider moves one cell down and to the right in four steps.
static void a_glider_crosses_the_edge(void **state) {
  const TestExecutor *on = executor(state);
  const int glider[][2] = {{0, 1}, {1, 2}, {2, 0}, {2, 1}, {2, 2}};
  double cells[80] = {0};
  for (size_t k = 0; k < COUNT_OF(glider); k++)
    cells[(glider[k][0] + 9) % 8 * 10 + (glider[k][1] + 9) % 10] = 1;
  check_cells(
      on,
      case_call(on, "iterate", "{formula: %s, shape: [8, 10], steps: 36, dtype: 'int8'}", example("life.gm")),
      "value", 0, cells, 80);
}

static void newton_schulz_inverts(void **state) {
  const TestExecutor *on = executor(state);
  assert_near(
      on,
      case_call(on, "iterate",
                "{formula: %s, inputs: {A: [[1, 2, 3], [0, 1, 4], [5, 6, 0]]}, tol: 1e-11, relative: true}",
                example("inverse.gm")),
      "value", 1e-9, -24, 18, 5, 20, -15, -4, -5, 4, 1);
}

// Node 0 has two children, each with one of its own.
static void simrank_of_siblings_and_cousins(void **state) {
  const TestExecutor *on = executor(state);
  GmArray tree = sparse_from((double[25]){[1] = 1, [2] = 5, [8] = 1, [14] = 1}, 5, 5);
  assert_near(on,
              case_call(on, "iterate", "{formula: %s, inputs: {A: %R, decay: 0.8}, tol: 1e-12}",
                        example("simrank.gm"), &tree),
              "value", 1e-12, 1, 0, 0, 0, 0, 0, 1, 0.8, 0, 0, 0, 0.8, 1, 0, 0, 0, 0, 0, 1, 0.64, 0, 0, 0,
              0.64, 1);
  sparse_free(&tree);
}

// Staying pays 1 in state 0 and 3 in state 1; moving is free, and works half the time. So V1 = 3 / 0.1, and
// V0 = 0.9 (V0 + V1) / 2.
static void value_iteration_finds_the_policy(void **state) {
  const TestExecutor *on = executor(state);
  const GmValue *result = case_call(
      on, "iterate",
      "{formula: %s, inputs: {P: %A, R: [[1, 3], [0, 0]], discount: 0.9}, tol: 1e-11, outputs: 'V'}",
      example("value_iteration.gm"),
      TEST_ARRAY(GM_FLOAT64, ((double[]){1, 0, 0, 1, 0.5, 0.5, 0.5, 0.5}), 2, 2, 2));
  assert_cells(on, result, "value", 1, 0);
  assert_near(on, result, "arrays.V", 1e-10, 13.5 / 0.55, 30);
}

static void floyd_warshall_agrees_with_bellman_ford(void **state) {
  const TestExecutor *on = executor(state);
  enum { N = 24 };
  double *lengths = whole_numbers((int64_t)N * N, 100, 5), best[N * N];
  for (int cell = 0; cell < N * N; cell++) {
    lengths[cell] = lengths[cell] < 10 ? lengths[cell] : 0;
    best[cell] = cell / N == cell % N ? 0 : INFINITY;
  }
  for (int round = 0; round < N; round++)
    for (int edge = 0; edge < N * N; edge++)
      for (int from = 0; from < N && lengths[edge] != 0; from++)
        best[from * N + edge % N] =
            fmin(best[from * N + edge % N], best[from * N + edge / N] + lengths[edge]);
  GmArray roads = sparse_from(lengths, N, N);
  check_cells(on,
              case_call(on, "iterate", "{formula: %s, inputs: {W: %R}, steps: %d}",
                        example("floyd_warshall.gm"), &roads, N),
              "value", 0, best, COUNT_OF(best));
  sparse_free(&roads);
  free(lengths);
}

static void k_means_moves_to_the_clusters(void **state) {
  const TestExecutor *on = executor(state);
  const GmValue *result = case_call(on, "iterate",
                                    "{formula: %s, inputs: {x: [[0, 0], [2, 0], [1, 3], [10, 10], [12, 14]], "
                                    "centre: [[0, 0], [2, 1], [-90, 0]]}, tol: 1e-9, outputs: 'nearest'}",
                                    example("kmeans.gm"));
  assert_cells(on, result, "value", 1, 1, 11, 12, -90, 0);
  assert_cells(on, result, "arrays.nearest", 0, 0, 0, 1, 1);
}

int main(int argc, char **argv) {
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(laplace_by_jacobi_and_by_over_relaxation),
      cmocka_unit_test(a_one_way_source_sends_nothing_back),
      cmocka_unit_test(receivers_record_a_wave),
      cmocka_unit_test(gray_scott_on_a_torus),
      cmocka_unit_test(a_glider_crosses_the_edge),
      cmocka_unit_test(newton_schulz_inverts),
      cmocka_unit_test(simrank_of_siblings_and_cousins),
      cmocka_unit_test(value_iteration_finds_the_policy),
      cmocka_unit_test(floyd_warshall_agrees_with_bellman_ford),
      cmocka_unit_test(k_means_moves_to_the_clusters),
  };
  return run_cases(cases, COUNT_OF(cases), argc, argv);
}
