// Prints a read of an array, with only the checks that its indices need.
#include "gpu/formula/analyse.h"
#include "gpu/formula/print.h"
#include "gpu/formula/sparse.h"

Operand print_offset(Printer *printer, int array, const Operand *at) {
  const Array *of = &printer->program->arrays[array];
  Operand offset = of->rank ? at[0] : operand("0");
  for (int axis = 1; axis < of->rank; axis++)
    offset = print_value(printer, "i64", "add_i64(multiply_i64(%s, it->s%d), %s)", offset.text,
                         of->dimension[axis], at[axis].text);
  return offset;
}

Operand print_loaded(Printer *printer, GmDtype dtype, Type type, const char *element) {
  const char *name = type_name(type);
  if (dtype == GM_BOOL)
    return print_value(printer, name, "(%s)(%s != 0)", name, element);
  return print_value(printer, name, "(%s)%s(%s)", name, dtype == GM_FLOAT16 ? "f32_from_half" : "", element);
}

static Operand print_sparse_load(Printer *printer, const Expr *read, const Operand *at) {
  const Array *array = &printer->program->arrays[read->array];
  const Expr *driver = printer->driver;
  bool is_at_hand = driver && driver->array == read->array && expr_equal(driver->args[0], read->args[0]) &&
                    expr_equal(driver->args[1], read->args[1]);
  Operand entry = is_at_hand ? operand("entry")
                             : print_value(printer, "i32", "entry_at(it->a%d, it->a%d, %s, %s)",
                                           array->starts, array->columns, at[0].text, at[1].text);
  Operand value = array->input->entries.is_pattern
                      ? operand("1")
                      : operand("UNCHANGING(it->a%d[%s])", read->array, entry.text);
  const char *type = type_name(read->type);
  return is_at_hand ? print_value(printer, type, "(%s)%s", type, value.text)
                    : print_value(printer, type, "%s < 0 ? 0 : (%s)%s", entry.text, type, value.text);
}

static Operand print_load(Printer *printer, const Expr *read, const Operand *at) {
  if (array_is_sparse(&printer->program->arrays[read->array]))
    return print_sparse_load(printer, read, at);
  Operand element = operand("%s(it->a%d[%s])",
                            printer->program->arrays[read->array].storage == ARRAY_INPUT ? "UNCHANGING" : "",
                            read->array, print_offset(printer, read->array, at).text);
  return print_loaded(printer, printer->program->arrays[read->array].dtype, read->type, element.text);
}

// What happens when one index is outside its axis; the first that applies wins.
typedef enum { OUTSIDE_KEEPS, OUTSIDE_FAULTS, OUTSIDE_GIVES_EDGE, OUTSIDE_NEVER } Outside;

typedef struct {
  Outside outside;
  Operand passes;
} Check;

// Applies a rule that moves the index inside, and gives the check that remains.
static Check print_check(Printer *printer, const Expr *read, int axis, Operand *at) {
  static const char *const movers[] = {
      [EDGE_WRAP] = "wrap", [EDGE_CLAMP] = "clamp", [EDGE_MIRROR] = "mirror"};
  const Array *array = &printer->program->arrays[read->array];
  int dimension = array->dimension[axis];
  EdgeRule rule = array->edge[axis];
  if (index_is_inside(printer->program, read, axis))
    return (Check){OUTSIDE_NEVER};
  bool is_shift = index_is_shift(index_form(read->args[axis]));
  const char *inside = is_shift ? "inside" : "false";
  if (rule == EDGE_NONE || rule == EDGE_NUMBER)
    return (Check){rule == EDGE_NUMBER              ? OUTSIDE_GIVES_EDGE
                   : is_shift && printer->keeps_rim ? OUTSIDE_KEEPS
                                                    : OUTSIDE_FAULTS,
                   print_value(printer, "bool", "%s || is_within(%s, it->n%d)", inside, at->text, dimension)};
  *at = print_value(printer, "i64", "%s ? %s : %s_index(%s, it->n%d)", inside, at->text, movers[rule],
                    at->text, dimension);
  if (printer->program->dimensions[dimension].least > 0)
    return (Check){OUTSIDE_NEVER};
  return (Check){OUTSIDE_FAULTS, operand("(it->n%d > 0)", dimension)};
}

static void print_outside(Printer *printer, const Expr *read, int axis, Check check, Operand value) {
  text_add(printer->out, "if (!%s) {\n", check.passes.text);
  if (check.outside == OUTSIDE_KEEPS)
    text_append(printer->out, "o->keep = true;\n");
  else if (check.outside == OUTSIDE_FAULTS)
    text_add(printer->out, "note_fault(o, %d);\n", read->site);
  else
    print_assignment(printer, value, read->args[read->count / 2 + axis]);
  text_append(printer->out, "} else ");
}

Operand print_read(Printer *printer, const Expr *read) {
  int rank = read->count / 2;
  Operand at[MAX_AXES] = {0};
  Check checks[MAX_AXES];
  bool is_checked = false;
  for (int axis = 0; axis < rank; axis++) {
    at[axis] = print_expr(printer, read->args[axis]);
    checks[axis] = print_check(printer, read, axis, &at[axis]);
    is_checked |= checks[axis].outside != OUTSIDE_NEVER;
  }
  if (!is_checked)
    return print_load(printer, read, at);
  Operand value = print_value(printer, type_name(read->type), "0");
  for (Outside outside = OUTSIDE_KEEPS; outside < OUTSIDE_NEVER; outside++)
    for (int axis = rank - 1; axis >= 0; axis--)
      if (checks[axis].outside == outside)
        print_outside(printer, read, axis, checks[axis], value);
  text_append(printer->out, "{\n");
  Operand loaded = print_load(printer, read, at);
  text_add(printer->out, "%s = %s;\n}\n", value.text, loaded.text);
  return value;
}
