// Decides whether a step is a stencil, and lists its taps.
#include "gpu/jobs/iterate/stencil.h"

#include "gpu/formula/sparse.h"

#include <stdlib.h>
#include <string.h>

enum { LARGEST_EXTENT = 1 << 30, LONGEST_ROW = 1 << 27, COMMON_COST = 8, QUICK_DIVISION_SAVES = 3 };

typedef struct {
  Stencil *stencil;
  Update *update;
} Search;

static bool fits_grid(const Stencil *stencil, int index) {
  const Array *array = &stencil->program->arrays[index];
  if (array->rank != stencil->grid->rank || array->is_record || array_is_sparse(array))
    return false;
  for (int axis = 0; axis < array->rank; axis++) {
    const Dimension *dimension = &stencil->program->dimensions[array->dimension[axis]];
    if (dimension->ragged_array != NONE || dimension->size != stencil->extent[grid_axis(stencil, axis)])
      return false;
  }
  return true;
}

bool read_is_tap(const Stencil *stencil, const Update *update, const Expr *read, Tap *tap) {
  if (read->op != OP_READ || !update->place || !fits_grid(stencil, read->array) ||
      (!stencil->is_assigned[read->array] && !update->is_whole))
    return false;
  *tap = (Tap){read->array};
  for (int axis = 0; axis < stencil->grid->rank; axis++) {
    IndexForm form = index_form(read->args[axis]), here = index_form(update->place->args[axis]);
    int64_t offset = form.offset - here.offset;
    if (form.base != here.base || llabs(offset) > MOST_REACH ||
        (form.base == BASE_VARIABLE ? form.variable->slot != here.variable->slot
                                    : !index_is_inside(stencil->program, read, axis)))
      return false;
    tap->offset[grid_axis(stencil, axis)] = (int)offset;
  }
  return true;
}

int find_tap(const Update *update, Tap tap) {
  for (int i = 0; i < update->tap_count; i++)
    if (memcmp(&update->taps[i], &tap, sizeof tap) == 0)
      return i;
  return NONE;
}

int reflected_offset(EdgeRule rule, int offset, int gap) {
  int to_edge = offset < 0 ? -gap : gap;
  return rule == EDGE_CLAMP ? to_edge : 2 * to_edge - offset;
}

// Adds the tap, and those that stand in for it at the edges of this axis and later ones.
static bool add_taps(Stencil *stencil, Update *update, const Expr *read, Tap tap, int axis) {
  if (axis == stencil->grid->rank) {
    if (find_tap(update, tap) != NONE)
      return true;
    if (update->tap_count == MOST_TAPS)
      return false;
    update->taps[update->tap_count++] = tap;
    return stencil->is_field[tap.array] = true;
  }
  int on = grid_axis(stencil, axis), offset = tap.offset[on];
  EdgeRule rule = stencil->program->arrays[tap.array].edge[axis];
  bool ok = add_taps(stencil, update, read, tap, axis + 1);
  if (offset == 0 || !index_is_shift(index_form(read->args[axis])))
    return ok;
  (rule == EDGE_WRAP ? stencil->is_periodic : stencil->has_rim)[on] = true;
  for (int gap = 0; ok && (rule == EDGE_CLAMP || rule == EDGE_MIRROR) && gap < abs(offset); gap++) {
    tap.offset[on] = reflected_offset(rule, offset, gap);
    ok = add_taps(stencil, update, read, tap, axis + 1);
  }
  return ok && (rule != EDGE_MIRROR || abs(offset) < stencil->extent[on]); // reflected only once
}

static bool read_is_safe(const Program *program, const Statement *statement, const Expr *read) {
  const Array *array = &program->arrays[read->array];
  for (int axis = 0; axis < array->rank; axis++) {
    bool is_covered = array->edge[axis] == EDGE_NONE
                          ? statement->keeps_rim && index_is_shift(index_form(read->args[axis]))
                          : program->dimensions[array->dimension[axis]].least > 0;
    if (!is_covered && !index_is_inside(program, read, axis))
      return false;
  }
  return !array->is_record;
}

static bool is_obstacle(const Expr *expr, void *context) {
  const Search *search = context;
  Stencil *stencil = search->stencil;
  Tap tap;
  if (is_quick_division(expr))
    search->update->cost -= QUICK_DIVISION_SAVES;
  if (expr->op != OP_READ)
    return expr->op == OP_FOLD || operation_can_fault(stencil->program, expr);
  if (!read_is_safe(stencil->program, search->update->statement, expr))
    return true;
  if (!read_is_tap(stencil, search->update, expr, &tap))
    return stencil->is_assigned[expr->array];
  search->update->cost--; // it is in a register
  return !add_taps(stencil, search->update, expr, tap, 0);
}

static bool reads_assigned(const Expr *expr, void *stencil) {
  return expr->op == OP_READ && ((const Stencil *)stencil)->is_assigned[expr->array];
}

// A fused product is no value of its own, though its factors are.
static void find_common_parts(Stencil *stencil, Update *update, const Expr *expr, bool is_fused) {
  if (!expr || update->common_count == MOST_COMMON)
    return;
  double cost = expr_cost(stencil->program, expr);
  bool is_worthwhile = cost >= COMMON_COST || is_read_ahead(stencil, update, expr);
  if (is_worthwhile && !is_fused && !expr_index_mask(expr) && !expr_find(expr, reads_assigned, stencil)) {
    update->common[update->common_count++] = expr;
    update->cost -= cost;
    return;
  }
  for (int i = 0; i < expr->count && expr->op != OP_READ; i++)
    find_common_parts(stencil, update, expr->args[i], expr->fused == i);
}

// Each of the place's indices is one of the statement's, all of which appear once, or a constant inside.
static bool check_place(const Stencil *stencil, Update *update) {
  const Program *program = stencil->program;
  unsigned unused = expr_index_mask(update->statement->target);
  update->is_whole = !update->is_record;
  for (int axis = 0; update->place && axis < stencil->grid->rank; axis++) {
    IndexForm form = index_form(update->place->args[axis]);
    if (!index_is_inside(program, update->place, axis))
      return false;
    update->is_local |= form.base != BASE_VARIABLE;
    if (form.base != BASE_VARIABLE)
      update->is_whole = false;
    else if (unused & 1U << form.variable->slot)
      unused ^= 1U << form.variable->slot;
    else
      return false;
  }
  return unused == 0;
}

static bool are_apart(const Expr *a, const Expr *b) {
  for (int axis = 1; axis < a->count / 2 && a->array == b->array; axis++) {
    IndexForm first = index_form(a->args[axis]), second = index_form(b->args[axis]);
    if (first.base == BASE_ZERO && second.base == BASE_ZERO && first.offset != second.offset)
      return true;
  }
  return a->array != b->array;
}

// Records are written straight to memory, so no two statements may write one cell.
static bool check_record(const Program *program, const Statement *statement) {
  for (int axis = 1; axis < program->arrays[statement->target->array].rank; axis++)
    if (!index_is_inside(program, statement->target, axis))
      return false;
  for (const Statement *later = statement->next; later; later = later->next)
    if (!are_apart(statement->target, later->target))
      return false;
  return true;
}

static bool add_update(Stencil *stencil, const Statement *statement, Recalled *lets) {
  const Program *program = stencil->program;
  if (stencil->update_count == MOST_UPDATES)
    return false;
  Update *update = &stencil->updates[stencil->update_count++];
  update->statement = statement;
  update->is_record = program->arrays[statement->target->array].is_record;
  update->place =
      update->is_record ? expr_find(statement->value, reads_assigned, stencil) : statement->target;
  update->is_local = update->has_zone = find_zone(program, statement, &update->zone);
  if (!update->has_zone)
    update->zone = (Zone){statement->value};
  update->cost = expr_cost(program, update->zone.value) + 2 * update->has_zone;
  if (update->is_record && !check_record(program, statement))
    return false;
  for (const Update *other = stencil->updates; other < update && !update->is_record; other++)
    if (other->statement->group == statement->group &&
        other->statement->target->array == statement->target->array)
      return false;
  if (!check_place(stencil, update) || expr_find(update->zone.value, is_obstacle, &(Search){stencil, update}))
    return false;
  find_common_parts(stencil, update, update->zone.value, false);
  update->cost *= expr_unrepeated_share(program, update->zone.value, lets);
  update->cost = update->cost < 1 ? 1 : update->cost;
  return true;
}

static bool find_grid(Stencil *stencil) {
  const Program *program = stencil->program;
  for (const Statement *statement = program->body; statement; statement = statement->next) {
    int target = statement->target->array;
    if (program->arrays[target].is_record)
      continue;
    stencil->is_field[target] = stencil->is_assigned[target] = true;
    stencil->grid = stencil->grid ? stencil->grid : &program->arrays[target];
  }
  if (!stencil->grid || stencil->grid->rank == 0 || stencil->grid->rank > GRID_AXES)
    return false;
  for (int on = 0; on < GRID_AXES; on++) {
    int axis = on - grid_axis(stencil, 0);
    stencil->extent[on] = axis < 0 ? 1 : program->dimensions[stencil->grid->dimension[axis]].size;
    if (stencil->extent[on] == 0 ||
        stencil->extent[on] > (stencil->grid->rank > 1 ? LONGEST_ROW : LARGEST_EXTENT))
      return false;
  }
  for (int array = 0; array < program->array_count; array++)
    if (stencil->is_assigned[array] && !fits_grid(stencil, array))
      return false;
  return true;
}

// A watched field counts towards a relative change even where it stays as it is.
static void find_local_fields(Stencil *stencil, const bool *watched) {
  for (int array = 0; array < MAX_ARRAYS; array++)
    stencil->is_local[array] = stencil->is_field[array] && !watched[array];
  for (const Update *update = stencil->updates; update < stencil->updates + stencil->update_count; update++) {
    stencil->is_local[update->statement->target->array] &= update->is_local;
    for (const Tap *tap = update->taps; tap < update->taps + update->tap_count; tap++)
      stencil->is_local[tap->array] &=
          update->is_local && !(tap->offset[0] | tap->offset[1] | tap->offset[2]);
  }
}

bool find_stencil(const Program *program, const bool *watched, Stencil *stencil) {
  stencil->program = program;
  if (!find_grid(stencil))
    return false;
  Recalled lets = {0}; // the compiler shares them among statements that assign together
  for (const Statement *statement = program->body; statement; statement = statement->next) {
    if (!add_update(stencil, statement, &lets))
      return false;
    if (statement->next && statement->next->group != statement->group)
      lets.count = 0;
  }
  find_local_fields(stencil, watched);
  return true;
}
