// Prints the stages of one thread's patch, cell by cell. A tap in another thread's patch comes by a shuffle
// along a row, and otherwise from the board: shared memory with a slot for each such cell, and in it a place
// for each thread.
#include "gpu/formula/print.h"
#include "gpu/jobs/iterate/patches.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_SOURCES = 512 };

// Where a tap's value is.
typedef struct {
  int version, age, cell;
  int thread; // how far from this one
  int by_shuffle;
} Source;

typedef struct {
  Source sources[MOST_SOURCES];
  int count;
} Sources;

typedef struct {
  const Stages *stages;
  const TileShape *shape;
  Text *out; // NULL when only counting
  Traffic traffic;
  Sources posted, fetched;
  int slots[MOST_SOURCES]; // for each source that is posted: its byte on the board
} Step;

static GmDtype dtype_of(const Step *step, int version) {
  return step->stages->stencil->program->arrays[step->stages->versions[version].array].dtype;
}

static int words_of(const Step *step, int version) {
  return gm_dtype_size(dtype_of(step, version)) > 4 ? 2 : 1;
}

static Operand in_register(Source source) {
  return operand("patch.v%d[%d][%d]", source.version, source.age, source.cell);
}

static int coordinate(const TileShape *shape, int cell, int on) {
  for (int later = GRID_AXES - 1; later > on; later--)
    cell /= shape->patch[later];
  return cell % shape->patch[on];
}

static Source locate(const Step *step, const Stage *stage, int cell, int tap) {
  const TileShape *shape = step->shape;
  const int *offset = stage->update->taps[tap].offset, version = stage->sources[tap];
  Source source = {version, age_of(step->stages, stage, version, offset[0]),
                   .by_shuffle = stage->update->is_whole && shape->threads[GRID_AXES - 1] <= WARP};
  for (int on = step->stages->marches; on < GRID_AXES; on++) {
    int side = shape->patch[on], at = coordinate(shape, cell, on) + offset[on];
    int within = at & (side - 1), patches = (at - within) / side;
    source.cell = source.cell * side + within;
    source.thread = source.thread * shape->threads[on] + patches;
    source.by_shuffle &= on == GRID_AXES - 1 || patches == 0;
  }
  return source;
}

static bool is_on_board(Source source) { return source.thread != 0 && !source.by_shuffle; }

// Gives its number in the list. A list that is full makes the shape unusable.
static int enter(Step *step, Sources *list, Source source, bool *is_new) {
  *is_new = false;
  for (int i = list->count - 1; i >= 0; i--)
    if (memcmp(&list->sources[i], &source, sizeof source) == 0)
      return i;
  step->traffic.is_too_much |= list->count == MOST_SOURCES;
  if (step->traffic.is_too_much)
    return 0;
  *is_new = true;
  list->sources[list->count] = source;
  return list->count++;
}

// ---- The board

static int slot_of(Step *step, Source source, bool *is_new) {
  return enter(step, &step->posted, (Source){source.version, source.age, source.cell}, is_new);
}

static void post(Step *step, Source source, int *bytes) {
  bool is_new;
  int size = (int)gm_dtype_size(dtype_of(step, source.version)), slot = slot_of(step, source, &is_new);
  int reach = (abs(source.thread) * size + 15) / 16 * 16;
  step->traffic.margin = reach > step->traffic.margin ? reach : step->traffic.margin;
  if (!is_new)
    return;
  if (step->out)
    text_add(step->out, "%sON_BOARD(%s, %d, 0) = %s;\n", *bytes ? "" : "turn_board(board);\n",
             storage_name(dtype_of(step, source.version)), *bytes, in_register(source).text);
  step->slots[slot] = *bytes;
  *bytes += size * volume(step->shape->threads);
  step->traffic.words += words_of(step, source.version);
}

// Whether the stage needs from the board something that `first` or a later one has only just made.
static bool must_wait(const Step *step, const Stage *first, const Stage *stage) {
  for (int tap = 0; tap < stage->update->tap_count; tap++)
    for (int cell = 0;
         stage->sources[tap] >= stage_version(step->stages, first) && cell < volume(step->shape->patch);
         cell++) {
      Source source = locate(step, stage, cell, tap);
      if (source.age == 0 && is_on_board(source))
        return true;
    }
  return false;
}

// Posts for as many stages as one barrier can serve, and gives the next.
static const Stage *post_for_stages(Step *step, const Stage *first) {
  const Stage *stage = first;
  int bytes = 0;
  step->posted.count = 0;
  for (; stage < step->stages->stages + step->stages->count && !must_wait(step, first, stage); stage++)
    for (int cell = 0; cell < volume(step->shape->patch); cell++)
      for (int tap = 0; tap < stage->update->tap_count; tap++) {
        Source source = locate(step, stage, cell, tap);
        if (is_on_board(source))
          post(step, source, &bytes);
      }
  step->traffic.barriers += bytes > 0;
  step->traffic.bytes = bytes > step->traffic.bytes ? bytes : step->traffic.bytes;
  if (bytes > 0 && step->out)
    text_append(step->out, "__syncthreads();\n");
  return stage;
}

// A neighbour's cell is fetched once for each stage, where it is first needed. Gives its variable's number.
static int fetch(Step *step, const Stage *stage, Source source) {
  bool is_new;
  int number = enter(step, &step->fetched, source, &is_new);
  step->traffic.words += is_new && stage->update->is_whole ? words_of(step, source.version) : 0;
  if (!is_new || !step->out)
    return number;
  const char *type = storage_name(dtype_of(step, source.version));
  if (source.by_shuffle)
    text_add(step->out, "const %s near%d = (%s)__shfl_%s_sync(ALL_LANES, %s, %d);\n", type, number, type,
             source.thread < 0 ? "up" : "down", in_register(source).text, abs(source.thread));
  else
    text_add(step->out, "const %s near%d = ON_BOARD(%s, %d, %d);\n", type, number, type,
             step->slots[slot_of(step, source, &is_new)], source.thread);
  return number;
}

static void count_fetches(Step *step, const Stage *stage) {
  step->fetched.count = 0;
  for (int cell = 0; cell < volume(step->shape->patch); cell++)
    for (int tap = 0; tap < stage->update->tap_count; tap++) {
      Source source = locate(step, stage, cell, tap);
      if (source.thread != 0)
        fetch(step, stage, source);
    }
}

Traffic count_traffic(const Stages *stages, const TileShape *shape) {
  Step step = {stages, shape};
  for (const Stage *stage = stages->stages; stage < stages->stages + stages->count;)
    for (const Stage *end = post_for_stages(&step, stage); stage < end; stage++)
      count_fetches(&step, stage);
  step.traffic.bytes += 2 * step.traffic.margin;
  return step.traffic;
}

// ---- Cells

// The plane of a version in which the stage's own cells lie.
static Operand plane_of(const Step *step, const Stage *stage, int version) {
  return operand("patch.v%d[%d]", version, age_of(step->stages, stage, version, 0));
}

static Operand result_of(const Step *step, const Stage *stage) {
  return plane_of(step, stage, stage_version(step->stages, stage));
}

// Along rows that do not wrap, patches start at multiples of their width. So only one of their columns can be
// the one that an update picks by a constant.
static bool may_be_picked(const Step *step, const Update *update, int cell) {
  const Stencil *stencil = step->stages->stencil;
  if (!update->place || stencil->is_periodic[GRID_AXES - 1])
    return true;
  IndexForm form = index_form(update->place->args[stencil->grid->rank - 1]);
  int columns = step->shape->patch[GRID_AXES - 1];
  return form.base != BASE_ZERO || form.offset % columns == cell % columns;
}

static void print_cell(Step *step, const Stage *stage, int cell, const Operand *common) {
  const Update *update = stage->update;
  if (!may_be_picked(step, update, cell)) {
    if (!update->is_record)
      text_add(step->out, "%s[%d] = %s[%d];\n", result_of(step, stage).text, cell,
               plane_of(step, stage, stage->old).text, cell);
    return;
  }
  Operand taps[MOST_TAPS];
  for (int tap = 0; tap < update->tap_count; tap++) {
    Source source = locate(step, stage, cell, tap);
    taps[tap] = source.thread ? operand("near%d", fetch(step, stage, source)) : in_register(source);
  }
  if (!update->is_record)
    text_add(step->out, "%s[%d] = ", result_of(step, stage).text, cell);
  text_add(step->out, "update_%d<AT_RIM>(it", (int)(update - step->stages->stencil->updates));
  for (int on = 0; on < GRID_AXES; on++)
    text_add(step->out, ", g%d_%d", on, coordinate(step->shape, cell, on));
  if (update->is_record)
    text_add(step->out, ", owns_cell(spot, %d)", cell);
  else
    text_add(step->out, ", %s[%d]", plane_of(step, stage, stage->old).text, cell);
  for (int i = 0; i < update->common_count; i++)
    text_add(step->out, ", %s", common[i].text);
  for (int tap = 0; tap < update->tap_count; tap++)
    text_add(step->out, ", %s", taps[tap].text);
  text_append(step->out, ");\n");
}

// Whether the thread runs a local update. One that shuffles must take its whole warp along.
static void print_holding(const Stencil *stencil, const Update *update, Text *out) {
  text_add(out, "%s(true", update->is_whole ? "in_any_lane" : "");
  for (int axis = 0; axis < stencil->grid->rank; axis++) {
    char code[64];
    if (picked_coordinate(stencil, update, axis, code))
      text_add(out, " && holds(it, spot, %d, %s)", grid_axis(stencil, axis), code);
    else if (zone_bounds(update, axis, code))
      text_add(out, " && meets_zone(it, spot, %d, %s)", grid_axis(stencil, axis), code);
  }
  text_append(out, ")");
}

// A pass may have fewer steps than levels. A tile that stands still has found its local updates beforehand.
static void print_guard(const Step *step, const Stage *stage) {
  const Stencil *stencil = step->stages->stencil;
  const Update *update = stage->update;
  text_add(step->out, "if (%s%s", step->stages->marches ? operand("steps > %d && ", stage->level).text : "",
           update->is_record ? "it->record >= 0 && " : "");
  if (!update->is_local)
    text_append(step->out, "true");
  else if (step->stages->marches)
    print_holding(stencil, update, step->out);
  else if (!update->is_record && update->common_count == 1 &&
           is_read_ahead(stencil, update, update->common[0]))
    text_append(step->out, "AT_RIM"); // what is left costs less than a branch
  else
    text_add(step->out, "AT_RIM && (spot.updates >> %d & 1)", (int)(update - stencil->updates));
  text_append(step->out, ") {\n");
}

static void print_measure(const Step *step, const Stage *stage, int row) {
  if (stage->before != NONE)
    text_add(step->out, "measure_row(spot, columns, %d, %s, %s);\n", row,
             plane_of(step, stage, stage->before).text, result_of(step, stage).text);
}

// A row is measured as soon as it is known, which frees the registers of its old values.
static void print_cells(Step *step, const Stage *stage) {
  const Update *update = stage->update;
  int cells = volume(step->shape->patch), columns = step->shape->patch[GRID_AXES - 1];
  print_guard(step, stage);
  const Stencil *stencil = step->stages->stencil;
  Printer printer = {stencil->program, step->out};
  Operand common[MOST_COMMON];
  for (int i = 0; i < update->common_count; i++)
    common[i] = is_read_ahead(stencil, update, update->common[i])
                    ? operand("known.part%d_%d", (int)(update - stencil->updates), i)
                    : print_expr(&printer, update->common[i]);
  step->fetched.count = 0;
  for (int cell = 0; cell < cells; cell++) {
    print_cell(step, stage, cell, common);
    if (!update->is_local && cell % columns == columns - 1)
      print_measure(step, stage, cell / columns);
  }
  text_append(step->out, "}\n");
  if (!update->is_record)
    text_add(step->out, "else copy_cells(%s, %s);\n", result_of(step, stage).text,
             plane_of(step, stage, stage->old).text);
  for (int row = 0; update->is_local && row < cells / columns; row++)
    print_measure(step, stage, row);
}

static void print_stage(Step *step, const Stage *stage) {
  text_add(step->out, "{\nconst Spot spot = behind(it, front, %d);\nLevel *level = &levels[%d];\n",
           step->stages->versions[stage_version(step->stages, stage)].lag, stage->level);
  text_append(step->out, "it->step = level->step;\nit->record = level->record;\n");
  for (int on = 0; on < GRID_AXES; on++)
    for (int k = 0; k < step->shape->patch[on]; k++)
      text_add(step->out, "const int g%d_%d = coordinate<AT_RIM>(it, spot, %d, %d);\n", on, k, on, k);
  if (stage->before != NONE)
    text_append(step->out, "Change columns[MEASURED_COLUMNS] = {};\n");
  print_cells(step, stage);
  text_add(step->out, "%s}\n", stage->before != NONE ? "add_columns(spot, columns, &level->change);\n" : "");
}

static void print_local_updates(const Stages *stages, Text *out) {
  const Stencil *stencil = stages->stencil;
  bool has_some = false;
  text_append(out, "INLINE u64 local_updates(const Item *it, const Spot &spot) {\nu64 updates = 0;\n");
  for (int i = 0; i < stencil->update_count && !stages->marches; i++) {
    if (!stencil->updates[i].is_local)
      continue;
    has_some = true;
    text_append(out, "updates |= (u64)");
    print_holding(stencil, &stencil->updates[i], out);
    text_add(out, " << %d;\n", i);
  }
  text_add(out, "return updates;\n}\n#define HAS_LOCAL_UPDATES %d\n", has_some);
}

// Prints the members of Ahead or, with a printer, what fills them.
static void print_parts_ahead(const Stencil *stencil, Printer *printer, Text *out) {
  for (int u = 0; u < stencil->update_count; u++)
    for (int i = 0; i < stencil->updates[u].common_count; i++) {
      const Expr *part = stencil->updates[u].common[i];
      if (!is_read_ahead(stencil, &stencil->updates[u], part))
        continue;
      if (printer)
        print_assignment(printer, operand("ahead.part%d_%d", u, i), part);
      else
        text_add(out, "%s part%d_%d;\n", type_name(part->type), u, i);
    }
}

void print_read_ahead(const Stencil *stencil, Text *out) {
  text_append(out, "typedef struct {\n");
  print_parts_ahead(stencil, NULL, out);
  text_append(out, "} Ahead;\nINLINE Ahead read_ahead(Item *it, i64 step) {\nAhead ahead;\nit->step = step;\n"
                   "const bool inside = false;\nOutcome outcome = {0, false}, *o = &outcome;\n");
  print_parts_ahead(stencil, &(Printer){stencil->program, out}, out);
  text_append(out, "return ahead;\n}\n");
}

void print_patch_step(const Stages *stages, const TileShape *shape, Text *out) {
  Step step = {stages, shape, out};
  print_local_updates(stages, out);
  text_append(
      out,
      "template <bool AT_RIM> INLINE void run_stages(Item *it, Patch &patch, const Spot &front, "
      "Board &board, Level *levels, int steps) {\n"
      "const bool inside = false;\nOutcome outcome = {0, false}, *o = &outcome;\n"
      "const Ahead known = patch.ahead;\nif (AT_RIM) patch.ahead = read_ahead(it, levels[0].step + 1);\n");
  for (const Stage *stage = stages->stages; stage < stages->stages + stages->count;)
    for (const Stage *end = post_for_stages(&step, stage); stage < end; stage++)
      print_stage(&step, stage);
  text_append(out, "}\n");
}
