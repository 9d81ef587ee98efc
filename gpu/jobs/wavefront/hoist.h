// Parts of a wavefront's cell that read no table, and so can be worked out before it or shared among cells.
#ifndef GPUMAT_GPU_JOBS_WAVEFRONT_HOIST_H
#define GPUMAT_GPU_JOBS_WAVEFRONT_HOIST_H

#include "gpu/formula/print.h"

enum { MAX_HOISTED = 9 }; // with MAX_TILE_TABLES, a strip one row high still fits TILE_SHARED_BYTES

typedef struct {
  const Expr *exprs[MAX_HOISTED];
  int count;
  int words; // of 32 bits, to hold them all
} Hoisted;

// Each cell waits for its left neighbour, so that should enter a chain of min or max last.
void put_left_neighbour_last(Program *program, int row_axis);

// Those that depend on this index only. Leaves alone whatever equals `except`, which may be NULL.
Hoisted find_hoisted(const Program *program, int axis, const Expr *except);

// Those that change from one turn of the outer loop to the next, until they fill so many words.
Hoisted find_row_parts(const Program *program, int most_words);

typedef enum { PARTS_OF_ROW, PARTS_OF_COLUMN, PARTS_OF_CELL } PartKind;

// Prints Row and row_at, Column and column_at, or Parts and parts_at. ROW_PARTS and COLUMN_PARTS give
// X(type, name) for each part, so that the CPU can hold each in an array of its own.
void print_hoisted(const Program *program, const Hoisted *hoisted, PartKind kind, Text *out);

int hoisted_index(const Hoisted *hoisted, const Expr *expr);
const char *hoisted_type(const Expr *expr);

// A read of an input that differs for each cell, and would keep the CPU's cell from vectors.
const Expr *find_scattered_read(const Program *program);

// Such a read of the form c[i,j] or c[j,i], which a GPU's lane can make for all its columns at once.
const Expr *find_own_input(const Program *program);

#endif
