#include "gpu/jobs/statement/entries.h"

#include <stdlib.h>
#include <string.h>

enum { STRETCH = 1 << 22, WORTH_THREADS = 1 << 18 }; // entries between looks at a cancel

typedef struct {
  int32_t *starts, *columns;
  char *values;
  GmDtype dtype;
  int64_t rows, width, count, longest_row;
  bool is_pattern;
} Matrix;

// The first of three kinds of derived array, for each matrix that a kept one gives: starts, columns, values.
enum { AS_GIVEN = 1, TRANSPOSED = 4, PATTERN_TRANSPOSED = 7 };

static void *value_at(const Matrix *m, int64_t entry) {
  return m->values + entry * (m->dtype == GM_FLOAT32 ? 4 : 8);
}

static void move_value(GmDtype dtype, void *to, const void *from) {
  if (dtype == GM_FLOAT32)
    memmove(to, from, 4);
  else
    memmove(to, from, 8);
}

// ---- Reading

static bool read_starts(Job *job, const GmDense *indptr, const char *name, Matrix *m) {
  const void *given = job_input_on_host(job, indptr);
  m->starts = job_alloc_host(job, (m->rows + 1) * 4);
  for (int64_t row = 0, last = 0; row <= m->rows && job_ok(job); row++) {
    int64_t start = gm_load_integer(indptr->dtype, given, row);
    if (start < last || start > m->count || (row == 0 && start != 0) || (row == m->rows && start != m->count))
      return gm_fail(&job->error, GM_BAD_REQUEST,
                     "the indptr of '%s' must rise from 0 to its %lld entries, but entry %lld is %lld", name,
                     (long long)m->count, (long long)row, (long long)start);
    m->starts[row] = (int32_t)(last = start);
  }
  return job_ok(job);
}

static bool read_columns(Job *job, const GmDense *indices, const char *name, Matrix *m) {
  const void *given = job_input_on_host(job, indices);
  m->columns = indices->dtype == GM_INT32 ? (int32_t *)given : job_alloc_host(job, m->count * 4);
  for (int64_t from = 0; from < m->count && job_may_go_on(job); from += STRETCH) {
    int64_t stray = m->count;
#pragma omp parallel for reduction(min : stray) if (m->count > WORTH_THREADS)
    for (int64_t k = from; k < gm_min(from + STRETCH, m->count); k++) {
      int64_t column = gm_load_integer(indices->dtype, given, k);
      stray = column < 0 || column >= m->width ? gm_min(stray, k) : stray;
      m->columns[k] = (int32_t)column;
    }
    if (stray < m->count)
      return gm_fail(
          &job->error, GM_BAD_REQUEST, "'%s' has %lld columns, but entry %lld of its indices is %lld", name,
          (long long)m->width, (long long)stray, (long long)gm_load_integer(indices->dtype, given, stray));
  }
  return job_ok(job);
}

// Narrow values are widened, so that adding those of one cell is safe.
static bool read_values(Job *job, const GmDense *values, Matrix *m) {
  const void *given = job_input_on_host(job, values);
  bool is_real = gm_dtype_is_float(values->dtype);
  m->dtype = gm_dtype_size(values->dtype) == 8 ? values->dtype : is_real ? GM_FLOAT32 : GM_INT64;
  m->values = m->dtype == values->dtype ? (char *)given : job_alloc_host(job, m->count * (is_real ? 4 : 8));
  for (int64_t k = 0; m->dtype != values->dtype && k < m->count && (k % STRETCH || job_may_go_on(job)); k++)
    if (is_real)
      gm_store_real(m->dtype, m->values, k, gm_load_real(values->dtype, given, k));
    else
      gm_store_integer(m->dtype, m->values, k, gm_load_integer(values->dtype, given, k));
  return job_ok(job);
}

// ---- Putting in order

// The row after the last of a stretch that starts at this one.
static int64_t stretch_end(const Matrix *m, int64_t from, int32_t size) {
  int64_t to = from + 1;
  while (to < gm_min(m->rows, from + size) && m->starts[to] - m->starts[from] < size)
    to++;
  return to;
}

static void survey(Job *job, const Matrix *m, bool *is_tidy, bool *is_pattern) {
  bool tidy = true, pattern = true;
  for (int64_t from = 0, to; from < m->rows && job_may_go_on(job); from = to) {
    to = stretch_end(m, from, STRETCH);
#pragma omp parallel for reduction(& : tidy, pattern) if (m->count > WORTH_THREADS)
    for (int64_t row = from; row < to; row++)
      for (int64_t k = m->starts[row]; k < m->starts[row + 1]; k++) {
        double value = gm_load_real(m->dtype, m->values, k);
        tidy &= value != 0 && (k == m->starts[row] || m->columns[k - 1] < m->columns[k]);
        pattern &= value == 1;
      }
  }
  *is_tidy = tidy;
  *is_pattern = pattern;
}

typedef struct {
  int32_t column, place;
  char value[8];
} Loose;

static int by_column(const void *left, const void *right) {
  const Loose *a = left, *b = right;
  return a->column != b->column ? a->column - b->column : a->place - b->place;
}

static void add_value(GmDtype dtype, void *total, const void *term) {
  if (gm_dtype_is_float(dtype))
    gm_store_real(dtype, total, 0, gm_load_real(dtype, total, 0) + gm_load_real(dtype, term, 0));
  else
    gm_store_integer(
        dtype, total, 0,
        (int64_t)((uint64_t)gm_load_integer(dtype, total, 0) + (uint64_t)gm_load_integer(dtype, term, 0)));
}

// Moves entries [from, to) down to `kept`, and gives where they end.
static int32_t tidy_row(Matrix *m, Loose *loose, int32_t from, int32_t to, int32_t kept) {
  int32_t count = to - from;
  for (int32_t k = 0; k < count; k++) {
    loose[k] = (Loose){m->columns[from + k], k};
    move_value(m->dtype, loose[k].value, value_at(m, from + k));
  }
  qsort(loose, (size_t)count, sizeof *loose, by_column);
  for (int32_t k = 0; k < count;) {
    m->columns[kept] = loose[k].column;
    move_value(m->dtype, value_at(m, kept), loose[k++].value);
    while (k < count && loose[k].column == m->columns[kept])
      add_value(m->dtype, value_at(m, kept), loose[k++].value);
    kept += gm_load_real(m->dtype, m->values, kept) != 0;
  }
  return kept;
}

static int64_t longest_row(const Matrix *m) {
  int64_t longest = 0;
  for (int64_t row = 0; row < m->rows; row++)
    longest = m->starts[row + 1] - m->starts[row] > longest ? m->starts[row + 1] - m->starts[row] : longest;
  return longest;
}

static bool tidy(Job *job, Matrix *m) {
  Loose *loose = job_alloc_host(job, longest_row(m) * (int64_t)sizeof *loose);
  for (int32_t row = 0, from = 0; row < m->rows && job_may_go_on(job); row++) {
    int32_t to = m->starts[row + 1];
    m->starts[row + 1] = tidy_row(m, loose, from, to, m->starts[row]);
    from = to;
  }
  m->count = m->starts[m->rows];
  return job_ok(job);
}

void forget_values(Input *input) {
  input->entries.is_pattern = true;
  input->values.shape[0] = 0;
  input->values.kept = 0;
}

static bool hand_over(Job *job, Matrix *m, const void *blocks[DERIVED_BLOCKS]) {
  if (!job_ok(job))
    return false;
  m->longest_row = longest_row(m);
  blocks[0] = m->starts;
  blocks[1] = m->columns;
  blocks[2] = m->values = m->is_pattern ? NULL : m->values;
  return true;
}

static void describe(const Matrix *m, uint64_t kept, int kind, Input *input) {
  input->dtype = m->dtype;
  input->rank = 2;
  input->shape[0] = m->rows;
  input->shape[1] = m->width;
  input->entries = (Entries){m->starts,
                             m->columns,
                             m->count,
                             m->longest_row,
                             .kept_starts = derived_name(kept, kind),
                             .kept_columns = derived_name(kept, kind + 1)};
  input->values =
      (GmDense){m->dtype, 1, {m->count}, .data = m->values, .fd = -1, .kept = derived_name(kept, kind + 2)};
  if (m->is_pattern)
    forget_values(input);
}

typedef struct {
  const GmArray *array;
  const char *name;
} Given;

static bool check_and_order(Job *job, const void *from, void *matrix, const void *blocks[DERIVED_BLOCKS]) {
  const Given *given = from;
  const GmArray *array = given->array;
  Matrix *m = matrix;
  bool is_tidy = false;
  if (!read_starts(job, &array->offsets, given->name, m) ||
      !read_columns(job, &array->indices, given->name, m) || !read_values(job, &array->values, m))
    return false;
  survey(job, m, &is_tidy, &m->is_pattern);
  if (!is_tidy && tidy(job, m))
    survey(job, m, &is_tidy, &m->is_pattern);
  return hand_over(job, m, blocks);
}

bool read_entries(Job *job, const GmArray *array, Input *input) {
  Matrix m = {.rows = array->shape[0], .width = array->shape[1], .count = array->values.shape[0]};
  if (m.rows >= INT32_MAX || m.width >= INT32_MAX || m.count >= INT32_MAX)
    return gm_fail(&job->error, GM_TOO_LARGE, "sparse '%s' must have under 2^31 rows, columns and entries",
                   input->name);
  uint64_t kept = array->values.kept;
  if (!job_derive(
          job,
          (Derivation){derived_name(kept, AS_GIVEN), check_and_order, &(Given){array, input->name}, sizeof m},
          &m))
    return false;
  describe(&m, kept, AS_GIVEN, input);
  return true;
}

// ---- Other forms

// Putting each entry straight in its place would miss the cache ever more often as the matrix grows. So each
// slab of rows first sorts its entries into bins of columns, and each bin then collects its own from all
// slabs.
enum { SLAB_ENTRIES = 1 << 17, MOST_BINS = 512, BIN_SHIFT = 4, TASKS_AT_ONCE = 64 };

typedef struct {
  int32_t row, column;
} Cell;

typedef struct {
  int64_t from, to;              // rows
  int32_t starts[MOST_BINS + 2]; // of its bins, among the binned entries
} Slab;

typedef struct {
  Matrix given, binned, *transposed; // `binned` has only values, which go with `cells`
  Cell *cells;
  Slab *slabs;
  int64_t slab_count;
  int shift; // from a column to its bin
} Transposition;

static void bin_slab(const Transposition *t, int64_t number) {
  const Matrix *given = &t->given;
  Slab *slab = &t->slabs[number];
  // Counted two places on and filled one place on, each start ends where it belongs.
  slab->starts[0] = slab->starts[1] = given->starts[slab->from];
  for (int32_t k = given->starts[slab->from], end = given->starts[slab->to]; k < end; k++)
    slab->starts[(given->columns[k] >> t->shift) + 2]++;
  for (int bin = 2; bin <= MOST_BINS; bin++)
    slab->starts[bin] += slab->starts[bin - 1];
  for (int64_t row = slab->from; row < slab->to; row++)
    for (int32_t k = given->starts[row], end = given->starts[row + 1]; k < end; k++) {
      int32_t place = slab->starts[(given->columns[k] >> t->shift) + 1]++;
      t->cells[place] = (Cell){(int32_t)row, given->columns[k]};
      if (!t->transposed->is_pattern)
        move_value(given->dtype, value_at(&t->binned, place), value_at(given, k));
    }
}

static void collect_bin(const Transposition *t, int64_t bin) {
  const Matrix *m = t->transposed;
  const Slab *last = t->slabs + t->slab_count;
  int32_t *next = m->starts + 1, placed = 0;
  for (const Slab *slab = t->slabs; slab < last; slab++) {
    placed += slab->starts[bin] - slab->starts[0];
    for (int32_t k = slab->starts[bin], end = slab->starts[bin + 1]; k < end; k++)
      next[t->cells[k].column]++;
  }
  for (int64_t column = bin << t->shift; column < gm_min((bin + 1) << t->shift, m->rows); column++) {
    int32_t count = next[column];
    next[column] = placed;
    placed += count;
  }
  for (const Slab *slab = t->slabs; slab < last; slab++)
    for (int32_t k = slab->starts[bin], end = slab->starts[bin + 1]; k < end; k++) {
      int32_t place = next[t->cells[k].column]++;
      m->columns[place] = t->cells[k].row;
      if (!m->is_pattern)
        move_value(m->dtype, value_at(m, place), value_at(&t->binned, k));
    }
}

static void run_tasks(Job *job, const Transposition *t, void (*task)(const Transposition *, int64_t),
                      int64_t count) {
  for (int64_t from = 0; from < count && job_may_go_on(job); from += TASKS_AT_ONCE) {
#pragma omp parallel for schedule(dynamic) if (t->given.count > WORTH_THREADS)
    for (int64_t number = from; number < gm_min(from + TASKS_AT_ONCE, count); number++)
      task(t, number);
  }
}

static bool transpose(Job *job, const void *from, void *matrix, const void *blocks[DERIVED_BLOCKS]) {
  const Input *input = from;
  Matrix *m = matrix;
  Transposition t = {{(int32_t *)input->entries.starts, (int32_t *)input->entries.columns,
                      (char *)input->values.data, m->dtype, m->width, m->rows, m->count},
                     {.dtype = m->dtype},
                     m,
                     .shift = BIN_SHIFT};
  while (m->rows >> t.shift >= MOST_BINS)
    t.shift++;
  m->starts = job_alloc_host(job, (m->rows + 1) * 4);
  m->columns = job_alloc_host(job, m->count * 4);
  m->values = job_alloc_host(job, gm_dense_bytes(&input->values));
  JobMark mark = job_mark(job);
  t.cells = job_alloc_host(job, m->count * (int64_t)sizeof(Cell));
  t.binned.values = job_alloc_host(job, gm_dense_bytes(&input->values));
  t.slabs = job_alloc_host(job, ((t.given.rows + m->count) / SLAB_ENTRIES + 1) * (int64_t)sizeof(Slab));
  for (int64_t row = 0; row < t.given.rows && job_ok(job); t.slab_count++) {
    t.slabs[t.slab_count].from = row;
    t.slabs[t.slab_count].to = row = stretch_end(&t.given, row, SLAB_ENTRIES);
  }
  run_tasks(job, &t, bin_slab, t.slab_count);
  run_tasks(job, &t, collect_bin, (m->rows >> t.shift) + 1);
  return job_release_since(job, mark) && hand_over(job, m, blocks);
}

bool transpose_entries(Job *job, const Input *input, Input *transposed) {
  const Entries *entries = &input->entries;
  Matrix m = {.dtype = input->dtype,
              .rows = input->shape[1],
              .width = input->shape[0],
              .count = entries->count,
              .is_pattern = entries->is_pattern};
  int kind = m.is_pattern ? PATTERN_TRANSPOSED : TRANSPOSED;
  bool is_as_given = entries->kept_starts == derived_name(entries->kept_starts, AS_GIVEN);
  uint64_t kept = is_as_given ? entries->kept_starts : 0;
  if (!job_derive(job, (Derivation){derived_name(kept, kind), transpose, input, sizeof m}, &m))
    return false;
  *transposed = *input;
  describe(&m, kept, kind, transposed);
  return true;
}

bool spread_entries(Job *job, Input *input) {
  const Entries entries = input->entries;
  const Matrix given = {.values = (char *)input->values.data, .dtype = input->dtype};
  int64_t bytes = 0;
  Matrix dense = {.dtype = input->dtype};
  dense.values = job_alloc_host(job, gm_shape_bytes(input->dtype, 2, input->shape, &bytes) ? bytes : -1);
  for (int64_t row = 0; row < input->shape[0] && job_may_go_on(job); row++)
    for (int32_t k = entries.starts[row]; k < entries.starts[row + 1]; k++) {
      void *cell = value_at(&dense, row * input->shape[1] + entries.columns[k]);
      if (!entries.is_pattern)
        move_value(dense.dtype, cell, value_at(&given, k));
      else if (gm_dtype_is_float(dense.dtype))
        gm_store_real(dense.dtype, cell, 0, 1);
      else
        gm_store_integer(dense.dtype, cell, 0, 1);
    }
  input->entries = (Entries){0};
  input->values =
      (GmDense){input->dtype, 2, {input->shape[0], input->shape[1]}, .data = dense.values, .fd = -1};
  return job_ok(job);
}
