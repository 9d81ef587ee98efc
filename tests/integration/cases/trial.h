// A random formula with its parameters and plan, to be run on random data and compared with the reference.
#ifndef GPUMAT_TESTS_INTEGRATION_CASES_TRIAL_H
#define GPUMAT_TESTS_INTEGRATION_CASES_TRIAL_H

#include "expect.h"

enum { TRIAL_AXES = 5, TRIAL_INPUTS = 10, NO_BATCH = -1 };

typedef struct {
  char text[8192];
} Words;

typedef struct {
  char name;
  GmDtype dtype;
  char axes[TRIAL_AXES]; // a digit for each: its place in Trial.lengths
  int batch_axis;
  bool is_whole; // small whole numbers, whatever the type
} TrialInput;

// Which fault comes first depends on the plan, so a formula risks one kind at most.
typedef enum { RISK_NONE, RISK_BOUNDS, RISK_DIVISION, RISK_OF_METHOD } Risk;

typedef struct Trial {
  uint64_t seed, random;
  const TestExecutor *on;
  const char *method;
  Words formula, params, force; // params: entries in the tests' notation, each after a comma
  GmDtype dtype;
  Risk risk;
  bool is_smooth; // it rounds differently on each executor, so it has no jumps that could magnify that
  TrialInput inputs[TRIAL_INPUTS];
  int input_count;
  int batch_rank;
  bool is_ragged[TRIAL_AXES]; // for an axis that comes first in each input that has it
  bool has_empty_items;
  int64_t lengths[TRIAL_AXES], batch[2];
  void (*add_leaf)(struct Trial *trial);
  void (*draw_lengths)(struct Trial *trial);
  void *grammar;
} Trial;

int draw(Trial *trial, int count); // in [0, count)
static inline bool one_in(Trial *trial, int count) { return draw(trial, count) == 0; }
#define DRAW_NUMBER(trial, ...) ((int[]){__VA_ARGS__}[draw(trial, COUNT_OF(((int[]){__VA_ARGS__})))])
#define DRAW_WORD(trial, ...)                                                                                \
  ((const char *[]){__VA_ARGS__}[draw(trial, COUNT_OF(((const char *[]){__VA_ARGS__})))])

void say(Words *words, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define ADD(trial, ...) say(&(trial)->formula, __VA_ARGS__)

// ---- Writing a formula (random_expression.c)

void draw_type_and_risk(Trial *trial);
GmDtype draw_input_type(Trial *trial);
void offer_input(Trial *trial, char name, GmDtype dtype, const char *axes, int batch_axis); // sent if read
void add_constant(Trial *trial);
void add_expression(Trial *trial, int depth);
void draw_team(Trial *trial);

// ---- Running it (trial.c)

typedef struct {
  int compared, failed_alike, differed;
  int replanned; // the plan that was forced could not run it
} Tally;

void run_trial(Trial *trial, Tally *tally);

void try_random_iteration(Trial *trial, Tally *tally);
void try_random_stencil(Trial *trial, Tally *tally);
void try_random_wavefront(Trial *trial, Tally *tally);

#endif
