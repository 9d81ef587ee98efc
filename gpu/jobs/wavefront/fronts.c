// The plan for any wavefront: a team takes an item front by front, with the tables in scratch memory.
#include "gpu/jobs/wavefront/wavefront.h"

#include "gpu/formula/analyse.h"
#include "gpu/formula/build.h"
#include "gpu/jobs/statement/storage.h"
#include "gpu/jobs/wavefront/cell.h"
#include "gpu/jobs/wavefront/front_returns.h"
#include "gpu/jobs/wavefront/trapezoids.h"

#include <math.h>
#include <stdlib.h>

// A front is a row whose cells need only earlier rows, a skewed line, or a row that one thread walks.
typedef enum { FRONTS_ROWS, FRONTS_SKEWED, FRONTS_SERIAL } FrontKind;

typedef struct {
  const Program *program;
  bool fits_rows, fits_skew;
  int64_t skew;
  bool has_offsets[2]; // every read has a constant offset along the outer loop, and the inner
  int64_t rows_back, fronts_back;
  int64_t sideways; // the farthest that a read reaches along a row
  bool reads_along_row;
} Reads;

typedef struct {
  FrontKind kind;
  int64_t skew;
  int64_t ring; // how many fronts are stored; 0 for all rows
  Trapezoids trapezoids;
  int scratch[MAX_ARRAYS];
  bool keeps_returns; // as it goes, since the ring will have lost the cells by the end
  Returns returns;
  int gathered; // the array for the tally
  Sweeps sweeps;
} Fronts;

static bool is_fixed_row(const Program *program, const Statement *statement) {
  return !statement->index[program->order.outer];
}

static bool reads_along_row(const Statement *statement, const Expr *read, void *program) {
  Reach reach = read_reach(((const Program *)program)->order, statement, read);
  return !(reach.is_known[0] && reach.back[0] > 0) && !(reach.is_known[1] && reach.back[1] <= 0);
}

static bool note_read(const Statement *statement, const Expr *read, void *context) {
  Reads *reads = context;
  Reach reach = read_reach(reads->program->order, statement, read);
  reads->fits_rows &=
      is_fixed_row(reads->program, statement) || !reads_along_row(statement, read, (void *)reads->program);
  if (reach.is_known[0] && reach.is_known[1] && reach.back[0] > 0 &&
      -reach.back[1] / reach.back[0] >= reads->skew)
    reads->skew = -reach.back[1] / reach.back[0] + 1;
  // With one offset unknown, a ready cell must lie neither below nor to the right.
  if (reach.is_known[0] != reach.is_known[1])
    reads->fits_skew &= reach.is_known[0] ? reach.back[0] == 0 : reach.back[1] >= 0;
  reads->fits_skew &= reach.is_known[0] || reach.is_known[1];
  for (int loop = 0; loop < 2; loop++)
    reads->has_offsets[loop] &= reach.is_known[loop];
  reads->sideways = llabs(reach.back[1]) > reads->sideways ? llabs(reach.back[1]) : reads->sideways;
  reads->reads_along_row |= reach.back[0] == 0 && reach.back[1] != 0;
  reads->rows_back = reach.back[0] > reads->rows_back ? reach.back[0] : reads->rows_back;
  reads->fronts_back = reach.back[1] > reads->fronts_back ? reach.back[1] : reads->fronts_back;
  return false;
}

static bool is_before_last_row(const Statement *statement, const Expr *read, void *program) {
  (void)statement;
  return !reads_last_place(program, read, ((const Program *)program)->order.outer);
}

static bool is_before_last_cell(const Statement *statement, const Expr *read, void *program) {
  (void)statement;
  return !reads_last_place(program, read, 0) || !reads_last_place(program, read, 1);
}

// A ring must outlast every read, and keep the last row or cell while the margin after it is computed.
static int64_t ring_length(Program *program, const Reads *reads, FrontKind kind, int rows_at_once) {
  bool is_skewed = kind == FRONTS_SKEWED;
  if (!reads->has_offsets[0] || (is_skewed && !reads->has_offsets[1]))
    return 0;
  int64_t back = rows_at_once + (reads->rows_back > 1 ? reads->rows_back : 1), length = 2;
  if (is_skewed)
    back = back * reads->skew + (reads->fronts_back > 1 ? reads->fronts_back : 1);
  while (length <= back)
    length *= 2;
  return length < table_axis(program, is_skewed ? !program->order.outer : program->order.outer)->size + 2
             ? length
             : 0;
}

// Gives up the ring if `return` needs cells that neither it nor captures can keep.
static bool serve_return(Program *program, Fronts *fronts) {
  TableReadVisit *is_lost = fronts->kind == FRONTS_SKEWED ? is_before_last_cell : is_before_last_row;
  if (!fronts->ring || !any_table_read(program, program->finish, is_lost, program))
    return true;
  bool can_plan = can_plan_returns(program);
  if (can_plan && !plan_returns(program, &fronts->returns))
    return false;
  fronts->keeps_returns = can_plan && !fronts->returns.stores_tables;
  fronts->ring = fronts->keeps_returns ? fronts->ring : 0;
  return true;
}

static int64_t front_count(const Program *program, FrontKind kind, int64_t skew) {
  int64_t rows = table_axis(program, program->order.outer)->size,
          columns = table_axis(program, !program->order.outer)->size;
  return kind == FRONTS_SKEWED ? (rows + 1) * skew + columns + 2 : rows + 2;
}

static Load load_of_item(const Program *program, FrontKind kind, int64_t skew) {
  double cells = (double)(table_axis(program, 0)->size + 2) * (double)(table_axis(program, 1)->size + 2);
  Load load = load_of_cell(program);
  load.instructions = cells * (2 * load.instructions + 10);
  load.barriers = (double)front_count(program, kind, skew);
  load.width = kind == FRONTS_SERIAL ? 1 : ceil(cells / load.barriers);
  load.code_size = 2 * load.code_size + 40;
  return load;
}

static int add_dimension(Program *program, int64_t size) {
  if (program->dimension_count == MAX_DIMENSIONS) {
    gm_fail(program->arena.error, GM_TOO_LARGE, "the formula has too many unrelated axes");
    return 0;
  }
  program->dimensions[program->dimension_count] = (Dimension){size, size, NONE};
  return program->dimension_count++;
}

// Returns the bytes that one team needs.
static double add_scratch(Program *program, Fronts *fronts) {
  int64_t rows = table_axis(program, program->order.outer)->size + 2,
          columns = table_axis(program, !program->order.outer)->size + 2;
  int64_t lines = fronts->ring ? fronts->ring : rows,
          line = fronts->ring && fronts->kind == FRONTS_SKEWED ? rows : columns;
  Array scratch = {"scratch",        ARRAY_PER_TEAM, program->dtype, 2, {add_dimension(program, lines)},
                   .is_hidden = true};
  scratch.dimension[1] = add_dimension(program, line);
  double bytes = 0;
  for (int table = 0, count = program->array_count; table < count; table++)
    if (program->arrays[table].is_table) {
      fronts->scratch[table] = build_array(program, scratch);
      bytes += (double)lines * (double)line * (double)gm_dtype_size(program->dtype);
    }
  if (fronts->keeps_returns && fronts->returns.tally) {
    Array totals = {
        "totals",         ARRAY_PER_TEAM, GM_INT64, 1, {add_dimension(program, GATHERED_WORDS * columns)},
        .is_hidden = true};
    fronts->gathered = build_array(program, totals);
    bytes += (double)(GATHERED_WORDS * columns) * sizeof(int64_t);
  }
  return bytes;
}

// ---- Printing

static Operand scratch_element(Printer *printer, const CellPrinter *cell, const Expr *read,
                               const Operand at[2]) {
  if (cell->statement && ((const Fronts *)cell->plan)->trapezoids.rows)
    return near_element(printer->program, cell->statement, read);
  Operand place = print_value(printer, "i64", "scratch_place(it, %s, %s)", at[0].text, at[1].text);
  return operand("it->a%d[%s]", ((const Fronts *)cell->plan)->scratch[read->array], place.text);
}

static void print_layout(const Program *program, const Fronts *fronts, Text *out) {
  Order order = program->order;
  const Array *scratch = &program->arrays[fronts->scratch[program->body->target->array]];
  text_add(out,
           "#define IS_SKEWED %d\n#define IS_SERIAL %d\n#define SKEW %lldLL\n#define RING %lldLL\n#define "
           "LINE it->s%d\n",
           fronts->kind == FRONTS_SKEWED, fronts->kind == FRONTS_SERIAL, (long long)fronts->skew,
           (long long)fronts->ring, scratch->dimension[1]);
  bool has_side_margins = false;
  for (const Statement *s = program->body; s; s = s->next)
    has_side_margins |= !index_is_inside(program, s->target, !order.outer);
  text_add(out, "#define HAS_SIDE_MARGINS %d\n", has_side_margins);
  print_axes(program, (Axes){order.outer}, out);
}

static void print_serial_rows(const Program *program, Text *out) {
  text_append(out, "INLINE bool row_is_serial(const Item *it, i64 row) {\nreturn false");
  for (const Statement *s = program->body; s; s = s->next) {
    if (!is_fixed_row(program, s) ||
        !any_table_read(program, &(Statement){s->target, s->value}, reads_along_row, (void *)program))
      continue;
    IndexForm form = index_form(s->target->args[program->order.outer]);
    text_add(out, " || row_index(it, row) == %s + (%lld)", form.base == BASE_END ? "ROWS - 1" : "0",
             (long long)form.offset);
  }
  text_append(out, ";\n}\n");
}

static void print_finish(const Program *program, Fronts *fronts, CellPrinter *cell, Text *out) {
  bool is_complete = fronts->keeps_returns && fronts->returns.is_complete;
  fronts->sweeps.substitute = fronts->keeps_returns ? substitute_returned : substitute_table_read;
  fronts->sweeps.context = fronts->keeps_returns ? (void *)&fronts->returns : cell;
  print_sweeps(&fronts->sweeps, is_complete ? NULL : program->finish, "finish_item", false, out);
  fronts->sweeps.context = NULL;
}

static bool substitute_part(Printer *printer, const Expr *expr, Operand *value) {
  const Fronts *fronts = ((const CellPrinter *)printer->context)->plan;
  int part = hoisted_index(&fronts->trapezoids.parts, expr);
  *value = operand("parts.part%d", part);
  return part != NONE || substitute_table_read(printer, expr, value);
}

static void print_cell_function(const Fronts *fronts, CellPrinter cell, const char *name, CellRange range) {
  const Program *program = cell.printer.program;
  Text *out = cell.printer.out;
  text_add(out, "INLINE void %s(Item *it, i64 row, i64 column, Visit visit%s) {\nINDICES(row, column)\n",
           name, range == CELLS_INSIDE_PLAIN_ROW ? ", Parts parts" : "");
  cell.holds_edges = fronts->trapezoids.rows;
  cell.printer.context = &cell;
  cell.printer.substitute = range == CELLS_INSIDE_PLAIN_ROW ? substitute_part : substitute_table_read;
  print_cell(&cell, range);
  text_append(out, "if (visit.owns) report_fault(it, outcome, i0, i1, 0, 0);\n");
  for (int table = 0; table < program->array_count; table++) {
    if (program->arrays[table].is_table && fronts->trapezoids.rows)
      text_add(out, "if (visit.shares) NEAR(%d, 0, 0) = cell%d;\n", table_number(program, table), table);
    if (program->arrays[table].is_table)
      text_add(out, "if (visit.owns && visit.stores) it->a%d[scratch_place(it, i0, i1)] = cell%d;\n",
               fronts->scratch[table], table);
  }
  if (fronts->keeps_returns)
    print_keep_returned(program, out);
  text_append(out, "}\n");
}

static void print_source(const Job *job, Program *program, Fronts *fronts, Text *out) {
  CellPrinter cell = {{program, out, .substitute = substitute_table_read, .context = &cell},
                      .element = scratch_element,
                      .plan = fronts};
  print_team(job, program, &fronts->sweeps.team, out);
  text_skeleton(out, "wavefront/arguments.h");
  print_layout(program, fronts, out);
  text_add(out, "typedef %s Value;\n#define FRONTS_AT_ONCE %d\n", storage_name(program->dtype),
           fronts->trapezoids.rows ? fronts->trapezoids.rows : 1);
  text_skeleton(out, "wavefront/skeletons/scratch.h");
  print_definitions(program, out);
  print_serial_rows(program, out);
  if (fronts->trapezoids.rows)
    print_trapezoid_layout(program, &fronts->trapezoids, fronts->scratch, out);
  text_add(out, "#define KEEPS_RETURNS %d\n", fronts->keeps_returns);
  if (fronts->keeps_returns)
    print_front_returns(program, &fronts->returns, fronts->gathered, out);
  print_cell_function(fronts, cell, "run_cell", CELLS_ANYWHERE);
  if (fronts->trapezoids.rows) {
    print_cell_function(fronts, cell, "run_inner_cell", CELLS_INSIDE_PLAIN_ROW);
    print_cell_function(fronts, cell, "run_margin_cell", CELLS_OUTSIDE);
  }
  print_finish(program, fronts, &cell, out);
  if (fronts->trapezoids.rows)
    text_skeleton(out, "wavefront/skeletons/trapezoids.cuh");
  text_skeleton(out, "wavefront/skeletons/fronts.h");
}

// ---- The plan

// On an H100, a lone thread is 20 times slower than a core of its host, and a front with its barrier takes
// 0.3 us: some thousands of the instructions that Load counts. Register tiles keep up with the core at any
// width.
enum { INSTRUCTIONS_A_BARRIER = 4000, WORTH_MOVING_STEPS = 4096 };

bool is_too_narrow_for_gpu(const Program *program) {
  Reads reads = {program, true, true, 1, {true, true}};
  any_table_read(program, program->body, note_read, &reads);
  FrontKind kind = reads.fits_rows ? FRONTS_ROWS : reads.fits_skew ? FRONTS_SKEWED : FRONTS_SERIAL;
  double rows = (double)table_axis(program, 0)->size, columns = (double)table_axis(program, 1)->size;
  if (program->request.items != 1 || suits_tiles(program, EXECUTOR_CUDA) ||
      (kind == FRONTS_SERIAL ? rows * columns : rows + columns) < WORTH_MOVING_STEPS)
    return false;
  Load load = load_of_item(program, kind, reads.skew);
  return kind == FRONTS_SERIAL || load.instructions < load.barriers * INSTRUCTIONS_A_BARRIER;
}

static bool choose_fronts(Job *job, Program *program, Fronts *fronts) {
  Reads reads = {program, true, true, 1, {true, true}};
  any_table_read(program, program->body, note_read, &reads);
  bool may_skew = reads.fits_skew && reads.skew <= table_axis(program, !program->order.outer)->size + 1;
  fronts->kind = reads.fits_rows ? FRONTS_ROWS : may_skew ? FRONTS_SKEWED : FRONTS_SERIAL;
  fronts->skew = reads.skew;
  Load load = load_of_item(program, fronts->kind, fronts->skew);
  if (reads.has_offsets[0] && reads.has_offsets[1] && !reads.reads_along_row)
    fronts->trapezoids = plan_trapezoids(job, program, reads.rows_back, reads.sideways);
  if (!fronts->trapezoids.rows && job_forces_plan(job, "trapezoids"))
    return gm_fail(&job->error, GM_BAD_REQUEST, "force names a plan that cannot run this wavefront");
  if (!fronts->trapezoids.rows &&
      choose_team(job, load, program->request.items, INT64_MAX).kind == TEAM_THREAD)
    fronts->kind = FRONTS_SERIAL;
  fronts->ring = ring_length(program, &reads, fronts->kind, fronts->trapezoids.rows);
  if (!serve_return(program, fronts))
    return false;
  double scratch_budget = (double)job->device->memory_bytes / 16;
  double most_teams = fmax(1, scratch_budget / add_scratch(program, fronts));
  fronts->sweeps =
      (Sweeps){job, program, choose_team(job, load, program->request.items, (int64_t)most_teams)};
  if (fronts->trapezoids.rows)
    fronts->sweeps.team = fronts->trapezoids.team;
  return job_ok(job);
}

static bool prepare(Job *job, Wavefront *wavefront) {
  static const char *const kinds[] = {"row by row", "along skewed fronts", "cell by cell"};
  Program *program = wavefront->program;
  Fronts *fronts = wavefront->own = job_alloc_host(job, sizeof *fronts);
  wavefront->plan_finishes = true;
  if (!fronts || !unstore_tables(program) || !choose_fronts(job, program, fronts))
    return false;
  const TeamPlan *team = &fronts->sweeps.team;
  if (!open_wavefront_frame(job, wavefront, team->count) ||
      !open_meeting(job, team, &wavefront->args.work.meeting))
    return false;
  wavefront->round_items = team->count;
  wavefront->round_steps = front_count(program, fronts->kind, fronts->skew);
  Load front = load_of_item(program, fronts->kind, fronts->skew);
  front.instructions /= front.barriers;
  front.barriers = fronts->trapezoids.rows ? 0.1 : 1;
  wavefront->slice = first_slice(job, team, front, team->count);
  job->fills_device = team->blocks > 1;
  job_describe_plan(job, "%s, on %s, storing %s",
                    fronts->trapezoids.rows ? "many rows between barriers, in overlapping trapezoids"
                                            : kinds[fronts->kind],
                    describe_team(job, team), fronts->ring ? "only the last few fronts" : "whole tables");
  Text source = {0};
  print_source(job, program, fronts, &source);
  return (wavefront->module = job_compile(job, &source));
}

static bool run(Job *job, Wavefront *wavefront) {
  const Fronts *fronts = wavefront->own;
  return launch_team(job, &fronts->sweeps.team, wavefront->module, "run_fronts", &wavefront->args.work);
}

const WavefrontPlan fronts_plan = {prepare, run};
