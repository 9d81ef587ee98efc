// A checked formula: every name looked up, every extent and type known.
#ifndef GPUMAT_GPU_FORMULA_PROGRAM_H
#define GPUMAT_GPU_FORMULA_PROGRAM_H

#include "gpu/jobs/common/status.h"

#include "gpu/formula/frame.h"
#include "gpu/formula/operations.h"
#include "gpu/formula/source.h"
#include "protocol/array.h"
#include "protocol/integers.h"

enum {
  NONE = -1,
  MAX_SLOTS = 16, // variables in scope at once: one for each axis of the target, then those of folds
  MAX_EXPRS = 20000,
  MAX_DEPTH = 1000,
  MAX_STATEMENTS = 128,
};

typedef enum { TYPE_INT, TYPE_F32, TYPE_F64 } Type;

// ---- What the request gives

// The entries of a sparse matrix, checked: in each row the columns ascend, and no value is 0.
typedef struct {
  const int32_t *starts, *columns; // on the host
  int64_t count, longest_row;
  bool is_pattern;                    // every value is 1, and none is stored
  uint64_t kept_starts, kept_columns; // names under which they may stay on the device, or 0
} Entries;

typedef struct {
  const char *name;
  bool is_number;
  Number number;
  GmDtype dtype; // of a number: int64 or float64
  int rank;      // of one item
  int64_t shape[GM_MAX_RANK];
  int batch_axis;         // or NONE
  const int64_t *offsets; // of a ragged input, checked; shape[0] is then its longest item
  int64_t shortest;       // of a ragged input
  double mean_length;     // likewise. In a piece of a batch, these three lengths are still those of the whole
  Entries entries;        // of a sparse input; `values` then has one for each
  GmDense values;
  const void *on_device; // the values, if the job has them there already
  int codes;             // if not 0, the job has made every value at least 0 and less than this
} Input;

// In elements along the sequences' own axis.
static inline int64_t item_start(const Input *input, int64_t item) {
  return input->offsets ? input->offsets[item] : item * input->shape[0];
}

static inline int64_t item_length(const Input *input, int64_t item) {
  return item_start(input, item + 1) - item_start(input, item);
}

typedef enum { FORMULA_ITERATE, FORMULA_WAVEFRONT, FORMULA_CONDITION } FormulaKind;

typedef struct {
  int terms, depth; // 0 for MAX_EXPRS and MAX_DEPTH
} FormulaLimits;

typedef struct {
  FormulaKind kind;
  GmText text, until;
  const Input *inputs;
  int input_count;
  bool has_dtype;
  GmDtype dtype;
  int shape_rank;
  int64_t shape[MAX_AXES]; // NONE for nil
  int batch_rank;
  int64_t batch[MAX_AXES];
  int64_t items;
  bool is_piece; // of a larger batch, whose item numbers are the ones that fix rand() and that errors name
  int64_t first[MAX_AXES], whole[MAX_AXES];
  int64_t record_length;
  FormulaLimits limits;
  bool has_window;
  int64_t window;
  bool omits_coords;
} FormulaRequest;

// ---- Arrays

// Axes that must agree share one dimension.
typedef struct {
  int64_t size, least; // the largest and smallest extent over the batch
  int ragged_array;    // the input whose items give the extent, or NONE
  bool counts_records;
} Dimension;

typedef enum { EDGE_NONE, EDGE_NUMBER, EDGE_WRAP, EDGE_CLAMP, EDGE_MIRROR } EdgeRule;

typedef enum {
  ARRAY_INPUT,
  ARRAY_OFFSETS,  // of a ragged input
  ARRAY_PER_ITEM, // assigned
  ARRAY_PER_TEAM, // scratch of the threads that work on one item
  ARRAY_UNSTORED, // the plan holds its cells elsewhere
} Storage;

// A scalar is an array of rank 0. An input that is assigned becomes two arrays and a copy between them.
typedef struct {
  const char *name;
  Storage storage;
  GmDtype dtype;
  int rank;
  int dimension[MAX_AXES];
  EdgeRule edge[MAX_AXES];
  const Input *input;            // its bytes, or its starting values; or NULL
  int offsets;                   // the array of a ragged input's offsets, or NONE
  const struct Expr *table_edge; // of a table that is read; or NULL
  int starts, columns;           // the arrays of a sparse input's entries
  bool is_hidden;                // made by us: the user cannot name it
  bool is_record, is_table, has_init;
} Array;

// ---- Expressions

typedef struct {
  const char *name;
  Span span;
  int slot;
  int dimension; // NONE if it has a range of its own
} Variable;

// Operands of a fold: these, then the start and end of each loop. The key is what an arg fold gives.
enum { FOLD_BODY, FOLD_CONDITION, FOLD_KEY, FOLD_BOUNDS };

// A read's operands are its indices, then each axis's edge number. Any operand that is absent is NULL.
typedef struct Expr {
  Op op;
  Type type;
  Span span;
  int count;
  struct Expr **args;
  Number constant;     // CONSTANT; the exponent of POWER_WHOLE; the place of RAND and RANDN
  int array;           // READ, COUNT
  int dimension;       // EXTENT, END
  int number;          // NUMBER
  GmDtype dtype;       // NARROW
  Variable *variables; // VARIABLE: one; FOLD: one for each loop
  FoldKind fold;
  int fused;            // ADD, SUBTRACT: the operand whose product is not rounded, or NONE
  bool is_named;        // a let or its argument, which may well be written out again
  bool is_plain;        // MIN, MAX: no operand is negative or NaN, so their bits order as they do
  unsigned proven_axes; // READ: a bit for each index that a clamp or the inputs' values keep inside its axis
  int bits;             // of an integer: 16 or 32 if its values are proven to fit, else 0
  int site;             // names it in a fault; from 1
  struct Expr *previous;
} Expr;

static inline int fold_loop_count(const Expr *fold) { return (fold->count - FOLD_BOUNDS) / 2; }
static inline Expr *fold_start(const Expr *fold, int loop) { return fold->args[FOLD_BOUNDS + 2 * loop]; }
static inline Expr *fold_end(const Expr *fold, int loop) { return fold->args[FOLD_BOUNDS + 2 * loop + 1]; }

// ---- Statements

typedef struct Statement {
  Expr *target; // a read without edges
  Expr *value;
  Variable *index[MAX_AXES]; // for each axis of the target; NULL where that is picked
  int group;                 // statements that assign from the same old values share one
  bool keeps_rim;            // a cell whose shifted read falls outside keeps its value
  bool is_measured;          // new minus old counts towards the step's change
  bool is_residual;          // if measured, old is taken as 0
  struct Statement *next;
} Statement;

// Which loop of a wavefront is the outer one, and whether each axis ascends (1) or descends (-1).
typedef struct {
  int outer;
  int direction[2];
} Order;

typedef struct {
  Arena arena;
  FormulaRequest request;
  GmDtype dtype; // the working type
  Array arrays[MAX_ARRAYS];
  int array_count;
  Dimension dimensions[MAX_DIMENSIONS];
  int dimension_count;
  const Input *numbers[MAX_NUMBERS];
  int number_count;
  Statement *setup, *body, *finish; // run once, for each step or cell, and once
  int value, until, coords;         // the arrays that hold these, or NONE
  Order order;
  int window; // the number that holds it, or NONE if there is none or it leaves no cell out
  Input window_input;
  int table_dimension[2];
  Expr *last_expr; // all of them, through `previous`
  int group_count;
  bool has_sparse_input;
} Program;

static inline int most_terms(const Program *program) {
  return program->request.limits.terms ? program->request.limits.terms : MAX_EXPRS;
}

static inline int most_depth(const Program *program) {
  return program->request.limits.depth ? program->request.limits.depth : MAX_DEPTH;
}

// Parses and checks. The program keeps pointers to the request's inputs and to `error`.
Program *program_check(const FormulaRequest *request, GmError *error);
void program_free(Program *program);

// An array that the formula assigns, or NONE.
int program_assigned_array(const Program *program, GmText name);

#endif
