// Prints one cell of a stencil's update, as a function of its taps.
#include "gpu/formula/print.h"
#include "gpu/jobs/iterate/stencil.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LARGEST_QUICK_DIVISOR = 4096 };

typedef struct {
  const Stencil *stencil;
  const Update *update;
  bool reads_all;        // no tap is skipped, as under a condition
  int rim[GRID_AXES][2]; // if so, how many cells at each end keep their values
} Cell;

bool is_quick_division(const Expr *expr) {
  if (expr->op != OP_DIVIDE || expr->args[1]->op != OP_CONSTANT)
    return false;
  double divisor = expr->args[1]->constant.real;
  if (!(divisor >= 2 && divisor <= LARGEST_QUICK_DIVISOR) || divisor != floor(divisor))
    return false;
  return fmod(divisor, 2) == 1 ||
         (expr->type == TYPE_F32 ? (float)divisor * (1 / (float)divisor) == 1 : divisor * (1 / divisor) == 1);
}

static Operand print_quick_division(Printer *printer, const Expr *expr) {
  const char *type = type_name(expr->type);
  Operand dividend = print_expr(printer, expr->args[0]);
  return print_value(printer, type, "divide_%s(%s, %d)", type, dividend.text,
                     (int)expr->args[1]->constant.real);
}

// How many cells lie between the one at hand and the edge that an offset points to.
static Operand gap_to_edge(int on, int offset) {
  return offset < 0 ? operand("g%d", on) : operand("(extent_of(it, %d) - 1 - g%d)", on, on);
}

static int shift_on(const Stencil *stencil, const Expr *read, Tap tap, int axis) {
  return index_is_shift(index_form(read->args[axis])) ? tap.offset[grid_axis(stencil, axis)] : 0;
}

static Operand print_reflected(Printer *printer, const Expr *read, Tap tap, int axis) {
  const Cell *cell = printer->context;
  const Array *array = &printer->program->arrays[tap.array];
  if (axis == array->rank)
    return operand("tap%d", find_tap(cell->update, tap));
  int on = grid_axis(cell->stencil, axis), offset = shift_on(cell->stencil, read, tap, axis);
  EdgeRule rule = array->edge[axis];
  Operand value = print_reflected(printer, read, tap, axis + 1);
  for (int gap = 0; (rule == EDGE_CLAMP || rule == EDGE_MIRROR) && gap < abs(offset); gap++) {
    tap.offset[on] = reflected_offset(rule, offset, gap);
    Operand instead = print_reflected(printer, read, tap, axis + 1);
    value = print_value(printer, storage_name(array->dtype), "(AT_RIM & (%s == %d)) ? %s : %s",
                        gap_to_edge(on, offset).text, gap, instead.text, value.text);
  }
  return value;
}

// As in memory, the last axis's number wins at a corner.
static Operand print_tap(Printer *printer, const Expr *read, Tap tap) {
  Cell *cell = printer->context;
  const Stencil *stencil = cell->stencil;
  const Array *array = &printer->program->arrays[tap.array];
  Operand value =
      print_loaded(printer, array->dtype, read->type, print_reflected(printer, read, tap, 0).text);
  for (int axis = 0; axis < array->rank; axis++) {
    int offset = shift_on(stencil, read, tap, axis);
    if (offset == 0 || (array->edge[axis] != EDGE_NONE && array->edge[axis] != EDGE_NUMBER))
      continue;
    if (array->edge[axis] == EDGE_NONE && cell->reads_all) {
      int *rim = &cell->rim[grid_axis(stencil, axis)][offset > 0];
      *rim = abs(offset) > *rim ? abs(offset) : *rim;
      continue;
    }
    Operand is_outside = print_value(printer, "bool", "AT_RIM & (%s < %d)",
                                     gap_to_edge(grid_axis(stencil, axis), offset).text, abs(offset));
    if (array->edge[axis] == EDGE_NONE) {
      text_add(printer->out, "o->keep |= %s;\n", is_outside.text);
      continue;
    }
    Operand number = print_expr(printer, read->args[array->rank + axis]);
    text_add(printer->out, "%s = %s ? %s : %s;\n", value.text, is_outside.text, number.text, value.text);
  }
  return value;
}

static bool substitute(Printer *printer, const Expr *expr, Operand *value) {
  const Cell *cell = printer->context;
  Tap tap;
  for (int i = 0; i < cell->update->common_count; i++)
    if (cell->update->common[i] == expr) {
      *value = operand("common%d", i);
      return true;
    }
  if (is_quick_division(expr))
    *value = print_quick_division(printer, expr);
  else if (read_is_tap(cell->stencil, cell->update, expr, &tap))
    *value = print_tap(printer, expr, tap);
  else
    return false;
  return true;
}

bool picked_coordinate(const Stencil *stencil, const Update *update, int axis, char code[static 64]) {
  IndexForm form = update->place ? index_form(update->place->args[axis]) : (IndexForm){BASE_ZERO};
  if (form.base == BASE_END)
    snprintf(code, 64, "(extent_of(it, %d) - 1 + %d)", grid_axis(stencil, axis), (int)form.offset);
  else
    snprintf(code, 64, "%d", (int)form.offset);
  return form.base != BASE_VARIABLE;
}

bool zone_bounds(const Update *update, int axis, char code[static 64]) {
  const Zone *zone = &update->zone;
  snprintf(code, 64, "%d, %d, %s", (int)zone->low[axis], (int)zone->high[axis],
           axis == zone->split ? "true" : "false");
  return zone->is_bounded[axis];
}

static void print_signature(const Stencil *stencil, int index, Text *out) {
  const Update *update = &stencil->updates[index];
  const Array *arrays = stencil->program->arrays;
  const char *type = storage_name(arrays[update->statement->target->array].dtype);
  text_add(out, "template <bool AT_RIM> INLINE %s update_%d(Item *it, int g0, int g1, int g2, %s old",
           update->is_record ? "void" : type, index, update->is_record ? "bool" : type);
  for (int i = 0; i < update->common_count; i++)
    text_add(out, ", %s common%d", type_name(update->common[i]->type), i);
  for (int i = 0; i < update->tap_count; i++)
    text_add(out, ", %s tap%d", storage_name(arrays[update->taps[i].array].dtype), i);
  text_append(out, ") {\nconst bool inside = false;\nOutcome outcome = {0, false}, *o = &outcome;\n");
}

// A cell past the grid's end takes the last one's indices, so that its reads of memory are safe.
static void print_indices(const Stencil *stencil, const Update *update, Text *out) {
  for (int axis = 0; axis < stencil->grid->rank; axis++) {
    char picked[64];
    int on = grid_axis(stencil, axis);
    if (zone_bounds(update, axis, picked))
      text_add(out, "o->keep |= !in_zone(g%d, %s);\n", on, picked);
    if (picked_coordinate(stencil, update, axis, picked))
      text_add(out, "o->keep |= g%d != %s;\n", on, picked);
    else
      text_add(out, "const i64 i%d = AT_RIM ? min(g%d, extent_of(it, %d) - 1) : g%d;\n",
               index_form(update->place->args[axis]).variable->slot, on, on, on);
  }
}

static void print_record(Printer *printer, const Expr *target, Operand value) {
  const Array *array = &printer->program->arrays[target->array];
  Operand at[MAX_AXES] = {operand("it->record")};
  for (int axis = 1; axis < array->rank; axis++)
    at[axis] = print_expr(printer, target->args[axis]);
  Operand offset = print_offset(printer, target->array, at);
  text_add(printer->out, "if (old & !o->keep) it->a%d[%s] = (%s)%s;\n}\n", target->array, offset.text,
           storage_name(array->dtype), value.text);
}

static void print_rim(const Cell *cell, Text *out) {
  for (int on = 0; on < GRID_AXES; on++) {
    int low = cell->rim[on][0], width = low + cell->rim[on][1];
    if (width > 0)
      text_add(out, "o->keep |= AT_RIM & ((u32)(g%d - %d) >= (u32)max(extent_of(it, %d) - %d, 0));\n", on,
               low, on, width);
  }
}

static bool is_conditional(const Expr *expr, void *context) {
  (void)context;
  return expr->op == OP_CHOOSE || expr->op == OP_AND || expr->op == OP_OR;
}

void print_update(const Stencil *stencil, int index, Text *out) {
  const Update *update = &stencil->updates[index];
  const Statement *statement = update->statement;
  Cell cell = {stencil, update, !expr_find(update->zone.value, is_conditional, NULL)};
  Printer printer = {stencil->program, out, statement->keeps_rim, .substitute = substitute, .context = &cell};
  print_signature(stencil, index, out);
  print_indices(stencil, update, out);
  Operand value = print_expr(&printer, update->zone.value);
  print_rim(&cell, out);
  if (update->is_record)
    print_record(&printer, statement->target, value);
  else
    text_add(out, "return o->keep ? old : (%s)%s;\n}\n",
             storage_name(stencil->program->arrays[statement->target->array].dtype), value.text);
}
