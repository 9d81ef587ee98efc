// How a formula's tables can be cut into tiles, from where its reads lie.
#include "gpu/formula/evaluate.h"
#include "gpu/jobs/path/tracer.h"
#include "gpu/jobs/path/winners.h"

#include <math.h>

static const int64_t GPU_BUDGET = INT64_C(2) << 30, CPU_BUDGET = INT64_C(512) << 20;
enum { TILE_SIDE = 128, DEEPEST_SQUARE_HALO = 32, MOST_CELL_BYTES_IN_REGISTERS = 48, CELL_OVERHEAD = 10 };

typedef struct {
  const Program *program;
  bool is_known[2]; // every read has a constant offset along this loop
  int64_t halo[2];  // the furthest back
  bool looks_right; // at a later column of an earlier row
  bool fits_rows, fits_skew, has_serial_rows;
  int64_t skew;
} Reads;

static bool note_read(const Statement *statement, const Expr *read, void *context) {
  Reads *reads = context;
  Reach reach = read_reach(reads->program->order, statement, read);
  const bool *known = reach.is_known;
  const int64_t *back = reach.back;
  for (int loop = 0; loop < 2; loop++) {
    reads->is_known[loop] &= known[loop];
    reads->halo[loop] = gm_max(reads->halo[loop], back[loop]);
  }
  reads->looks_right |= back[1] < 0;
  bool may_be_in_row = back[0] == 0 && !(known[1] && back[1] <= 0);
  if (statement->index[reads->program->order.outer])
    reads->fits_rows &= !may_be_in_row;
  else
    reads->has_serial_rows |= may_be_in_row;
  if (back[0] > 0 && back[1] < 0)
    reads->skew = gm_max(reads->skew, -back[1] / back[0] + 1);
  reads->fits_skew &= known[0] ? known[1] || back[0] == 0 : known[1] && back[1] >= 0;
  return false;
}

// ---- What `return` reads

bool is_fixed_index(const Expr *index) {
  IndexBase base = index_form(index).base;
  return base == BASE_ZERO || base == BASE_END;
}

static bool is_same_line(const Expr *a, const Expr *b) {
  for (int axis = 0; axis < 2; axis++)
    if ((is_fixed_index(a->args[axis]) || is_fixed_index(b->args[axis])) &&
        !expr_equal(a->args[axis], b->args[axis]))
      return false;
  return true;
}

int gathered_number(const Tiling *tiling, const Expr *read) {
  for (int i = 0; i < tiling->gathered_count; i++)
    if (is_same_line(tiling->gathered[i], read))
      return i;
  return NONE;
}

static bool cannot_gather(const Statement *statement, const Expr *read, void *context) {
  (void)statement;
  Tiling *tiling = context;
  if (gathered_number(tiling, read) != NONE)
    return false;
  if (tiling->gathered_count == MAX_GATHERED ||
      (!is_fixed_index(read->args[0]) && !is_fixed_index(read->args[1])))
    return true;
  tiling->gathered[tiling->gathered_count++] = read;
  return false;
}

static bool find_gathered(const Program *program, Tiling *tiling) {
  if (!(tiling->gathered[0] = read_at_coords(program)))
    return !any_table_read(program, &(Statement){.value = program->finish->value}, cannot_gather, tiling);
  tiling->gathered_count = 1;
  return true;
}

// ---- Sizes

int64_t item_places(const Program *program, int64_t item, int loop) {
  return item_extent(program, program->table_dimension[loop_axis(program, loop)], item, NULL) + 2;
}

int64_t most_places(const Program *program, int loop) { return loop_dimension(program, loop)->size + 2; }

int64_t tile_bytes(const Tiling *t) {
  return (t->size[0] + t->halo[0]) * (t->size[1] + t->halo[1]) * t->cell_bytes;
}

// The columns that are passed on include the halo above them, which is the next tile's corner.
int64_t border_bytes(const Tiling *t, int loop) {
  return (loop == 0 ? t->halo[0] * t->size[1] : t->halo[1] * (t->size[0] + t->halo[0])) * t->cell_bytes;
}

// A tile as wide as the table is short enough to be small, and to take no more than a slice.
static int64_t rows_of_wide_tile(const Job *job, const Tiling *tiling) {
  bool on_gpu = job->executor == EXECUTOR_CUDA;
  double width = (double)tiling->size[1], instructions = on_gpu && tiling->order != TILE_SERIAL ? 1e9 : 1e7;
  double bytes = (double)tiling->budget / (tiling->order == TILE_SKEWED ? 8 : 64);
  double rows =
      fmin(bytes / (width * (double)tiling->cell_bytes), instructions / (width * tiling->cell_cost));
  return (int64_t)fmax(1, fmin(rows, 2048));
}

// `force` may give path_bytes (the budget), and path_rows and path_columns (a tile's size).
static int64_t forced_size(const Job *job, const char *key, int64_t fallback, int64_t limit) {
  return gm_max(1, gm_min(job_forced(job, key, fallback), limit));
}

static void choose_sizes(const Job *job, const Program *program, Tiling *tiling) {
  int64_t rows = most_places(program, 0), columns = most_places(program, 1);
  int64_t even_width = gm_divide_up(columns, gm_divide_up(columns, TILE_SIDE));
  if (tiling->in_registers)
    tiling->size[1] = WARP * gm_divide_up(forced_size(job, "path_columns", even_width, 512), WARP);
  else if (tiling->cuts_columns)
    tiling->size[1] = forced_size(job, "path_columns", even_width, columns);
  else
    tiling->size[1] = columns;
  int64_t tallest = tiling->cuts_columns ? TILE_SIDE : rows_of_wide_tile(job, tiling);
  tiling->size[0] = forced_size(job, "path_rows", gm_divide_up(rows, gm_divide_up(rows, tallest)),
                                tiling->in_registers ? gm_min(rows, 256) : rows);
}

static void measure_cell(const Program *program, Tiling *tiling) {
  tiling->cell_cost = CELL_OVERHEAD;
  for (const Statement *statement = program->body; statement; statement = statement->next)
    if (statement_is_general(statement))
      tiling->cell_cost += expr_cost(program, statement->value);
  tiling->cell_bytes = table_number(program, program->array_count) * (int64_t)gm_dtype_size(program->dtype);
}

void choose_tiling(const Job *job, const Program *program, Tiling *tiling) {
  Reads reads = {program, {true, true}, .fits_rows = true, .fits_skew = true, .skew = 1};
  any_table_read(program, program->body, note_read, &reads);
  bool on_gpu = job->executor == EXECUTOR_CUDA;
  bool is_bounded = reads.is_known[0] && reads.halo[0] < most_places(program, 0) / 4 + DEEPEST_SQUARE_HALO;
  int64_t depth = gm_max(reads.halo[0], reads.halo[1]);
  measure_cell(program, tiling);
  tiling->budget = forced_size(
      job, "path_bytes", gm_min(on_gpu ? GPU_BUDGET : CPU_BUDGET, job_memory_limit(job) / 4), INT64_MAX / 4);
  tiling->has_checkpoints = find_gathered(program, tiling) && is_bounded;
  tiling->cuts_columns =
      is_bounded && reads.is_known[1] && !reads.looks_right && depth <= DEEPEST_SQUARE_HALO;
  tiling->in_registers = on_gpu && tiling->cuts_columns && depth <= 1 && !job_forces_team(job) &&
                         tiling->cell_bytes <= MOST_CELL_BYTES_IN_REGISTERS && tiling->cell_cost < 300;
  tiling->halo[0] = tiling->in_registers ? 1 : is_bounded ? reads.halo[0] : 0;
  tiling->halo[1] = tiling->in_registers ? 1 : tiling->cuts_columns ? reads.halo[1] : 0;
  tiling->order = reads.fits_rows                                            ? TILE_BY_ROWS
                  : reads.fits_skew && reads.skew <= most_places(program, 1) ? TILE_SKEWED
                                                                             : TILE_SERIAL;
  tiling->has_serial_rows = reads.has_serial_rows;
  tiling->skew = reads.skew;
  choose_sizes(job, program, tiling);
}

TeamPlan choose_tile_team(const Job *job, const Tracer *tracer) {
  const Tiling *t = &tracer->tiling;
  if (t->in_registers)
    return (TeamPlan){TEAM_BLOCK, WARP, INT32_MAX, WARP, INT32_MAX};
  double cells = (double)t->size[0] * (double)t->size[1];
  double fronts = (double)(t->order == TILE_SKEWED ? t->size[0] * t->skew + t->size[1] : t->size[0]);
  bool is_alone = t->order == TILE_SERIAL || (t->cuts_columns && job->executor != EXECUTOR_CUDA);
  Load load = {cells * t->cell_cost, is_alone ? 1 : ceil(cells / fronts), fronts, 100};
  int64_t abreast = gm_min(gm_divide_up(most_places(tracer->program, 0), t->size[0]),
                           gm_divide_up(most_places(tracer->program, 1), t->size[1]));
  return choose_team(job, load, gm_min(tracer->count, INT32_MAX) * abreast, INT64_MAX);
}
