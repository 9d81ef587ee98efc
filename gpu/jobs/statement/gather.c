#include "gpu/jobs/statement/gather.h"

#include "gpu/formula/analyse.h"
#include "gpu/formula/lift.h"
#include "gpu/formula/sparse.h"

#include <math.h>

enum {
  SECTOR = 8, // threads whose reads fill the least that memory delivers
  SHORTEST_FOLD = 16,
  MOST_CHANNELS = 4,
  COSTLY_TERM = 32,      // instructions
  SCRATCH_BYTES = 32768, // of a block, at most; see gather.cuh
  THREAD_SCRATCH_BYTES = 64,
  BUSY_THREADS = 512, // that a multiprocessor surely holds
};

typedef struct {
  double terms, longest; // of a cell: on average, and at most
  int64_t rows, columns;
  double planes;
  double threads;
  int block, most_cells;
  double term_size;
  bool is_sparse, runs_along_fold; // its large reads are contiguous in the fold's variable
} Shape;

static int total_bytes(const Expr *fold) {
  int bytes = fold->args[FOLD_BODY]->type == TYPE_F32 ? 4 : 8;
  return fold->args[FOLD_KEY] ? 16 : fold->fold == FOLD_LOGSUMEXP ? 2 * bytes : bytes;
}

static Shape shape_of(const Sweeps *sweeps, const Statement *statement, const Expr *fold) {
  const Program *program = sweeps->program;
  const Expr *driver = fold_driver(program, fold);
  Shape s = {.terms = loop_length(program, fold, 0),
             .rows = extent_on(program, statement, MAX_AXES - 2),
             .columns = extent_on(program, statement, MAX_AXES - 1),
             .block = sweeps->team.threads,
             .is_sparse = driver};
  s.longest = driver ? (double)entries_of(program, driver)->longest_row : s.terms;
  s.planes = statement_cells(program, statement) / fmax(1, (double)s.rows * (double)s.columns);
  s.threads = fmin((double)sweeps->team.size, (double)sweeps->job->device->processors * BUSY_THREADS);
  s.term_size = expr_code_size(program, fold->args[FOLD_BODY]) +
                expr_code_size(program, fold->args[FOLD_CONDITION]) + total_bytes(fold) / 4.0;
  int scratch = (int)fmin(THREAD_SCRATCH_BYTES, (double)SCRATCH_BYTES / s.block);
  s.most_cells = driver ? 1 : scratch / total_bytes(fold);
  Access access = access_of(statement);
  const Variable *last = index_on(statement, MAX_AXES - 1);
  s.runs_along_fold = driver ? expr_index_mask(driver) >> last->slot & 1
                             : access.scattered[0] > access.scattered[1] && s.terms >= WARP;
  return s;
}

static double threads_used(const Shape *s, const Gather *g) {
  return s->planes * ceil((double)s->rows / g->rows) * ceil((double)s->columns / (g->width * g->columns)) *
         g->width * g->depth;
}

static bool can_deepen(const Shape *s, const Gather *g) {
  return 2 * g->width * g->depth <= s->block && 8 * g->depth <= s->longest;
}

// More cells for each thread save reads, while sharing the terms can still keep every thread busy.
static void grow_tile(const Shape *s, Gather *g) {
  double spare_depth = fmax(1, fmin((double)s->block / g->width, s->terms / 8) / g->depth);
  while (2 * g->rows * g->columns <= s->most_cells && g->rows * g->columns * s->term_size <= 64) {
    Gather larger = *g;
    bool can_widen = 2LL * g->width * g->columns <= s->columns, can_heighten = 2LL * g->rows <= s->rows;
    *(can_widen && (!can_heighten || g->rows >= (g->width > 1 ? 4 : 2) * g->columns) ? &larger.columns
                                                                                     : &larger.rows) *= 2;
    if (!can_heighten || threads_used(s, &larger) * spare_depth < 0.9 * s->threads)
      return;
    *g = larger;
  }
}

// The few channels of a costly term, such as a force's, tend to share most of their work. So one thread takes
// them all, for two rows, and the compiler finds what they share.
static bool takes_whole_rows(const Shape *s, Gather *g) {
  if (s->is_sparse || s->columns < 2 || s->columns > MOST_CHANNELS || s->term_size < COSTLY_TERM ||
      s->terms < 8 * WARP || s->most_cells < 2 * MOST_CHANNELS)
    return false;
  g->depth = WARP;
  g->columns = s->columns > 2 ? MOST_CHANNELS : 2;
  g->rows = threads_used(s, g) >= 2 * s->threads ? 2 : 1;
  return true;
}

static void tile_for_memory(const Shape *s, Gather *g) {
  while (s->runs_along_fold && g->depth < WARP && 6 * g->depth <= s->terms)
    g->depth *= 2;
  while (!s->runs_along_fold && g->width < WARP && g->width < s->columns)
    g->width *= 2;
  grow_tile(s, g);
}

static void shape_for_gpu(const Shape *s, Gather *g) {
  if (!takes_whole_rows(s, g))
    tile_for_memory(s, g);
  // One long row of a sparse matrix should not outlast all the others together.
  double fair_share = fmax(WARP, threads_used(s, g) / g->depth * s->terms / s->threads);
  while (can_deepen(s, g) && ((2 * threads_used(s, g) <= s->threads && 8 * g->depth <= s->terms) ||
                              (s->is_sparse && s->longest / g->depth > fair_share * g->depth)))
    g->depth *= 2;
  for (; g->width > SECTOR && 2 * threads_used(s, g) <= s->threads && 8 * g->depth <= s->terms; g->depth *= 2)
    g->width /= 2;
}

static int forced_power(const Job *job, const char *key, int fallback, int most) {
  int power = 1;
  while (2 * power <= most && 2LL * power <= job_forced(job, key, fallback))
    power *= 2;
  return power;
}

enum { LONG_FOLD = 4096 }; // it streams from memory, and gains from more loads in flight

static void settle(const Job *job, const Shape *s, Gather *g) {
  g->width = forced_power(job, "across", g->width, WARP);
  g->depth = forced_power(job, "depth", g->depth, s->block / g->width);
  g->rows = forced_power(job, "cell_rows", g->rows, s->most_cells);
  g->columns = forced_power(job, "cell_columns", g->columns, s->most_cells / g->rows);
  // A small matrix comes from the second cache after each barrier, and each batch waits for that anew.
  double turns = s->terms / g->depth, turn_size = g->rows * g->columns * s->term_size;
  double most = fmin(turns * (s->is_sparse ? 2 : 1), (g->depth >= turns ? 1024 : 256) / turn_size);
  g->unroll = forced_power(job, "unroll",
                           (int)fmin(most, s->is_sparse            ? 8
                                           : s->terms >= LONG_FOLD ? 32
                                                                   : 16),
                           32);
}

bool plan_gather(const Sweeps *sweeps, const Statement *statement, Gather *gather) {
  const Job *job = sweeps->job;
  bool on_gpu = job->executor == EXECUTOR_CUDA;
  if (sweeps->substitute || statement_rank(statement) == 0 || (on_gpu && sweeps->team.kind == TEAM_THREAD) ||
      job_forced(job, "sharing", NONE) != NONE)
    return false;
  *gather = (Gather){only_free_fold(sweeps->program, statement), 1, 1, 1, 1, 1};
  if (!gather->fold || fold_loop_count(gather->fold) > 1)
    return false;
  Shape shape = shape_of(sweeps, statement, gather->fold);
  bool pays = (shape.is_sparse || shape.terms >= SHORTEST_FOLD) &&
              !(sweeps->team.kind == TEAM_GRID && cheapest_sharing(sweeps, statement) == SHARE_TEAM);
  if (!pays && job_forced(job, "depth", 0) == 0)
    return false;
  if (on_gpu) {
    shape_for_gpu(&shape, gather);
    settle(job, &shape, gather);
  } else if (shape.runs_along_fold || shape.columns < SECTOR) {
    gather->depth = WARP;
  } else {
    gather->width =
        shape.planes * (double)shape.rows * (double)shape.columns >= 1024 * shape.threads ? 512 : 64;
  }
  return on_gpu || !shape.is_sparse;
}

// ---- Printing

static bool give_total(Printer *printer, const Expr *expr, Operand *value) {
  const Gathering *gathering = printer->context;
  if (expr == gathering->fold)
    *value = print_result(printer, gathering);
  return expr == gathering->fold;
}

static void print_functions(const Sweeps *sweeps, const Statement *statement, const Gathering *gathering,
                            Text *out) {
  Printer printer = {sweeps->program, out};
  Operand start, end;
  text_append(out, "INLINE void NAME(turns)(Item *it, Place p, i64 *start, i64 *end) {\n");
  print_cell_start(statement, out);
  print_turns(&printer, gathering->fold, &start, &end);
  text_add(out, "*start = %s;\n*end = %s;\n}\n", start.text, end.text);

  text_append(
      out,
      "INLINE TOTAL NAME(turn)(Item *it, Place p, i64 turn, TOTAL total) {\nconst bool inside = false;\n");
  print_cell_start(statement, out);
  print_turn(&printer, gathering, operand("turn"), gathering->total);
  text_append(out, "return total;\n}\n");

  printer = (Printer){sweeps->program, out, statement->keeps_rim, .substitute = give_total,
                      .context = (void *)gathering};
  text_append(
      out,
      "INLINE VALUE NAME(value)(Item *it, Place p, TOTAL total, bool *keep) {\nconst bool inside = false;\n");
  print_cell_start(statement, out);
  print_cell_end(print_expr(&printer, statement->value), out);
}

// A term of a logsumexp, before its exponential is taken.
static void print_exponent(const Sweeps *sweeps, const Statement *statement, const Expr *fold, Text *out) {
  Printer printer = {sweeps->program, out};
  const char *type = type_name(fold->type);
  text_add(out,
           "#define EXPONENT %s\nINLINE %s NAME(exponent)(Item *it, Place p, i64 i%d) {\nconst bool inside = "
           "false;\n",
           type, type, fold->variables->slot);
  print_cell_start(statement, out);
  if (fold->args[FOLD_CONDITION])
    text_add(out, "if (%s == 0) return -INF_%s;\n", print_expr(&printer, fold->args[FOLD_CONDITION]).text,
             type);
  text_add(out, "return %s;\n}\n", print_expr(&printer, fold->args[FOLD_BODY]).text);
}

void print_gather(const Sweeps *sweeps, const Statement *statement, const Gather *gather,
                  const Statement *follower, Text *out) {
  static const char *const names[] = {"TOTAL",     "NO_TERMS",  "JOIN",         "ACROSS",
                                      "SHARERS",   "CELL_ROWS", "CELL_COLUMNS", "AT_ONCE",
                                      "IS_UNEVEN", "ADDS_UP",   "EXPONENT",     "FOLLOW"};
  const Expr *fold = gather->fold;
  Gathering gathering = gathering_for(fold);
  gathering.total = operand("total");
  text_add(out, "#define TOTAL %s\n#define NO_TERMS %s\n#define JOIN %s\n", gathering.type.text,
           gathering.identity.text, gathering.combine.text);
  text_add(out,
           "#define ACROSS %d\n#define SHARERS %d\n#define CELL_ROWS %d\n#define CELL_COLUMNS %d\n#define "
           "AT_ONCE %d\n",
           gather->width, gather->depth, gather->rows, gather->columns, gather->unroll);
  text_add(out, "#define IS_UNEVEN %d\n#define ADDS_UP %d\n#define FOLLOW",
           fold_driver(sweeps->program, fold) != NULL,
           fold->type == TYPE_F32 && (fold->fold == FOLD_SUM || fold->fold == FOLD_LOGSUMEXP));
  if (follower)
    text_add(out, " it->a%d[offset] = s%d_next(it, team, region, change, false, true, p);",
             follower->target->array, follower->target->site);
  text_append(out, "\n");
  print_functions(sweeps, statement, &gathering, out);
  if (fold->fold == FOLD_LOGSUMEXP && gather->rows * gather->columns == 1 && gather->unroll > 1)
    print_exponent(sweeps, statement, fold, out);
  text_skeleton(out, "statement/skeletons/gathered.h");
  text_skeleton(out, sweeps->job->executor == EXECUTOR_CUDA ? "statement/skeletons/gather.cuh"
                                                            : "statement/skeletons/gather.c");
  for (size_t i = 0; i < sizeof names / sizeof *names; i++)
    text_add(out, "#undef %s\n", names[i]);
}
