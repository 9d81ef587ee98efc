// Random wavefronts over the tables D, E and F. x runs along i and y along j; C has a value for each cell,
// and S is a matrix that whole numbers look up.
#include "trial.h"

typedef struct {
  int outer, direction[2]; // an order that suits every read
  int tables;
  int ready;            // tables whose own cell the statement at hand may read
  const char *index[2]; // of the statement at hand; NULL where it is fixed
  bool is_near;         // it reads only above and to the left, which register tiles need
  bool looks_ahead;     // but also one cell to the right in earlier rows
  int reach;            // how far, if so
  bool is_by_rows;      // it reads only earlier rows, which trapezoids need
} Grammar;

static const char TABLES[] = "DEF";

static void add_table_read(Trial *trial, int table, int outer_back, int inner_back) {
  const Grammar *g = trial->grammar;
  ADD(trial, "%c", TABLES[table]);
  for (int axis = 0; axis < 2; axis++) {
    int offset = -g->direction[axis] * (axis == g->outer ? outer_back : inner_back);
    ADD(trial, offset ? "%c%c%+d" : "%c%c", "[,"[axis], "ij"[axis], offset);
  }
  ADD(trial, "]");
}

static void add_earlier_cell(Trial *trial) {
  const Grammar *g = trial->grammar;
  int table = draw(trial, g->tables),
      outer = g->is_by_rows ? 1 + draw(trial, 3) : draw(trial, g->is_near ? g->reach + 1 : 4);
  int inner = g->is_near ? draw(trial, g->reach + 1) - (g->looks_ahead && outer)
              : outer    ? draw(trial, 6) - 2
                         : draw(trial, 4);
  add_table_read(trial, table, outer, outer == 0 && inner == 0 && table >= g->ready ? 1 : inner);
}

// Over the whole of the previous row or column, or over the earlier cells of this one.
static void add_table_fold(Trial *trial) {
  const Grammar *g = trial->grammar;
  char outer = "ij"[g->outer], inner = "ij"[!g->outer];
  Words line = {""};
  bool is_previous = one_in(trial, 2);
  say(&line, is_previous ? "%c%+d" : "%c", outer, -g->direction[g->outer]);
  const char *kind = trial->is_smooth                  ? "logsumexp"
                     : gm_dtype_is_float(trial->dtype) ? DRAW_WORD(trial, "min", "max")
                                                       : "sum";
  ADD(trial, "%s(%c[%s,%s] for k", kind, TABLES[draw(trial, g->tables)], g->outer ? "k" : line.text,
      g->outer ? line.text : "k");
  if (is_previous)
    ADD(trial, ")");
  else if (g->direction[!g->outer] > 0)
    ADD(trial, " in range(%c - 3, %c))", inner, inner);
  else
    ADD(trial, " in range(%c + 1, %c + 4))", inner, inner);
}

// Unguarded, it faults unless fixed lines happen to spare it.
static void add_shifted_input(Trial *trial, char input, const char *index) {
  int back = 1 + draw(trial, 2);
  if (trial->risk == RISK_BOUNDS)
    ADD(trial, "%c[%s %c %d]", input, index, "+-"[draw(trial, 2)], back);
  else
    ADD(trial, "(%s >= %d ? %c[%s - %d] : 1)", index, back, input, index, back);
}

static void add_input(Trial *trial) {
  const Grammar *g = trial->grammar;
  int axis = draw(trial, 2), kind = draw(trial, 8);
  bool is_general = g->index[0] && g->index[1], is_ragged = trial->is_ragged[0] || trial->is_ragged[1];
  if (!g->index[axis] || kind == 0)
    add_constant(trial);
  else if (kind == 1)
    ADD(trial, "%s", one_in(trial, 2) || trial->is_smooth ? "gain" : g->index[axis]);
  else if (kind == 2 && is_general && !is_ragged)
    ADD(trial, "C[i,j]");
  else if (kind == 3 && is_general)
    ADD(trial, "S[A[i] %% size(S, 0), j %% size(S, 1)]");
  else if (kind == 4 && trial->risk == RISK_BOUNDS)
    ADD(trial, "%c[%s %% 40 + (%s > 30)]", "xy"[axis], g -> index[axis], g -> index[axis]);
  else if (kind == 5 && is_general)
    add_shifted_input(trial, "xy"[axis], g -> index[axis]);
  else
    ADD(trial, "%c[%s]", "xy"[axis], g -> index[axis]);
}

static void add_leaf(Trial *trial) {
  const Grammar *g = trial->grammar;
  if (!g->index[0] || !g->index[1] || one_in(trial, 3))
    add_input(trial);
  else if (trial->risk == RISK_OF_METHOD && one_in(trial, 5))
    ADD(trial, "D[%s]", DRAW_WORD(trial, "i // 2 - 1, j", "i, j // 2 - 1", "j - 1, i - 1"));
  else if (!g->is_near && !g->is_by_rows && one_in(trial, 8))
    add_table_fold(trial);
  else
    add_earlier_cell(trial);
}

// The first cell reads back along both axes, which settles the directions.
static void add_cells(Trial *trial, Grammar *g) {
  g->index[0] = "i";
  g->index[1] = "j";
  for (g->ready = 0; g->ready < g->tables; g->ready++) {
    bool is_paired = g->ready + 1 < g->tables && one_in(trial, 4);
    ADD(trial, is_paired ? "%c[i,j], %c[i,j] = " : "%c[i,j] = ", TABLES[g->ready], TABLES[g->ready + 1]);
    if (g->ready == 0) {
      ADD(trial, "%s + %s(", DRAW_WORD(trial, "(x[i] - y[j])^2", "abs(x[i] - y[j])", "x[i] * y[j]"),
          trial->is_smooth ? "0.2 * min" : DRAW_WORD(trial, "min", "max"));
      add_table_read(trial, draw(trial, g->tables), 1, g->is_near ? draw(trial, 2) : -1);
      ADD(trial, ", ");
      add_table_read(trial, draw(trial, g->tables), g->is_by_rows, 1);
      ADD(trial, ", ");
    }
    for (int side = 0; side <= is_paired; side++) {
      ADD(trial, "%s%s", side ? ", " : "", trial->is_smooth ? "0.5 * tanh(" : "(");
      add_expression(trial, draw(trial, 3));
      ADD(trial, g->ready == 0 && side == 0 ? "))" : ")");
    }
    ADD(trial, "\n");
    g->ready += is_paired;
  }
}

static void add_fixed_statement(Trial *trial, Grammar *g) {
  int free_axis = draw(trial, 3), table = draw(trial, g->tables);
  const char *at[2];
  for (int axis = 0; axis < 2; axis++) {
    g->index[axis] = axis != free_axis ? NULL : axis ? "j" : "i";
    at[axis] = g->index[axis] ? g->index[axis] : DRAW_WORD(trial, "0", "end", "-1", "end+1", "-1", "1");
  }
  ADD(trial, "%c[%s,%s] = ", TABLES[table], at[0], at[1]);
  if (free_axis < 2 && one_in(trial, 3))
    ADD(trial, "%s%c[%s%s,%s%s] + ", trial->is_smooth ? "0.5 * " : "", TABLES[table], at[0],
        free_axis == 0 ? g->direction[0] > 0 ? "-1" : "+1" : "", at[1],
        free_axis == 1 ? g->direction[1] > 0 ? "-1" : "+1" : "");
  Risk risk = trial->risk; // a risky division mentions i
  trial->risk = free_axis == 0 || risk != RISK_DIVISION ? risk : RISK_NONE;
  add_expression(trial, draw(trial, 2));
  trial->risk = risk;
  ADD(trial, "\n");
}

static void add_return(Trial *trial, const Grammar *g) {
  char table = TABLES[draw(trial, g->tables)];
  const char *row = g->direction[0] > 0 ? "end" : "0", *column = g->direction[1] > 0 ? "end" : "0";
  int kind = draw(trial, 9);
  if (kind < 3)
    ADD(trial, "return %c", table);
  else if (kind == 3)
    ADD(trial, "return %c[%s]", table, DRAW_WORD(trial, "end,j", "i,end", "0,j", "i,0"));
  else if (kind == 4 && !trial->is_smooth)
    ADD(trial, "return %s(%c[i,j] for i, j)", DRAW_WORD(trial, "min", "max"), table);
  else if (kind == 5 && !trial->is_smooth)
    ADD(trial, "return max(%c[%s,j] for j)", table, row);
  else if (g->tables > 1 || kind == 6)
    ADD(trial, "return %c[%s,%s] + D[%s,%s]", table, row, column, row, column);
}

static void draw_lengths(Trial *trial) {
  int64_t room = (trial->on->is_gpu ? 300000 : 20000) / (trial->batch[0] * trial->batch[1]);
  int first = draw(trial, 2);
  for (int turn = 0; turn < 2; turn++) {
    int64_t length = DRAW_NUMBER(trial, 1, 2, 3, 4, 7, 8, 9, 31, 32, 33, 63, 64, 65, 97, 128, 129, 200, 257);
    trial->lengths[turn != first] = length <= room ? length : room;
    room /= trial->lengths[turn != first];
  }
  trial->lengths[2] = 5;
}

static void draw_tiles(Trial *trial) {
  Words *force = &trial->force;
  if (one_in(trial, 2)) {
    say(force, "lanes,lanes=%d", DRAW_NUMBER(trial, 1, 2, 4, 8, 16, 32));
    say(force, ",columns=%d", DRAW_NUMBER(trial, 1, 2, 3, 5));
    say(force, ",lookup=%d", draw(trial, 2));
    say(force, ",sorted=%d", draw(trial, 2));
  } else {
    say(force, "strips,rows=%d", 1 << draw(trial, 3));
    say(force, ",columns=%d", DRAW_NUMBER(trial, 1, 1, 2, 4));
  }
  say(force, ",turned=%d", draw(trial, 2));
  say(force, ",prove=%d", draw(trial, 2));
  say(force, ",slice=%d", DRAW_NUMBER(trial, 0, 0, 3, 17, 50));
}

void try_random_wavefront(Trial *trial, Tally *tally) {
  int order = draw(trial, 8);
  Grammar g = {order / 4, {order & 1 ? -1 : 1, order & 2 ? -1 : 1}, DRAW_NUMBER(trial, 1, 1, 2, 3)};
  g.is_near = !one_in(trial, 3);
  g.reach = DRAW_NUMBER(trial, 1, 1, 2, 3);
  g.looks_ahead = one_in(trial, 4);
  g.is_by_rows = !g.is_near && one_in(trial, 2);
  trial->method = "wavefront";
  trial->grammar = &g;
  trial->add_leaf = add_leaf;
  trial->draw_lengths = draw_lengths;
  draw_type_and_risk(trial);
  int y_axis = trial->batch_rank == 2 ? 1 : draw(trial, 2) - 1;
  trial->is_ragged[0] = trial->batch_rank > 0 && one_in(trial, 3);
  trial->is_ragged[1] = trial->batch_rank > 0 && y_axis != NO_BATCH && one_in(trial, 3);
  offer_input(trial, 'x', draw_input_type(trial), "0", 0);
  offer_input(trial, 'y', draw_input_type(trial), "1", y_axis);
  offer_input(trial, 'A', GM_UINT8, "0", 0);
  offer_input(trial, 'C', draw_input_type(trial), "01", draw(trial, 2) - 1);
  offer_input(trial, 'S', draw_input_type(trial), "22", NO_BATCH);
  for (int table = 0; table < g.tables; table++)
    if (trial->risk != RISK_BOUNDS || !one_in(trial, 4))
      ADD(trial, "edge %c = %s\n", TABLES[table],
          DRAW_WORD(trial, "0", "1", "50", "-3", g.tables == 1 ? "gain" : "2"));
  add_cells(trial, &g);
  for (int count = DRAW_NUMBER(trial, 0, 0, 1, 2, 4); count > 0; count--)
    add_fixed_statement(trial, &g);
  add_return(trial, &g);
  if (trial->risk == RISK_NONE && one_in(trial, 5)) {
    say(&trial->params, ", window: %d", DRAW_NUMBER(trial, 0, 1, 3, 10, 40));
    trial->risk = RISK_OF_METHOD; // it can leave a fold in return empty
  }
  // An empty item has no first or last cell to read, which is the only fault that it may bring.
  trial->has_empty_items = trial->risk <= RISK_BOUNDS && gm_dtype_is_float(trial->dtype) && trial->seed % 2;
  if (trial->has_empty_items)
    trial->risk = RISK_BOUNDS;
  if (g.is_near && trial->on->is_cuda && !one_in(trial, 5))
    draw_tiles(trial);
  else if (g.is_near && !trial->on->is_cuda && !one_in(trial, 4))
    say(&trial->force, "prove=1,abreast=%d,slice=%d", g.tables % 2, DRAW_NUMBER(trial, 0, 1, 17));
  else if (g.is_by_rows && trial->on->is_cuda && !one_in(trial, 4))
    say(&trial->force, "trapezoids,slice=%d", DRAW_NUMBER(trial, 0, 5, 37));
  else
    draw_team(trial);
  run_trial(trial, tally);
}
