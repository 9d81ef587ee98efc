// Prints a wavefront's cell: which statement defines each table at (i0, i1), and what its reads give. A plan
// says only where the tables' other cells are held.
#ifndef GPUMAT_GPU_JOBS_WAVEFRONT_CELL_H
#define GPUMAT_GPU_JOBS_WAVEFRONT_CELL_H

#include "gpu/formula/order.h"
#include "gpu/formula/print.h"

typedef struct CellPrinter {
  Printer printer;
  const Statement *statement; // the one being printed; NULL after the tables are done
  Operand (*element)(Printer *printer, const struct CellPrinter *cell, const Expr *read, const Operand at[2]);
  bool holds_edges; // `element` is right outside the table too, if that has an edge
  const void *plan;
} CellPrinter;

// For Printer.substitute, with the CellPrinter as context.
bool substitute_table_read(Printer *printer, const Expr *expr, Operand *value);

typedef struct {
  int row_axis;
  int shear; // only without a window
  int slack; // how much wider the band is, on each side, than the window or the sheared table
} Axes;

// Prints axes.h.
void print_axes(const Program *program, Axes axes, Text *out);

// Prints `bool is_definedN(const Item *, i64 i0, i64 i1)` for each table N.
void print_definitions(const Program *program, Text *out);

// A plain row is one turn of the outer loop that no statement singles out.
typedef enum { CELLS_ANYWHERE, CELLS_INSIDE, CELLS_INSIDE_PLAIN_ROW, CELLS_OUTSIDE } CellRange;

// Prints statements that leave each table N's value in `cellN`: its edge, or 0, where nothing defines it.
void print_cell(CellPrinter *cell, CellRange range);

// Whether a fixed statement lies within the table, for every item.
bool is_inside_table(const Program *program, const Statement *statement);

// Whether it lies in the margin, whatever the sizes.

// Whether a read of the cell above, to the left or between always finds a value, even with no edge.
bool neighbour_is_defined(const Program *program, const Statement *statement, const Expr *read);

Operand print_table_edge(Printer *printer, int table); // 0 if it has none

#endif
