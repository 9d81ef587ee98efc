// Random formulas that have a path, on random shapes, tiles and budgets, each compared with the reference.
// GPUMAT_TEST_FORMULAS says how many, and GPUMAT_TEST_SEED where to start. The slow doubles run only
// when a number is given.
#include "suite.h"
#include "trial.h"

#include <stdio.h>
#include <stdlib.h>

typedef enum { READS_NEAR, READS_FAR, READS_SKEWED, READS_ROW_BEFORE, READS_ANYWHERE, READS_KINDS } Reads;

typedef struct {
  int outer, direction[2];
  int tables, ready; // the first `ready` have their own cell
  Reads reads;
} Grammar;

static const char TABLES[] = "DEF";

static void add_read_at(Trial *trial, int table, const char *row, const char *column) {
  const Grammar *g = trial->grammar;
  ADD(trial, "%c[%s,%s]", TABLES[table], g->outer ? column : row, g->outer ? row : column);
}

static Words shifted(const Grammar *g, int loop, int back) {
  Words index = {""};
  say(&index, "%c%+d", "ij"[g->outer ^ loop], -g->direction[g->outer ^ loop] * back);
  return index;
}

static void add_shifted_read(Trial *trial, int table, int rows_back, int columns_back) {
  add_read_at(trial, table, shifted(trial->grammar, 0, rows_back).text,
              shifted(trial->grammar, 1, columns_back).text);
}

static void add_gain(Trial *trial) {
  ADD(trial, "%s",
      DRAW_WORD(trial, "x[i]", "y[j]", "abs(x[i] - y[j])", "(x[i] == y[j])", "1", "x[i] * y[j]"));
}

static void add_fold(Trial *trial) {
  const Grammar *g = trial->grammar;
  bool is_along = g->reads == READS_ANYWHERE && one_in(trial, 2);
  Words index = {""};
  say(&index, "%c - (%d) * k", "ij"[g->outer ^ !is_along], g -> direction[g->outer ^ !is_along]);
  ADD(trial, "%s(", DRAW_WORD(trial, "min", "max"));
  add_read_at(trial, draw(trial, g->tables), is_along ? index.text : shifted(g, 0, 1 + draw(trial, 2)).text,
              is_along ? shifted(g, 1, 0).text : index.text);
  ADD(trial, " + k %% 2 for k in range(%d, %d) if k != 3)", is_along ? 1 : -2, DRAW_NUMBER(trial, 3, 6, 40));
}

static void add_read(Trial *trial) {
  const Grammar *g = trial->grammar;
  int table = draw(trial, g->tables), reach = g->reads == READS_NEAR ? 2 : 4;
  int rows = g->reads == READS_ROW_BEFORE ? 1 : draw(trial, reach), columns = draw(trial, reach);
  if (g->reads >= READS_ROW_BEFORE && one_in(trial, 3))
    add_fold(trial);
  else if (g->ready > 0 && one_in(trial, 4))
    add_shifted_read(trial, draw(trial, g->ready), 0, 0);
  else
    add_shifted_read(trial, table, rows,
                     rows == 0                  ? columns + !columns
                     : g->reads >= READS_SKEWED ? columns - 2
                                                : columns);
}

static void add_choice(Trial *trial, int depth) {
  int kind = depth == 0 ? 0 : draw(trial, 6);
  ADD(trial, "(");
  if (kind == 0) {
    add_read(trial);
  } else if (kind == 1) {
    add_choice(trial, depth - 1);
    ADD(trial, " %s ", DRAW_WORD(trial, "+", "-"));
    add_gain(trial);
  } else if (kind == 2) {
    (one_in(trial, 2) ? add_read : add_gain)(trial);
    ADD(trial, " > 1 ? ");
    add_choice(trial, depth - 1);
    ADD(trial, " : ");
    add_choice(trial, depth - 1);
  } else {
    ADD(trial, "%s(%s", DRAW_WORD(trial, "min", "max"), one_in(trial, 12) ? "0, " : "");
    add_choice(trial, depth - 1);
    ADD(trial, ", ");
    add_choice(trial, depth - 1);
    ADD(trial, ")");
  }
  ADD(trial, ")");
}

// The first statement reads back along both axes, which settles the directions.
static void add_cells(Trial *trial, Grammar *g) {
  for (int statement = 0, count = g->tables + one_in(trial, 4); statement < count; statement++) {
    g->ready = statement;
    ADD(trial, "%c[i,j] = ", TABLES[statement < g->tables ? statement : draw(trial, g->tables)]);
    if (statement == 0) {
      ADD(trial, "abs(x[i] - y[j]) + %s(", DRAW_WORD(trial, "min", "max", "max"));
      add_shifted_read(trial, draw(trial, g->tables), 1, 1);
      ADD(trial, ", ");
    }
    add_choice(trial, 1 + draw(trial, 2));
    ADD(trial, statement == 0 ? ")\n" : "\n");
  }
}

static void add_fixed_statement(Trial *trial, const Grammar *g) {
  int table = draw(trial, g->tables), loop = draw(trial, 2);
  const char *fixed = DRAW_WORD(trial, "0", "end", "-1", "end+1", "1");
  char own[] = {"ij"[g->outer ^ loop], '\0'};
  Words before = shifted(g, loop, 1);
  add_read_at(trial, table, loop ? fixed : own, loop ? own : fixed);
  ADD(trial, " = ");
  if (!one_in(trial, 3))
    add_read_at(trial, table, loop ? fixed : before.text, loop ? before.text : fixed);
  else
    ADD(trial, "1");
  ADD(trial, " + %c[%s]\n", "xy"[g->outer ^ loop], own);
}

static void add_return(Trial *trial, const Grammar *g) {
  char table = TABLES[draw(trial, g->tables)];
  const char *row = g->direction[0] > 0 ? "end" : "0", *column = g->direction[1] > 0 ? "end" : "0";
  int kind = draw(trial, 8);
  if (kind == 0)
    ADD(trial, "return max(max(%c[i,j], D[i,j]) for i, j)", table);
  else if (kind == 1)
    ADD(trial, "return max(%c[%s,j] - y[j] for j)", table, row);
  else if (kind == 2)
    ADD(trial, "return max(max(%c[%s,j] for j), max(D[i,%s] for i))", table, row, column);
  else if (kind == 3)
    ADD(trial, "return -min(%c[%s,%s], D[%s,%s])", table, row, column, row, column);
  else if (kind == 4)
    ADD(trial, "return 1 + max(%c[i,j] for j, i)", table);
  else
    ADD(trial, "return %c[%s,%s]", table, row, column);
}

static void draw_lengths(Trial *trial) {
  int64_t room = (trial->on->is_gpu ? 60000 : 12000) / (trial->batch[0] * trial->batch[1]);
  for (int turn = 0, first = draw(trial, 2); turn < 2; turn++) {
    int64_t length = DRAW_NUMBER(trial, 1, 2, 7, 30, 31, 62, 63, 64, 97, 100, 127, 140);
    trial->lengths[turn != first] = length <= room ? length : room;
    room /= trial->lengths[turn != first];
  }
}

static void draw_force(Trial *trial) {
  say(&trial->force, "%s,path_bytes=%d", DRAW_WORD(trial, "", "", "", "thread", "block", "grid"),
      DRAW_NUMBER(trial, 1, 1, 20000, 200000, 100000000));
  say(&trial->force, ",path_rows=%d", DRAW_NUMBER(trial, 2, 3, 8, 13, 40));
  say(&trial->force, ",path_columns=%d", DRAW_NUMBER(trial, 2, 5, 16, 32, 33));
  say(&trial->force, ",path_steps=%d", DRAW_NUMBER(trial, 3, 1000, 1000));
}

static void try_formula(Trial *trial, Tally *tally) {
  int order = draw(trial, 8);
  Grammar g = {order / 4, {order & 1 ? -1 : 1, order & 2 ? -1 : 1}, DRAW_NUMBER(trial, 1, 1, 2, 3)};
  g.reads = one_in(trial, 3) ? READS_NEAR : (Reads)draw(trial, READS_KINDS);
  trial->method = "wavefront";
  trial->grammar = &g;
  trial->draw_lengths = draw_lengths;
  trial->dtype = DRAW_NUMBER(trial, GM_FLOAT32, GM_FLOAT64, GM_INT64, GM_INT32, GM_INT16);
  trial->batch_rank = DRAW_NUMBER(trial, 0, 0, 1, 2);
  say(&trial->params, ", path: true, dtype: '%s'", gm_dtype_name(trial->dtype));
  if (one_in(trial, 3)) {
    say(&trial->params, ", window: %d", DRAW_NUMBER(trial, 0, 3, 40, 70));
    trial->risk = RISK_OF_METHOD; // it can leave a fold in return empty
  }
  if (trial->batch_rank > 0 && one_in(trial, 4))
    say(&trial->params, ", top: 2");
  trial->is_ragged[0] = trial->batch_rank > 0 && one_in(trial, 2);
  trial->is_ragged[1] = trial->batch_rank > 1 && one_in(trial, 2);
  offer_input(trial, 'x', gm_dtype_is_float(trial->dtype) && one_in(trial, 3) ? trial->dtype : GM_INT8, "0",
              0);
  offer_input(trial, 'y', GM_BOOL, "1", trial->batch_rank == 2 ? 1 : NO_BATCH);
  for (int table = 0; table < g.tables; table++)
    ADD(trial, "edge %c = %s\n", TABLES[table], DRAW_WORD(trial, "0", "1", "50", "-30"));
  add_cells(trial, &g);
  for (int count = DRAW_NUMBER(trial, 0, 1, 2); count > 0; count--)
    add_fixed_statement(trial, &g);
  add_return(trial, &g);
  draw_force(trial);
  run_trial(trial, tally);
}

void random_paths(void **state) {
  const TestExecutor *on = *state;
  const char *formulas = getenv("GPUMAT_TEST_FORMULAS"), *seed = getenv("GPUMAT_TEST_SEED");
  if (is_reference(on) || (!formulas && on->is_cuda && !on->is_gpu))
    skip();
  uint64_t count = formulas ? strtoull(formulas, NULL, 10) : on->is_gpu ? 20 : 2;
  uint64_t first = seed ? strtoull(seed, NULL, 10) : 1000 * strlen(on->name);
  Tally tally = {0};
  for (uint64_t next = first; next < first + count; next++)
    try_formula(&(Trial){next, next, on}, &tally);
  printf("%d results agree, %d errors agree, %d differ\n", tally.compared, tally.failed_alike,
         tally.differed);
  assert_int_equal(tally.differed, 0);
  assert_true(tally.compared > tally.failed_alike);
}
