// What an expression can do, and the built-in names for it.
#ifndef GPUMAT_GPU_FORMULA_OPERATIONS_H
#define GPUMAT_GPU_FORMULA_OPERATIONS_H

#include <stdbool.h>
#include <stddef.h>

typedef enum {
  // Leaves
  OP_CONSTANT,
  OP_NUMBER, // a number input: its value is no part of the kernel
  OP_VARIABLE,
  OP_STEP,
  OP_EXTENT,
  OP_END,
  OP_COUNT, // of an array's cells
  // With operands of their own kinds
  OP_READ,
  OP_FOLD,
  OP_RAND,
  OP_RANDN,
  OP_CHOOSE,
  OP_AND,
  OP_OR,
  OP_NOT,
  // Added by the checker
  OP_CONVERT,
  OP_WHOLE,  // a real as an index; faults if it has a fraction
  OP_NARROW, // wraps an integer to a dtype
  OP_SQUARE,
  OP_POWER_WHOLE, // a real to a small constant power, by multiplying
  // Comparisons
  OP_LESS,
  OP_LESS_EQUAL,
  OP_GREATER,
  OP_GREATER_EQUAL,
  OP_EQUAL,
  OP_NOT_EQUAL,
  OP_ISNAN,
  // For integers and reals alike
  OP_NEGATE,
  OP_ADD,
  OP_SUBTRACT,
  OP_MULTIPLY,
  OP_FLOOR_DIVIDE,
  OP_MODULO,
  OP_POWER,
  OP_MIN,
  OP_MAX,
  OP_ABS,
  OP_FLOOR,
  OP_CEIL,
  OP_ROUND,
  // Real-valued
  OP_DIVIDE,
  OP_LOGSUMEXP,
  OP_SQRT,
  OP_EXP,
  OP_LOG,
  OP_LOG1P,
  OP_SIN,
  OP_COS,
  OP_TAN,
  OP_ATAN2,
  OP_TANH,
  OP_ERF,
} Op;

static inline bool op_compares(Op op) { return op >= OP_LESS && op <= OP_NOT_EQUAL; }
static inline bool op_is_real(Op op) { return op >= OP_DIVIDE || op == OP_RAND || op == OP_RANDN; }

typedef enum { FOLD_SUM, FOLD_PROD, FOLD_MIN, FOLD_MAX, FOLD_ARGMIN, FOLD_ARGMAX, FOLD_LOGSUMEXP } FoldKind;

enum { TWO_OR_MORE = -1 };

typedef struct {
  const char *name;
  Op op;
  int arity;
} BuiltIn;

// Each gives NULL past the last.
const BuiltIn *function_at(size_t index);
const char *fold_name(size_t kind);

const BuiltIn *function_named(const char *name);
const BuiltIn *function_for(Op op);
bool fold_named(const char *name, FoldKind *kind);

// For a function that other languages have, or NULL. Our nearest name would often mislead: sin for sign.
const char *way_to_write(const char *name);
const char *word_to_write(const char *name); // the same for a constant or an edge

#endif
