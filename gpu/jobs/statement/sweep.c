// One statement: how its cells are spread over a team, and the code that the sweep skeleton calls.
#include "gpu/jobs/statement/sweeps.h"

#include "gpu/formula/analyse.h"
#include "gpu/jobs/statement/gather.h"

#include <math.h>

int statement_rank(const Statement *statement) {
  int rank = 0;
  for (int axis = 0; axis < MAX_AXES; axis++)
    rank += statement->index[axis] != NULL;
  return rank;
}

// The region's axis for one of the statement's indices.
static int region_axis(const Statement *statement, int slot) {
  int axis = MAX_AXES - 1;
  for (int later = slot + 1; later < MAX_AXES; later++)
    axis -= statement->index[later] != NULL;
  return axis;
}

const Variable *index_on(const Statement *statement, int axis) {
  for (int slot = 0; slot < MAX_AXES; slot++)
    if (statement->index[slot] && region_axis(statement, slot) == axis)
      return statement->index[slot];
  return NULL;
}

// ---- Who shares a cell

static bool may_keep(const Expr *read, void *context) {
  const Program *program = context;
  for (int axis = 0; read->op == OP_READ && axis < read->count / 2; axis++)
    if (program->arrays[read->array].edge[axis] == EDGE_NONE &&
        index_is_shift(index_form(read->args[axis])) && !index_is_inside(program, read, axis))
      return true;
  return false;
}

bool may_keep_cells(const Program *program, const Statement *statement) {
  return statement->keeps_rim && expr_find(statement->value, may_keep, (void *)program);
}

static bool note_access(const Expr *read, void *context) {
  Access *access = context;
  int rank = read->op == OP_READ ? read->count / 2 : 0;
  bool by_index[2] = {0}, by_fold[2] = {0}; // on an earlier axis, and on the last
  for (int axis = 0; axis < rank; axis++) {
    IndexForm form = index_form(read->args[axis]);
    by_index[axis == rank - 1] |= form.base == BASE_VARIABLE && form.variable->slot == access->last_slot;
    by_fold[axis == rank - 1] |= form.base == BASE_VARIABLE && form.variable->slot >= MAX_AXES;
  }
  access->scattered[0] += by_index[0] && by_fold[1];
  access->scattered[1] += by_fold[0] && by_index[1];
  return false;
}

Access access_of(const Statement *statement) {
  const Variable *last = index_on(statement, MAX_AXES - 1);
  Access access = {last ? last->slot : NONE};
  expr_find(statement->value, note_access, &access);
  return access;
}

// Compares the instructions that the busiest thread would run.
Sharing cheapest_sharing(const Sweeps *sweeps, const Statement *statement) {
  bool on_gpu = sweeps->job->executor == EXECUTOR_CUDA;
  double cells = statement_cells(sweeps->program, statement),
         cost = expr_cost(sweeps->program, statement->value);
  double threads = (double)sweeps->team.size, meeting = !on_gpu                          ? 6000
                                                        : sweeps->team.kind == TEAM_GRID ? 600
                                                                                         : 100;
  Access access = access_of(statement);
  double alone = ceil(cells / threads) * cost * (on_gpu && access.scattered[0] ? 4 : 1);
  double by_warp =
      on_gpu ? ceil(cells * WARP / threads) * (cost / WARP * (access.scattered[1] ? 4 : 1) + 40) : INFINITY;
  double by_team = cells * (cost / threads * (access.scattered[1] ? 4 : 1) + meeting);
  return by_team < fmin(alone, by_warp) ? SHARE_TEAM : by_warp < alone ? SHARE_WARP : SHARE_NONE;
}

Sharing choose_sharing(const Sweeps *sweeps, const Statement *statement) {
  // Only the thread that meets the rim would know that the cell keeps its value.
  if (sweeps->team.kind == TEAM_THREAD || !expr_find_op(statement->value, OP_FOLD) ||
      may_keep_cells(sweeps->program, statement) || plan_gather(sweeps, statement, &(Gather){0}))
    return SHARE_NONE;
  int64_t forced = job_forced(sweeps->job, "sharing", NONE);
  if (forced == SHARE_NONE || forced == SHARE_TEAM ||
      (forced == SHARE_WARP && sweeps->job->executor == EXECUTOR_CUDA))
    return (Sharing)forced;
  return cheapest_sharing(sweeps, statement);
}

int64_t extent_on(const Program *program, const Statement *statement, int axis) {
  const Variable *index = index_on(statement, axis);
  return index ? program->dimensions[index->dimension].size : 1;
}

// Cells that a thread takes at once; fewer for a long cell, which would take too long to compile.
static int tile_cells(const Sweeps *sweeps, const Statement *statement) {
  const Program *program = sweeps->program;
  if (expr_find_op(statement->value, OP_FOLD) || statement_rank(statement) == 0)
    return 0;
  if (sweeps->job->executor != EXECUTOR_CUDA)
    return 1;
  double size = expr_code_size(program, statement->value);
  int cells = size <= 24 ? 8 : size <= 64 ? 4 : size <= 200 ? 2 : 1;
  while (cells > 1 && statement_cells(program, statement) < 2.0 * cells * (double)sweeps->team.size)
    cells /= 2;
  bool suits = cells > 1 && extent_on(program, statement, MAX_AXES - 1) >= 24;
  int64_t chosen = job_forced(sweeps->job, "tile", suits ? cells : 0);
  return sweeps->team.kind == TEAM_THREAD || chosen < 0 || chosen > 16 ? 0 : (int)chosen;
}

// ---- Printing

typedef struct {
  const Program *program;
  const Statement *statement;
  Text *out;
} Shifts;

static bool print_shift_limits(const Expr *read, void *context) {
  const Shifts *shifts = context;
  for (int axis = 0; read->op == OP_READ && axis < read->count / 2; axis++) {
    IndexForm form = index_form(read->args[axis]);
    if (!index_is_shift(form) || index_is_inside(shifts->program, read, axis))
      continue;
    int on = region_axis(shifts->statement, form.variable->slot);
    text_add(shifts->out,
             "r.low[%d] = max_i64(r.low[%d], %lld);\nr.high[%d] = min_i64(r.high[%d], it->n%d - (%lld));\n",
             on, on, (long long)-form.offset, on, on, shifts->program->arrays[read->array].dimension[axis],
             (long long)form.offset);
  }
  return false;
}

static void print_pick(Printer *printer, const Statement *statement, int axis) {
  const Expr *target = statement->target;
  const Array *array = &printer->program->arrays[target->array];
  bool is_record = array->is_record && axis == 0;
  Operand at = is_record ? operand("it->record") : print_expr(printer, target->args[axis]);
  if (!is_record && !index_is_inside(printer->program, target, axis))
    text_add(printer->out, "if (!is_within(%s, it->n%d)) note_fault(o, %d);\n", at.text,
             array->dimension[axis], target->site);
  text_add(printer->out, "r.start = add_i64(r.start, multiply_i64(%s, stride%d));\n", at.text, axis);
}

static Operand zone_start(const Zone *zone, int slot) {
  return slot == zone->split ? operand("(it->slab ? %lldLL : 0)", (long long)zone->high[slot])
                             : operand("%lldLL", (long long)zone->low[slot]);
}

static void print_narrowing(const Statement *statement, const Zone *zone, Text *out) {
  for (int slot = 0; slot < MAX_AXES; slot++) {
    if (!zone->is_bounded[slot])
      continue;
    long long low = zone->low[slot], high = zone->high[slot];
    int on = region_axis(statement, slot);
    text_add(out, "narrow_region(&r, %d, %s, %s);\n", on, zone_start(zone, slot).text,
             (slot == zone->split ? operand("it->slab ? r.count[%d] - %lldLL : %lldLL", on, high, low)
                                  : operand("%lldLL", high - low))
                 .text);
  }
}

// Every thread of the team works out the region. They share the folds in its picks, which also makes them
// agree on it when a cancel cuts a fold short.
static void print_region(const Sweeps *sweeps, const Statement *statement, const Zone *zone, Text *out) {
  const Array *array = &sweeps->program->arrays[statement->target->array];
  Printer printer = {sweeps->program, out,
                     .sharing = sweeps->team.kind == TEAM_THREAD ? SHARE_NONE : SHARE_TEAM};
  text_append(out, "INLINE Region NAME(region)(Item *it, Team *team) {\nRegion r = one_cell();\nconst bool "
                   "inside = false;\n"
                   "Outcome outcome = {0, false}, *o = &outcome;\n");
  for (int axis = array->rank - 1; axis >= 0; axis--)
    if (axis == array->rank - 1)
      text_add(out, "i64 stride%d = 1;\n", axis);
    else
      text_add(out, "i64 stride%d = stride%d * it->s%d;\n", axis, axis + 1, array->dimension[axis + 1]);
  for (int axis = 0; axis < array->rank; axis++) {
    int on = region_axis(statement, axis);
    if (statement->index[axis])
      text_add(out, "r.count[%d] = r.high[%d] = it->n%d;\nr.stride[%d] = stride%d;\n", on, on,
               array->dimension[axis], on, axis);
    else
      print_pick(&printer, statement, axis);
  }
  expr_find(statement->value, print_shift_limits, &(Shifts){sweeps->program, statement, out});
  print_narrowing(statement, zone, out);
  text_add(out,
           "o->keep = %s;\nreport_fault(it, outcome, 0, 0, 0, 0);\nif (o->keep || o->fault) r.count[DEEP] = "
           "0;\nreturn r;\n}\n",
           array->is_record ? "it->record < 0" : "false");
}

static void print_indices(const Statement *statement, const Zone *zone, Text *out) {
  text_append(out, "Outcome outcome = {0, false}, *o = &outcome;\n");
  for (int slot = 0; slot < MAX_AXES; slot++)
    text_add(out, "const i64 i%d = %s%s;\n", slot,
             statement->index[slot] ? operand("p.at[%d]", region_axis(statement, slot)).text : "0",
             zone->is_bounded[slot] ? operand(" + %s", zone_start(zone, slot).text).text : "");
}

void print_cell_start(const Statement *statement, Text *out) { print_indices(statement, &(Zone){0}, out); }

void print_cell_end(Operand value, Text *out) {
  text_add(out, "report_fault(it, outcome, i0, i1, i2, i3);\n*keep = outcome.keep;\nreturn (VALUE)%s;\n}\n",
           value.text);
}

static void print_cell(const Sweeps *sweeps, const Statement *statement, const Zone *zone, Sharing sharing,
                       Text *out) {
  Printer printer = {
      sweeps->program,           out, statement->keeps_rim, sharing, .substitute = sweeps->substitute,
      .context = sweeps->context};
  text_append(out, "INLINE VALUE NAME(value)(Item *it, Team *team, bool inside, Place p, bool *keep) {\n");
  print_indices(statement, zone, out);
  print_cell_end(print_expr(&printer, zone->value), out);
  text_skeleton(out, sweeps->job->executor == EXECUTOR_CUDA ? "statement/skeletons/sweep.cuh"
                                                            : "statement/skeletons/sweep.c");
}

void print_sweep(const Sweeps *sweeps, const Statement *statement, WriteMode mode, const Statement *follower,
                 Text *out) {
  static const char *const names[] = {"NAME",    "VALUE", "TARGET",    "DESTINATION", "RANK",
                                      "SHARING", "TILE",  "TILE_AXIS", "IS_MEASURED", "MEASURE"};
  int target = statement->target->array, tile = tile_cells(sweeps, statement);
  GmDtype dtype = sweeps->program->arrays[target].dtype;
  Sharing sharing = choose_sharing(sweeps, statement);
  bool has_rows =
      statement_rank(statement) > 1 && extent_on(sweeps->program, statement, MAX_AXES - 2) >= 2LL * tile;
  text_add(out,
           "#define NAME(part) s%d_##part\n#define VALUE %s\n#define TARGET it->a%d\n#define DESTINATION "
           "it->a%d\n",
           statement->target->site, storage_name(dtype), mode == WRITE_OVER ? sweeps->spare[target] : target,
           mode == WRITE_IN_PLACE ? target : sweeps->spare[target]);
  text_add(
      out,
      "#define RANK %d\n#define SHARING %d\n#define TILE %d\n#define TILE_AXIS %s\n#define IS_MEASURED %d\n",
      statement_rank(statement), sharing, tile, has_rows ? "ROW" : "COLUMN", statement->is_measured);
  if (statement->is_measured)
    text_add(out,
             "#define MEASURE(amount, size, flags, old, value) note_change_%s(amount, size, flags, %s)\n",
             type_name(dtype_type(dtype)),
             statement->is_residual ? "0, fabs(value) > LARGEST_RESIDUAL ? INF_f32 : value" : "old, value");
  else
    text_append(out, "#define MEASURE(amount, size, flags, old, value)\n");
  Zone zone;
  if (!sweeps_zone(sweeps, statement, mode, &zone))
    zone = (Zone){statement->value};
  print_region(sweeps, statement, &zone, out);
  Gather gather;
  if (plan_gather(sweeps, statement, &gather))
    print_gather(sweeps, statement, &gather, follower, out);
  else
    print_cell(sweeps, statement, &zone, sharing, out);
  for (size_t i = 0; i < sizeof names / sizeof *names; i++)
    text_add(out, "#undef %s\n", names[i]);
}
