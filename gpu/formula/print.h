// Prints checked expressions as statements that are both C and CUDA C++. Only the tree is printed: no name or
// other text of the user's reaches the source.
//
// Printed code sees `it` (Item *), `o` (Outcome *), the indices i0 to i3, `inside` (true where no shifted
// read can leave its array) and, if folds are shared, `team`.
#ifndef GPUMAT_GPU_FORMULA_PRINT_H
#define GPUMAT_GPU_FORMULA_PRINT_H

#include "gpu/formula/analyse.h"
#include "gpu/text.h"

// A literal or a temporary: safe to repeat, and to put beside any operator.
typedef struct {
  char text[80];
} Operand;

// Who shares the terms of each outermost fold. All of them then evaluate the rest of the cell alike.
typedef enum { SHARE_NONE, SHARE_WARP, SHARE_TEAM } Sharing;

typedef struct Printer {
  const Program *program;
  Text *out;
  bool keeps_rim;
  Sharing sharing;
  int temporaries;
  // Lets a plan supply a value in its own way, such as a table's cell from a register. May be NULL.
  bool (*substitute)(struct Printer *printer, const Expr *expr, Operand *value);
  void *context;
  const Expr *driver; // of the sum being printed; `entry` is then its place among the entries
  Recalled recalled;
  Operand recalled_values[MOST_RECALLED];
} Printer;

// A let that it uses several times is printed once. Nothing is kept from one call to the next, between which
// the caller may close a block or store a cell.
Operand print_expr(Printer *printer, const Expr *expr);

Operand operand(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Declares a temporary with this value.
Operand print_value(Printer *printer, const char *type, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Prints `expr` and assigns it to a temporary.
void print_assignment(Printer *printer, Operand to, const Expr *expr);

// The place of a cell in its item's storage.
Operand print_offset(Printer *printer, int array, const Operand *at);

// An element of an array's dtype, as a value of this type.
Operand print_loaded(Printer *printer, GmDtype dtype, Type type, const char *element);

// All that cells need: the arithmetic, Frame, Item with item_at(frame, item, team), and Outcome.
void print_preamble(const Program *program, Text *out);

const char *type_name(Type type);
const char *storage_name(GmDtype dtype);

// ---- For plans that write a fold's loop themselves

// The names for what it gathers: the type, its identity, the function that joins two, and the running total.
typedef struct {
  const Expr *fold;
  Sharing sharing;
  Operand type, identity, combine;
  Operand total;
} Gathering;

Gathering gathering_for(const Expr *fold);

// The last loop's first turn, and its end: values of its variable, or places among a sparse row's entries.
void print_turns(Printer *printer, const Expr *fold, Operand *start, Operand *end);

// Declares the last loop's variable, and gathers that turn's term into `part`.
void print_turn(Printer *printer, const Gathering *g, Operand turn, Operand part);

// The fold's value, from the total.
Operand print_result(Printer *printer, const Gathering *g);

// ---- Between the printer's own files

Operand print_read(Printer *printer, const Expr *read);
Operand print_fold(Printer *printer, const Expr *fold);

#endif
