#include "gpu/formula/print.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *type_name(Type type) { return type == TYPE_INT ? "i64" : type == TYPE_F32 ? "f32" : "f64"; }

const char *storage_name(GmDtype dtype) {
  static const char *const names[GM_DTYPE_COUNT] = {
      [GM_BOOL] = "u8",    [GM_INT8] = "i8",     [GM_INT16] = "i16",   [GM_INT32] = "i32",
      [GM_INT64] = "i64",  [GM_UINT8] = "u8",    [GM_UINT16] = "u16",  [GM_UINT32] = "u32",
      [GM_UINT64] = "u64", [GM_FLOAT16] = "u16", [GM_FLOAT32] = "f32", [GM_FLOAT64] = "f64"};
  return names[dtype];
}

Operand operand(const char *format, ...) {
  Operand made;
  va_list arguments;
  va_start(arguments, format);
  text_format(made.text, sizeof made.text, format, arguments);
  va_end(arguments);
  return made;
}

Operand print_value(Printer *printer, const char *type, const char *format, ...) {
  char value[8 * sizeof(Operand)];
  va_list arguments;
  va_start(arguments, format);
  text_format(value, sizeof value, format, arguments);
  va_end(arguments);
  Operand name = operand("v%d", printer->temporaries++);
  text_add(printer->out, "%s %s = %s;\n", type, name.text, value);
  return name;
}

void print_assignment(Printer *printer, Operand to, const Expr *expr) {
  Operand value = print_expr(printer, expr);
  text_add(printer->out, "%s = %s;\n", to.text, value.text);
}

static Operand literal(const Expr *constant) {
  const char *type = type_name(constant->type);
  double real = constant->constant.real;
  if (constant->type == TYPE_INT)
    return constant->constant.integer == INT64_MIN ? operand("(-LARGEST_I64 - 1)")
                                                   : operand("(%lldLL)", constant->constant.integer);
  if (isnan(real))
    return operand("((%s)f32_from_bits(0x7fc00000))", type);
  if (isinf(real))
    return operand("(%sINF_%s)", real < 0 ? "-" : "", type);
  return operand("(%a%s)", real, constant->type == TYPE_F32 ? "f" : "");
}

static Operand print_count(Printer *printer, const Array *array) {
  Operand count = operand("1LL");
  for (int axis = 0; axis < array->rank; axis++)
    count = print_value(printer, "i64", "%s * it->n%d", count.text, array->dimension[axis]);
  return count;
}

static Operand print_part(Printer *printer, const Expr *expr);

static Operand print_random(Printer *printer, const Expr *expr) {
  Operand key = print_value(printer, "u64", "random_key(it->seed, it->whole_item, it->step, %lld)",
                            expr->constant.integer);
  for (int i = 0; i < expr->count; i++)
    if (expr->args[i])
      key = print_value(printer, "u64", "random_mix(%s, %s)", key.text,
                        print_part(printer, expr->args[i]).text);
  const char *type = type_name(expr->type);
  return print_value(printer, type, "%s_%s(%s)", function_for(expr->op)->name, type, key.text);
}

// What a branch works out is gone at its end.
static Operand print_branch(Printer *printer, const Expr *expr) {
  int count = printer->recalled.count;
  Operand value = print_part(printer, expr);
  printer->recalled.count = count;
  return value;
}

static Operand print_choice(Printer *printer, const Expr *expr) {
  Operand condition = print_part(printer, expr->args[0]),
          value = print_value(printer, type_name(expr->type), "0");
  text_add(printer->out, "if (%s != 0) {\n", condition.text);
  text_add(printer->out, "%s = %s;\n} else {\n", value.text, print_branch(printer, expr->args[1]).text);
  text_add(printer->out, "%s = %s;\n}\n", value.text, print_branch(printer, expr->args[2]).text);
  return value;
}

static Operand print_logic(Printer *printer, const Expr *expr) {
  Operand value = print_value(printer, "i64", "%s != 0", print_part(printer, expr->args[0]).text);
  text_add(printer->out, "if (%s%s) {\n", expr->op == OP_AND ? "" : "!", value.text);
  Operand second = print_branch(printer, expr->args[1]);
  text_add(printer->out, "%s = %s != 0;\n}\n", value.text, second.text);
  return value;
}

static Operand print_fused(Printer *printer, const Expr *sum) {
  const Expr *product = sum->args[sum->fused];
  Operand addend = sum->fused == 1 ? print_part(printer, sum->args[0]) : (Operand){0};
  Operand a = print_part(printer, product->args[0]),
          b = product->count == 2 ? print_part(printer, product->args[1]) : a;
  if (sum->fused == 0)
    addend = print_part(printer, sum->args[1]);
  bool subtracts = sum->op == OP_SUBTRACT;
  return print_value(printer, type_name(sum->type), "fma%s(%s%s, %s, %s%s)", sum->type == TYPE_F32 ? "f" : "",
                     subtracts && sum->fused == 1 ? "-" : "", a.text, b.text,
                     subtracts && sum->fused == 0 ? "-" : "", addend.text);
}

static Operand print_whole_power(Printer *printer, const char *type, Operand base, long long exponent) {
  if (exponent == 1)
    return base;
  Operand half = print_whole_power(printer, type, base, exponent / 2);
  Operand square = print_value(printer, type, "%s * %s", half.text, half.text);
  return exponent % 2 ? print_value(printer, type, "%s * %s", square.text, base.text) : square;
}

static Operand print_whole(Printer *printer, const Expr *expr, const char *real) {
  Operand is_whole =
      print_value(printer, "bool", "floor((f64)%s) == %s && fabs((f64)%s) < 0x1p62", real, real, real);
  text_add(printer->out, "if (!%s) note_fault(o, %d);\n", is_whole.text, expr->site);
  return print_value(printer, "i64", "%s ? (i64)%s : 0", is_whole.text, real);
}

static const char *infix(Op op) {
  switch (op) {
  case OP_LESS:
    return "<";
  case OP_LESS_EQUAL:
    return "<=";
  case OP_GREATER:
    return ">";
  case OP_GREATER_EQUAL:
    return ">=";
  case OP_EQUAL:
    return "==";
  case OP_NOT_EQUAL:
  case OP_ISNAN:
    return "!=";
  case OP_ADD:
    return "+";
  case OP_SUBTRACT:
    return "-";
  case OP_MULTIPLY:
  case OP_SQUARE:
    return "*";
  case OP_DIVIDE:
    return "/";
  default:
    return NULL;
  }
}

// The stem of its function in cell.h.
static const char *own_function(Op op) {
  switch (op) {
  case OP_ADD:
    return "add";
  case OP_SUBTRACT:
    return "subtract";
  case OP_MULTIPLY:
  case OP_SQUARE:
    return "multiply";
  case OP_NEGATE:
    return "negate";
  case OP_FLOOR_DIVIDE:
    return "floor_divide";
  case OP_MODULO:
    return "modulo";
  case OP_POWER:
    return "power";
  default:
    return function_for(op)->name;
  }
}

static Operand print_integer_operation(Printer *printer, const Expr *expr, Operand a, Operand b) {
  Op op = expr->op;
  if (op == OP_FLOOR || op == OP_CEIL || op == OP_ROUND)
    return a;
  if (op == OP_NEGATE || op == OP_ABS)
    return print_value(printer, "i64", "%s_i64(%s)", own_function(op), a.text);
  // A shift cannot overflow, and compilers reason better about it as a plain sum.
  IndexForm form = index_form(expr);
  if (index_is_shift(form))
    return print_value(printer, "i64", "%s %s %s", a.text, infix(op), b.text);
  if ((op == OP_FLOOR_DIVIDE || op == OP_MODULO || op == OP_POWER) && expr_can_fault(printer->program, expr))
    text_add(printer->out, "if (%s %s 0) note_fault(o, %d);\n", b.text,
             op == OP_POWER ? "<" : "==", expr->site);
  return print_value(printer, "i64", "%s_i64(%s, %s)", own_function(op), a.text, b.text);
}

static Operand print_real_operation(Printer *printer, const Expr *expr, Operand a, Operand b) {
  const char *type = type_name(expr->type), *suffix = expr->type == TYPE_F32 ? "f" : "";
  Op op = expr->op;
  if (infix(op))
    return print_value(printer, type, "%s %s %s", a.text, infix(op), b.text);
  if (op == OP_NEGATE)
    return print_value(printer, type, "-%s", a.text);
  if (op == OP_POWER || op == OP_ATAN2)
    return print_value(printer, type, "%s%s(%s, %s)", op == OP_POWER ? "pow" : "atan2", suffix, a.text,
                       b.text);
  if (expr->count == 2)
    return print_value(printer, type, "%s%s_%s(%s, %s)", expr->is_plain ? "plain_" : "", own_function(op),
                       type, a.text, b.text);
  const char *name = op == OP_ABS ? "fabs" : op == OP_ROUND ? "rint" : function_for(op)->name;
  return print_value(printer, type, "%s%s(%s)", name, suffix, a.text);
}

static Operand print_operation(Printer *printer, const Expr *expr) {
  const char *type = type_name(expr->type);
  Operand a = print_part(printer, expr->args[0]),
          b = expr->count > 1 ? print_part(printer, expr->args[1]) : a;
  if (op_compares(expr->op) || expr->op == OP_ISNAN)
    return print_value(printer, type, "%s %s %s", a.text, infix(expr->op), b.text);
  switch (expr->op) {
  case OP_NOT:
    return print_value(printer, type, "%s == 0", a.text);
  case OP_CONVERT:
    return print_value(printer, type, "(%s)%s", type, a.text);
  case OP_NARROW:
    return print_value(printer, type, "(%s)%s", storage_name(expr->dtype), a.text);
  case OP_WHOLE:
    return print_whole(printer, expr, a.text);
  case OP_POWER_WHOLE:
    return print_whole_power(printer, type, a, expr->constant.integer);
  default:
    return (expr->type == TYPE_INT ? print_integer_operation : print_real_operation)(printer, expr, a, b);
  }
}

static Operand print_afresh(Printer *printer, const Expr *expr) {
  switch (expr->op) {
  case OP_CONSTANT:
    return literal(expr);
  case OP_NUMBER:
    return operand("((%s)it->number%d)", type_name(expr->type), expr->number);
  case OP_VARIABLE:
    return operand("i%d", expr->variables->slot);
  case OP_STEP:
    return operand("it->step");
  case OP_EXTENT:
    return operand("it->n%d", expr->dimension);
  case OP_END:
    return operand("(it->n%d - 1)", expr->dimension);
  case OP_COUNT:
    return print_count(printer, &printer->program->arrays[expr->array]);
  case OP_READ:
    return print_read(printer, expr);
  case OP_FOLD:
    return print_fold(printer, expr);
  case OP_RAND:
  case OP_RANDN:
    return print_random(printer, expr);
  case OP_CHOOSE:
    return print_choice(printer, expr);
  case OP_AND:
  case OP_OR:
    return print_logic(printer, expr);
  default:
    return expr->fused == NONE ? print_operation(printer, expr) : print_fused(printer, expr);
  }
}

static Operand print_part(Printer *printer, const Expr *expr) {
  Operand value;
  if (printer->substitute && printer->substitute(printer, expr, &value))
    return value;
  int place = recall(&printer->recalled, expr);
  if (place != NONE)
    return printer->recalled_values[place];
  value = print_afresh(printer, expr);
  if ((place = remember(&printer->recalled, expr)) != NONE)
    printer->recalled_values[place] = value;
  return value;
}

Operand print_expr(Printer *printer, const Expr *expr) {
  int first = printer->recalled.first;
  printer->recalled.first = printer->recalled.count;
  Operand value = print_branch(printer, expr);
  printer->recalled.first = first;
  return value;
}
