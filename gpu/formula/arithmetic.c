#include "gpu/formula/arithmetic.h"

#include <math.h>

static uint64_t wrapping_power(uint64_t base, uint64_t exponent) {
  uint64_t result = 1;
  for (; exponent; exponent /= 2, base *= base)
    if (exponent % 2)
      result *= base;
  return result;
}

static int64_t floored_remainder(int64_t a, int64_t b) {
  int64_t remainder = b == -1 ? 0 : a % b;
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

static uint64_t floored_quotient(int64_t a, int64_t b) {
  if (b == -1)
    return -(uint64_t)a;
  return (uint64_t)(a / b - (a % b != floored_remainder(a, b)));
}

static uint64_t integer_result(Op op, int64_t a, int64_t b) {
  uint64_t x = (uint64_t)a, y = (uint64_t)b;
  switch (op) {
  case OP_NEGATE:
    return -x;
  case OP_ADD:
    return x + y;
  case OP_SUBTRACT:
    return x - y;
  case OP_MULTIPLY:
    return x * y;
  case OP_SQUARE:
    return x * x;
  case OP_FLOOR_DIVIDE:
    return floored_quotient(a, b);
  case OP_MODULO:
    return (uint64_t)floored_remainder(a, b);
  case OP_POWER:
    return wrapping_power(x, y);
  case OP_MIN:
    return a < b ? x : y;
  case OP_MAX:
    return a > b ? x : y;
  case OP_ABS:
    return a < 0 ? -x : x;
  default:
    return x; // floor, ceil and round
  }
}

bool integer_arithmetic(Op op, int64_t a, int64_t b, long long *result) {
  if (((op == OP_FLOOR_DIVIDE || op == OP_MODULO) && b == 0) || (op == OP_POWER && b < 0))
    return false;
  *result = (long long)integer_result(op, a, b);
  return true;
}

static bool needs_flooring(double remainder, double b) {
  return remainder != 0 && (remainder < 0) != (b < 0);
}

static double log_add(double a, double b) {
  if (a == b)
    return a + M_LN2; // infinities too
  return a > b ? a + log1p(exp(b - a)) : b + log1p(exp(a - b));
}

double real_arithmetic(Op op, double a, double b) {
  switch (op) {
  case OP_NEGATE:
    return -a;
  case OP_ADD:
    return a + b;
  case OP_SUBTRACT:
    return a - b;
  case OP_MULTIPLY:
    return a * b;
  case OP_SQUARE:
    return a * a;
  case OP_DIVIDE:
    return a / b;
  case OP_FLOOR_DIVIDE:
    return b == 0 ? a / b : rint((a - fmod(a, b)) / b) - needs_flooring(fmod(a, b), b);
  case OP_MODULO:
    return needs_flooring(fmod(a, b), b) ? fmod(a, b) + b : fmod(a, b);
  case OP_POWER:
    return pow(a, b);
  case OP_MIN:
    return isnan(a) || a < b ? a : b;
  case OP_MAX:
    return isnan(a) || a > b ? a : b;
  case OP_ABS:
    return fabs(a);
  case OP_FLOOR:
    return floor(a);
  case OP_CEIL:
    return ceil(a);
  case OP_ROUND:
    return rint(a);
  case OP_LOGSUMEXP:
    return log_add(a, b);
  case OP_SQRT:
    return sqrt(a);
  case OP_EXP:
    return exp(a);
  case OP_LOG:
    return log(a);
  case OP_LOG1P:
    return log1p(a);
  case OP_SIN:
    return sin(a);
  case OP_COS:
    return cos(a);
  case OP_TAN:
    return tan(a);
  case OP_ATAN2:
    return atan2(a, b);
  case OP_TANH:
    return tanh(a);
  case OP_ERF:
    return erf(a);
  default:
    return a;
  }
}

static bool holds(Op op, bool less, bool equal, bool greater) {
  switch (op) {
  case OP_LESS:
    return less;
  case OP_LESS_EQUAL:
    return less || equal;
  case OP_GREATER:
    return greater;
  case OP_GREATER_EQUAL:
    return greater || equal;
  case OP_EQUAL:
    return equal;
  default:
    return !equal;
  }
}

bool compare_integers(Op op, int64_t a, int64_t b) { return holds(op, a<b, a == b, a> b); }
bool compare_reals(Op op, double a, double b) { return holds(op, a<b, a == b, a> b); }
