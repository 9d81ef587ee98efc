// What the passes from syntax to program share. Each pass returns false or NULL with the error set.
#ifndef GPUMAT_GPU_FORMULA_CHECKER_H
#define GPUMAT_GPU_FORMULA_CHECKER_H

#include "gpu/formula/analyse.h"
#include "gpu/formula/build.h"
#include "gpu/formula/parse.h"

enum { MAX_NAMES = 512, MAX_LINKS = 2048 };

typedef enum { NAME_ARRAY, NAME_NUMBER, NAME_LET } NameKind;

typedef struct {
  const char *name;
  NameKind kind;
  int index; // of the array or number
  const Clause *let;
  const Input *input;
  const Syntax *edge_numbers[MAX_AXES];
  bool has_edge, is_used;
} Name;

// One axis or variable, in a forest of those known to have the same extent. Until settle_extents, every
// `dimension` in the program is the index of a link.
typedef struct {
  int parent;
  Dimension extent;  // size NONE while unknown
  const char *owner; // the array that gave the extent, or NULL for `shape`
  int axis;
  int settled; // its dimension in the program, or NONE
} Link;

typedef struct {
  Program *program;
  GmError *error;
  int name_count;
  int link_count;
  int record_link;
  int statement_count;
  int random_places;
  int visits; // bounds the work of writing out lets
  bool needs_reals;
  Span first_real;
  Name names[MAX_NAMES]; // these two come last, and are not cleared
  Link links[MAX_LINKS];
} Checker;

#define REFUSE(checker, span, ...) fail_at((checker)->error, GM_BAD_FORMULA, span, __VA_ARGS__)

// ---- program.c

Checker *checker_open(const FormulaRequest *request, GmError *error);
Program *checker_close(Checker *checker, bool ok); // the program if ok; otherwise frees it too

// ---- declare.c: gives every input, let and target its name

bool declare_names(Checker *checker, const Clause *clauses);
Name *find_name(Checker *checker, const char *name);

// ---- resolve.c: writes out lets and looks up names

typedef enum { PLACE_STATEMENT, PLACE_INIT, PLACE_RETURN, PLACE_UNTIL } Place;

// Resolves an expression that may use the statement's indices. In a `return`, a free letter becomes index 0.
// `axis_link` is the axis whose brackets it stands in, or NONE.
Expr *resolve_expression(Checker *checker, const Syntax *syntax, Statement *statement, Place place,
                         int axis_link);
Expr *resolve_edge(Checker *checker, const Syntax *syntax, int depth);

// ---- misuse.c

Expr *refuse_unknown(Checker *checker, const Syntax *syntax, const char *advice); // gives NULL
bool check_index_count(Checker *checker, const Syntax *syntax, const Array *array);
bool check_variable_name(Checker *checker, const Syntax *name);

// ---- statements.c

bool resolve_statements(Checker *checker, const Clause *clauses);

// ---- extents.c

int new_link(Checker *checker, Dimension extent, const char *owner, int axis);
int new_open_link(Checker *checker);
bool settle_extents(Checker *checker);

// ---- types.c

bool settle_types(Checker *checker);

// ---- order.c: wavefronts only

bool settle_order(Checker *checker);

// ---- window.c

bool settle_window(Program *program);

#endif
