// Where a wavefront's reads lie, seen from the cell that makes them.
#ifndef GPUMAT_GPU_FORMULA_ORDER_H
#define GPUMAT_GPU_FORMULA_ORDER_H

#include "gpu/formula/program.h"

// Program.coords holds (row + 1) * COORDS_ROW + column + 1, or -1 for an empty fold.
#define COORDS_ROW (1LL << 32)

// How many places before the cell a read lies, along the outer and the inner loop; negative is after it.
typedef struct {
  bool is_known[2];
  int64_t back[2];
} Reach;

Reach read_reach(Order order, const Statement *statement, const Expr *read);

// Whether the offsets alone show that the read is ready. Otherwise it is checked as it runs.
bool reach_is_ready(Reach reach);

static inline bool statement_is_general(const Statement *statement) {
  return statement->index[0] && statement->index[1];
}

// How many tables come before this array.
int table_number(const Program *program, int table);

// Whether the read is at the place where the loop over this axis finishes.
bool reads_last_place(const Program *program, const Expr *read, int axis);

// The general statement in whose place a table's fixed rows, columns and cells are worked out.
const Statement *first_general_statement(const Program *program, int table);

// Whether the table's value at the statement's own cell is there for it to read.
bool own_cell_is_ready(const Program *program, const Statement *statement, int table);

// The fixed statements of a table, strongest first: cells before rows and columns, later before earlier.
int fixed_statements(const Program *program, int table, const Statement *found[MAX_STATEMENTS]);

// Calls `visit` on each read of a table in the statements, until it returns true.
typedef bool TableReadVisit(const Statement *statement, const Expr *read, void *context);
bool any_table_read(const Program *program, const Statement *list, TableReadVisit *visit, void *context);

#endif
