// Moving a fold out of a statement, into an array of its own that the statement then reads.
#ifndef GPUMAT_GPU_FORMULA_LIFT_H
#define GPUMAT_GPU_FORMULA_LIFT_H

#include "gpu/formula/program.h"

// A fold that may be worked out early or in vain: it cannot fault, draws no random number, and runs over
// whole axes, as does any fold around it whose variable it uses.
typedef struct {
  const Statement *statement;
  const Expr *fold;
  double evaluations; // roughly, in one run of the statement
  bool is_nested;
  bool is_rare;      // a condition may spare most cells from it
  bool shares_group; // the statement is one of several that assign together
} FreeFold;

typedef enum { LIFT_NOT, LIFT_BEFORE_STATEMENT, LIFT_INTO_SETUP } Lift;
typedef Lift LiftRule(const FreeFold *site, void *context);

// Asks the rule about each free fold in the list, the outer ones first.
bool lift_folds(Program *program, Statement **list, LiftRule *rule, void *context);

// The statement's fold, if it has just one outside other folds, and that is free and not rare; or NULL.
const Expr *only_free_fold(const Program *program, const Statement *statement);

int count_outer_folds(const Expr *expr);

#endif
