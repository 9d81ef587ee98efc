// Prints lists of statements as functions that a team runs, with the barriers and spare copies that keep
// every read clear of every write.
#ifndef GPUMAT_GPU_JOBS_STATEMENT_SWEEPS_H
#define GPUMAT_GPU_JOBS_STATEMENT_SWEEPS_H

#include "gpu/formula/print.h"
#include "gpu/formula/zone.h"
#include "gpu/jobs/statement/team.h"

typedef struct {
  const Job *job;
  Program *program;
  TeamPlan team;
  int spare[MAX_ARRAYS]; // for each array: where its new values go while the old are still read; 0 for none
  bool is_swapped[MAX_ARRAYS];
  bool (*substitute)(Printer *printer, const Expr *expr, Operand *value); // see Printer
  void *context;
  Operand only_if; // if not empty: the items that a once kernel takes, as an expression of `it`
} Sweeps;

// Adds the spare arrays that a list needs. Call it for every list before printing the program's preamble.
bool prepare_sweeps(Sweeps *sweeps, const Statement *list);

// Prints `void name(Item *, Team *, Change *)`, which ends without a barrier. A list that `repeats` trades an
// array with its spare instead of copying back, and notes that in is_swapped.
void print_sweeps(Sweeps *sweeps, const Statement *list, const char *name, bool repeats, Text *out);

// Prints the list, if it is not empty, as a kernel that runs it once for each item. Its argument is a Work.
void print_once_kernel(Sweeps *sweeps, const Statement *list, const char *name, Text *out);

// ---- Between this folder's files

typedef enum {
  WRITE_IN_PLACE,
  WRITE_SPARE,  // the whole array, so the two may trade places
  WRITE_STAGED, // part of it, which is then copied back
  WRITE_OVER    // likewise, over an earlier part of its group: a cell that keeps its value keeps that part's
} WriteMode;

bool may_keep_cells(const Program *program, const Statement *statement); // at the rim
Sharing choose_sharing(const Sweeps *sweeps, const Statement *statement);

// Whether the statement's region is only its zone. A zone that is split is swept twice, with it->slab 0
// and 1.
static inline bool sweeps_zone(const Sweeps *sweeps, const Statement *statement, WriteMode mode, Zone *zone) {
  return mode == WRITE_IN_PLACE && !statement->is_measured && find_zone(sweeps->program, statement, zone);
}

// Prints sN_region and sN_sweep, N being the site of the statement's target. The sweep also assigns each cell
// of `follower`, which is printed already, unless that is NULL.
void print_sweep(const Sweeps *sweeps, const Statement *statement, WriteMode mode, const Statement *follower,
                 Text *out);

// The body of a function that is given a Place p, round what computes the cell's value.
void print_cell_start(const Statement *statement, Text *out);
void print_cell_end(Operand value, Text *out);

// By the axes of the statement's region, which its indices fill from the right.
const Variable *index_on(const Statement *statement, int axis);
int64_t extent_on(const Program *program, const Statement *statement, int axis);

// Counts the reads in which neighbouring threads would be a row apart, if they differ in the statement's last
// index, and if they differ in a fold's variable.
typedef struct {
  int last_slot;
  int scattered[2];
} Access;

Access access_of(const Statement *statement);
Sharing cheapest_sharing(const Sweeps *sweeps, const Statement *statement);

int statement_rank(const Statement *statement); // how many indices it has

#endif
