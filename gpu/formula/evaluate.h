// The reference evaluator: walks the tree, one cell at a time. Every kernel is tested against it.
#ifndef GPUMAT_GPU_FORMULA_EVALUATE_H
#define GPUMAT_GPU_FORMULA_EVALUATE_H

#include "gpu/formula/program.h"

typedef enum { CELL_READY, CELL_UNDEFINED, CELL_NOT_READY } CellState;

typedef struct Evaluator {
  const Program *program;
  const Frame *frame; // over host memory
  int64_t item, step;
  int64_t record;         // the entry of the records that this step writes, or NONE
  char *data[MAX_ARRAYS]; // this item's
  int64_t extent[MAX_DIMENSIONS];
  int64_t slot[MAX_SLOTS];
  bool keeps_rim; // of the statement at hand
  bool keep;      // a shifted read fell outside
  int fault;      // the first site that faulted, negated for a cell that was not ready; or 0
  unsigned work;
  bool stopped;
  CellState (*read_table)(struct Evaluator *evaluator, int table, const int64_t at[2], Number *value);
  void *context;
} Evaluator;

void evaluator_open(Evaluator *evaluator, const Program *program, const Frame *frame, int64_t item);

// A real of either width comes back as a double.
Number evaluate(Evaluator *evaluator, const Expr *expr);
bool evaluate_condition(Evaluator *evaluator, const Expr *expr);

// Whether the job has been cancelled or has failed; cheap enough to ask for each cell.
bool evaluator_is_stopped(Evaluator *evaluator);

// Puts a pending fault in the job's status.
void evaluator_report(Evaluator *evaluator);

Number load_number(GmDtype dtype, const void *data, int64_t index);
void store_number(GmDtype dtype, void *data, int64_t index, Number value);

// The place of a cell in one item's storage.
int64_t array_offset(const Program *program, int array, const int64_t *at);

// An item's place along one batch axis.
int64_t batch_index(const FormulaRequest *request, int64_t item, int axis);

// `records` may be NULL while no item has stopped.
int64_t item_extent(const Program *program, int dimension, int64_t item, const long long *records);

#endif
