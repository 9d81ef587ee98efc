// Textbook recurrences with stored back pointers, on small whole numbers, so that ties are everywhere. Each
// path is also scored again from the inputs alone.
#include "suite.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { TABLES = 3, NOWHERE = -1, GAP_OPEN = 3, GAP_EXTEND = 1 };

typedef struct {
  double value;
  int from; // the entry that won
} Entry;

typedef struct {
  int rows, columns, window;
  double *x, *y, *c;
  Entry *entries;
} Problem;

typedef struct {
  const char *formula, *dtype;
  int (*fill)(Problem *p); // returns the last entry
  double (*score)(const Problem *p, const int64_t (*cells)[2], int64_t count);
  bool is_windowed;
} Recurrence;

static int entry(const Problem *p, int table, int i, int j) {
  bool exists = i >= 0 && i < p->rows && j >= 0 && j < p->columns && abs(i - j) <= p->window;
  return exists ? (i * p->columns + j) * TABLES + table : NOWHERE;
}

static Entry via(const Problem *p, int from, double edge, double gain) {
  return (Entry){(from == NOWHERE ? edge : p->entries[from].value) + gain, from};
}

static Entry lower(Entry first, Entry second) { return second.value < first.value ? second : first; }
static Entry higher(Entry first, Entry second) { return second.value > first.value ? second : first; }
static double cost(const Problem *p, int64_t i, int64_t j) { return p->c[i * p->columns + j]; }

// ---- Time warping

static int fill_warp(Problem *p) {
  for (int i = 0; i < p->rows; i++)
    for (int j = 0; j < p->columns; j++) {
      double own = pow(p->x[i] - p->y[j], 2);
      Entry best =
          lower(via(p, entry(p, 0, i - 1, j), INFINITY, own), via(p, entry(p, 0, i, j - 1), INFINITY, own));
      if (entry(p, 0, i, j) != NOWHERE)
        p->entries[entry(p, 0, i, j)] =
            lower(best, via(p, entry(p, 0, i - 1, j - 1), i || j ? INFINITY : 0, own));
    }
  return entry(p, 0, p->rows - 1, p->columns - 1);
}

static double score_warp(const Problem *p, const int64_t (*cells)[2], int64_t count) {
  double total = 0;
  for (int64_t k = 0; k < count; k++)
    total += pow(p->x[cells[k][0]] - p->y[cells[k][1]], 2);
  return total;
}

// ---- Local alignment with affine gaps

static double match(const Problem *p, int64_t i, int64_t j) { return p->x[i] == p->y[j] ? 3 : -2; }

static int fill_affine(Problem *p) {
  enum { H, E, F };
  int last = entry(p, H, 0, 0);
  for (int i = 0; i < p->rows; i++)
    for (int j = 0; j < p->columns; j++) {
      Entry *cell = &p->entries[entry(p, H, i, j)];
      cell[E] = higher(via(p, entry(p, E, i, j - 1), -99, -GAP_EXTEND),
                       via(p, entry(p, H, i, j - 1), 0, -GAP_OPEN));
      cell[F] = higher(via(p, entry(p, F, i - 1, j), -99, -GAP_EXTEND),
                       via(p, entry(p, H, i - 1, j), 0, -GAP_OPEN));
      cell[H] = higher((Entry){0, NOWHERE}, via(p, entry(p, H, i - 1, j - 1), 0, match(p, i, j)));
      cell[H] = higher(higher(cell[H], via(p, entry(p, E, i, j), 0, 0)), via(p, entry(p, F, i, j), 0, 0));
      last = cell[H].value > p->entries[last].value ? entry(p, H, i, j) : last;
    }
  return last;
}

static double score_affine(const Problem *p, const int64_t (*cells)[2], int64_t count) {
  double total = cells[0][0] && cells[0][1] ? 0 : fmax(0, match(p, cells[0][0], cells[0][1]));
  for (int64_t k = 1, before = 0; k < count; k++) {
    int64_t gap = cells[k][0] - cells[k - 1][0] - (cells[k][1] - cells[k - 1][1]);
    total += !gap ? match(p, cells[k][0], cells[k][1]) : gap == before ? -GAP_EXTEND : -GAP_OPEN;
    before = gap;
  }
  return total;
}

// ---- Cheapest routes

static int fill_seam(Problem *p) {
  for (int j = p->columns - 1; j >= 0; j--)
    for (int i = 0; i < p->rows; i++) {
      Entry best = {j == p->columns - 1 ? cost(p, i, j) : INFINITY, NOWHERE};
      for (int k = i - 1; k <= i + 1; k++)
        best = lower(best, via(p, entry(p, 0, k, j + 1), INFINITY, cost(p, i, j)));
      p->entries[entry(p, 0, i, j)] = best;
    }
  Entry last = {INFINITY};
  for (int i = 0; i < p->rows; i++)
    last = lower(last, via(p, entry(p, 0, i, 0), 0, 0));
  return last.from;
}

static int fill_by_moves(Problem *p, const int (*moves)[2], int count) {
  for (int i = 0; i < p->rows; i++)
    for (int j = 0; j < p->columns; j++) {
      Entry best = {i || j ? INFINITY : cost(p, 0, 0), NOWHERE};
      for (int m = 0; m < count; m++)
        best = lower(best, via(p, entry(p, 0, i - moves[m][0], j - moves[m][1]), INFINITY, cost(p, i, j)));
      p->entries[entry(p, 0, i, j)] = best;
    }
  return entry(p, 0, p->rows - 1, p->columns - 1);
}

static int fill_leaps(Problem *p) {
  return fill_by_moves(p, (const int[][2]){{1, 3}, {0, 1}, {2, 1}, {1, 0}}, 4);
}
static int fill_skewed(Problem *p) {
  return fill_by_moves(p, (const int[][2]){{1, -2}, {0, 1}, {1, 0}, {1, 2}}, 4);
}

static double score_route(const Problem *p, const int64_t (*cells)[2], int64_t count) {
  double total = 0;
  for (int64_t k = 0; k < count; k++)
    total += cost(p, cells[k][0], cells[k][1]);
  return total;
}

// ---- Viterbi and knapsack

static int fill_viterbi(Problem *p) {
  Entry last = {-INFINITY};
  for (int i = 0; i < p->rows; i++)
    for (int j = 0; j < p->columns; j++) {
      Entry best = {i ? -INFINITY : cost(p, 0, j), NOWHERE};
      for (int k = 0; i && k < p->columns; k++)
        best = higher(best, via(p, entry(p, 0, i - 1, k), 0, cost(p, i, j) - abs(k - j)));
      p->entries[entry(p, 0, i, j)] = best;
      if (i == p->rows - 1)
        last = higher(last, via(p, entry(p, 0, i, j), 0, 0));
    }
  return last.from;
}

static double score_viterbi(const Problem *p, const int64_t (*cells)[2], int64_t count) {
  double total = score_route(p, cells, count);
  for (int64_t k = 1; k < count; k++)
    total -= (double)llabs(cells[k][1] - cells[k - 1][1]);
  return total;
}

static int fill_knapsack(Problem *p) {
  for (int i = 0; i < p->rows; i++)
    for (int j = 0; j < p->columns; j++) {
      int rest = j - (int)p->x[i] - 1;
      Entry without = via(p, entry(p, 0, i - 1, j), 0, 0);
      p->entries[entry(p, 0, i, j)] =
          rest < 0 ? without : higher(without, via(p, entry(p, 0, i - 1, rest), 0, cost(p, i, j)));
    }
  return entry(p, 0, p->rows - 1, p->columns - 1);
}

static double score_knapsack(const Problem *p, const int64_t (*cells)[2], int64_t count) {
  double total = 0;
  for (int64_t k = 0; k < count; k++)
    if (k ? cells[k][1] != cells[k - 1][1] : (double)cells[0][1] > p->x[0])
      total += cost(p, cells[k][0], cells[k][1]);
  return total;
}

// ---- Comparing

static GmDense bytes_of(const double *numbers, GmDense shape) {
  uint8_t *bytes = malloc((size_t)gm_dense_count(&shape));
  assert_non_null(bytes);
  for (int64_t i = 0; i < gm_dense_count(&shape); i++)
    bytes[i] = (uint8_t)numbers[i];
  shape.data = bytes;
  return shape;
}

static const GmValue *ask(const TestExecutor *on, const Recurrence *r, const Problem *p, const char *force) {
  GmDense inputs[3], *next = inputs;
  char names[64] = "", window[32] = "", params[256];
  for (const char *name = "xyc"; *name; name++) {
    if (!strstr(r->formula, (char[]){*name, '[', '\0'}))
      continue;
    snprintf(names + strlen(names), sizeof names - strlen(names), "%c: %%A, ", *name);
    *next++ = *name == 'x'   ? bytes_of(p->x, *TEST_ARRAY(GM_UINT8, NULL, p->rows))
              : *name == 'y' ? bytes_of(p->y, *TEST_ARRAY(GM_UINT8, NULL, p->columns))
                             : bytes_of(p->c, *TEST_ARRAY(GM_UINT8, NULL, p->rows, p->columns));
  }
  if (r->is_windowed)
    snprintf(window, sizeof window, ", window: %d", p->window);
  snprintf(params, sizeof params, "{formula: %%s, dtype: %%s, force: %%s, path: true, inputs: {%s}%s}", names,
           window);
  const GmValue *result =
      case_call(on, "wavefront", params, r->formula, r->dtype, force, inputs, inputs + 1, inputs + 2);
  while (next > inputs)
    free((void *)(--next)->data);
  return result;
}

static void compare(const TestExecutor *on, const Recurrence *r, const Problem *p, int last,
                    const GmValue *result) {
  GmDense path = test_array(on->client, result, "path");
  const int64_t(*cells)[2] = path.data;
  int64_t k = path.shape[0];
  for (int at = last, later = NOWHERE; at != NOWHERE; later = at / TABLES, at = p->entries[at].from)
    if (at / TABLES != later && (--k < 0 || cells[k][0] * p->columns + cells[k][1] != at / TABLES))
      fail_msg("step %lld differs for %d x %d (%s)\n%s", (long long)k, p->rows, p->columns,
               test_string(result, "run.plan"), r->formula);
  assert_int_equal(k, 0);
  assert_cells(on, result, "value", p->entries[last].value);
  assert_cells(on, result, "value", r->score(p, cells, path.shape[0]));
}

// Whole tables, and checkpoints both shallow and deep, with tiles of the usual size and tiny ones.
static void try_size(const TestExecutor *on, const Recurrence *r, int rows, int columns, uint64_t seed) {
  static const char *const forces[] = {"", "path_bytes=1,path_rows=5,path_columns=7,path_steps=11",
                                       "path_bytes=30000,path_rows=9,path_columns=16", "path_bytes=1"};
  Problem p = {rows,
               columns,
               r->is_windowed ? abs(rows - columns) + (int)(seed % 3) * rows / 5 : INT32_MAX,
               whole_numbers(rows, 3, seed),
               whole_numbers(columns, 3, ~seed),
               whole_numbers((int64_t)rows * columns, 3, seed),
               calloc((size_t)rows * (size_t)columns * TABLES, sizeof(Entry))};
  assert_non_null(p.entries);
  int last = r->fill(&p);
  for (size_t f = 0; f < (is_reference(on) ? 1 : on->is_fast ? COUNT_OF(forces) : 2); f++) {
    const GmValue *result = ask(on, r, &p, *forces[f] || on->is_fast ? forces[f] : "path_columns=32");
    compare(on, r, &p, last, result);
    if (f < 2 && rows > 30 && columns > 30 && !is_reference(on))
      assert_non_null(
          strstr(test_string(result, "run.plan"), f ? "paths from checkpoints" : "paths from whole"));
    test_client_forget(on->client);
  }
  free(p.x);
  free(p.y);
  free(p.c);
  free(p.entries);
}

// Each recurrence costs several compiles, so it names the one double, if any, that runs it.
static void try_recurrence(const TestExecutor *on, const char *double_name, Recurrence r) {
  bool is_double = on->is_cuda && !on->is_gpu, is_costly = r.fill == fill_viterbi && !on->is_gpu;
  if (is_double && strcmp(on->name, double_name) != 0)
    skip();
  uint64_t random = strlen(r.formula);
  if (on->options.wrapper) { // a sanitizer makes each of the many launches slow
    try_size(on, &r, 40, 37, 1);
    return;
  }
  try_size(on, &r, is_costly ? 70 : on->is_fast ? 450 : 290, is_costly ? 45 : on->is_fast ? 420 : 270, 1);
  for (int trial = 0; trial < (is_double ? 0 : 2); trial++) {
    int rows = 1 + (int)(next_random(&random) % 130), columns = 1 + (int)(next_random(&random) % 130);
    try_size(on, &r, rows, columns, random);
  }
}

void traceback_of_warping(void **state) {
  try_recurrence(*state, "", (Recurrence){WARP, "float32", fill_warp, score_warp});
}

void traceback_in_a_window(void **state) {
  try_recurrence(*state, "double", (Recurrence){WARP, "float64", fill_warp, score_warp, true});
}

void traceback_of_affine_gaps(void **state) {
  const char *formula = "edge H = 0; edge E, F = -99\n"
                        "E[i,j] = max(E[i,j-1] - 1, H[i,j-1] - 3); F[i,j] = max(F[i-1,j] - 1, H[i-1,j] - 3)\n"
                        "H[i,j] = max(0, H[i-1,j-1] + (x[i] == y[j] ? 3 : -2), E[i,j], F[i,j])\n"
                        "return max(H[i,j] for i, j)";
  try_recurrence(*state, "double-reverse", (Recurrence){formula, "int64", fill_affine, score_affine});
}

void traceback_of_viterbi(void **state) {
  const char *formula =
      "V[0,j] = c[0,j]; V[i,j] = c[i,j] + max(V[i-1,k] - abs(k - j) for k); return max(V[end,j] for j)";
  try_recurrence(*state, "double", (Recurrence){formula, "int32", fill_viterbi, score_viterbi});
}

void traceback_of_knapsack(void **state) {
  const char *formula =
      "V[-1,j] = 0; V[i,j] = j <= x[i] ? V[i-1,j] : max(V[i-1,j], V[i-1,j-x[i]-1] + c[i,j])";
  try_recurrence(*state, "", (Recurrence){formula, "int64", fill_knapsack, score_knapsack});
}

void traceback_of_a_seam_from_the_right(void **state) {
  const char *formula = "edge D = inf; D[i,end] = c[i,end]\n"
                        "D[i,j] = c[i,j] + min(D[i-1,j+1], D[i,j+1], D[i+1,j+1]); return min(D[i,0] for i)";
  try_recurrence(*state, "", (Recurrence){formula, "float64", fill_seam, score_route});
}

#define ROUTE "edge D = inf; D[0,0] = c[0,0]; D[i,j] = c[i,j] + "

void traceback_with_leaps(void **state) {
  const char *formula = ROUTE "min(D[i-1,j-3], D[i,j-1], D[i-2,j-1], D[i-1,j])";
  try_recurrence(*state, "double-reverse", (Recurrence){formula, "float32", fill_leaps, score_route});
}

void traceback_along_skewed_fronts(void **state) {
  const char *formula = ROUTE "min(D[i-1,j+2], D[i,j-1], D[i-1,j], D[i-1,j-2])";
  try_recurrence(*state, "", (Recurrence){formula, "float64", fill_skewed, score_route});
}

// y repeats some samples of a rising series x, so exactly one path costs nothing.
void long_series_stay_within_the_budget(void **state) {
  const TestExecutor *on = *state;
  if (!on->is_fast)
    skip();
  int64_t rows = on->is_gpu && !on->options.wrapper ? 100000 : 12000, columns = 0, budget = rows * 400;
  float *x = malloc((size_t)rows * sizeof *x), *y = malloc((size_t)rows * 2 * sizeof *y);
  assert_true(x && y);
  uint64_t random = 5;
  for (int64_t i = 0; i < rows; i++)
    for (uint64_t repeats = 1 + next_random(&random) % 2; repeats > 0; repeats--)
      y[columns++] = x[i] = (float)i;
  char force[64];
  snprintf(force, sizeof force, "path_bytes=%lld", (long long)budget);
  const GmValue *result =
      case_call(on, "wavefront", "{formula: %s, path: true, force: %s, inputs: {x: %A, y: %A}}", WARP, force,
                TEST_ARRAY(GM_FLOAT32, x, rows), TEST_ARRAY(GM_FLOAT32, y, columns));
  assert_shape(on, result, "path", GM_INT64, columns, 2);
  const int64_t(*cells)[2] = test_array(on->client, result, "path").data;
  for (int64_t j = 0; j < columns; j++)
    assert_true(cells[j][0] == (int64_t)y[j] && cells[j][1] == j);
  const char *memory = strstr(test_string(result, "run.plan"), "deep, in ");
  assert_non_null(memory);
  assert_in_range(strtoll(memory + strlen("deep, in "), NULL, 10), 1, budget);
  free(x);
  free(y);
}
