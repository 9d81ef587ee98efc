// Which parts of an expression a path can lead through.
#ifndef GPUMAT_GPU_JOBS_PATH_WINNERS_H
#define GPUMAT_GPU_JOBS_PATH_WINNERS_H

#include "gpu/formula/analyse.h"

// Whether a table's cell can be its winner. Conditions, comparisons and indices only steer.
bool leads_to_table(const Program *program, const Expr *expr);

// Of an operation that makes no choice, the operand that leads to a table.
const Expr *leading_operand(const Program *program, const Expr *expr);

// Whether several general statements assign the table, so that a cell's earlier values are not stored.
bool is_reassigned(const Program *program, int table);

// Refuses a formula in which `return`, or a cell that it can lead to, has no single winner.
bool check_winners(const Program *program, GmError *error);

// An arg fold for how far past its start one loop of a min or max fold has its first winner, given the values
// of the loops outside it; -1 if there is none.
typedef struct {
  Expr fold, key, variable;
  Expr *fold_args[FOLD_BOUNDS + 2 * MAX_SLOTS], *key_args[2];
} LoopWinner;

const Expr *loop_winner(const Expr *fold, int loop, LoopWinner *storage);

// Where `return` is a fold whose variables all follow from `coords`: the read whose indices give them.
const Expr *read_at_coords(const Program *program);

// Any other fold with `coords` is narrowed to the terms at that cell, so that the path ends there too.
bool pin_to_coords(Program *program);

// The axis of a read that gives this variable, or NONE.
int axis_of_variable(const Expr *read, const Variable *variable);

#endif
