// What `return` needs of the tables, so that a plan can keep only that: single cells, rows and columns, and
// the total of a fold over all cells.
#ifndef GPUMAT_GPU_JOBS_WAVEFRONT_RETURNS_H
#define GPUMAT_GPU_JOBS_WAVEFRONT_RETURNS_H

#include "gpu/formula/print.h"

enum { MAX_CAPTURES = 16 };

// A cell, row or column of a table, copied to an array of its own as it is computed.
typedef struct {
  const Expr *read;
  bool is_fixed[2];
  int array;
} Capture;

typedef struct {
  Capture captures[MAX_CAPTURES];
  int capture_count;
  const Expr *tally; // a sum, min or max over all cells, gathered as they are computed; or NULL
  int tally_axis;    // of the tally's first variable
  int total;         // the array that takes its value
  bool is_complete;  // these are the results themselves, so `finish` need not run
  bool stores_tables;
} Returns;

// False if `return` may read a margin, or a cell outside the window that has no edge.
bool can_plan_returns(const Program *program);

// Adds the arrays, and takes out of the frame the tables that need not be stored.
bool plan_returns(Program *program, Returns *returns);

// For Printer.substitute while printing `finish`, with the Returns as context.
bool substitute_returned(Printer *printer, const Expr *expr, Operand *value);

// Whether the capture lies in the row where the loops finish, with this axis as the rows.
bool is_in_last_row(const Program *program, const Capture *capture, int row_axis);

// Prints the store of `value`, the table's cell at (i0, i1), if that is one of the capture's.
void print_capture(const Program *program, const Capture *capture, const char *value, Text *out);

#endif
