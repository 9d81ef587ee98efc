// Random iterations. u and v are assigned inputs, w has an init, c is a fixed input of the same shape, and s
// and z are scalars. Folds run over M (the last axis by k) and Q (k).
#include "trial.h"

enum { FOLD_AXIS = 4 };
static const char INDICES[] = "ijmn";

typedef struct {
  int rank;
  int picked; // the axis that the statement at hand picks, or -1
  bool is_scalar, has_edge[4];
} Grammar;

static const char ARRAYS[] = "uvwc";

static void add_place(Trial *trial, int reach) {
  const Grammar *g = trial->grammar;
  for (int axis = 0; axis < g->rank; axis++) {
    ADD(trial, axis ? "," : "[");
    if (axis == g->picked || g->is_scalar)
      ADD(trial, "%s", DRAW_WORD(trial, "0", "end"));
    else if (reach && one_in(trial, g->rank))
      ADD(trial, "%c%+d", INDICES[axis], DRAW_NUMBER(trial, -1, 1, -1, 1, reach, -reach));
    else
      ADD(trial, "%c", INDICES[axis]);
  }
  ADD(trial, "]");
}

// The cell at hand with k in place of one index, or with a fold variable on every axis.
static void add_folded_read(Trial *trial, int folded) {
  const Grammar *g = trial->grammar;
  ADD(trial, "%c", ARRAYS[draw(trial, 4)]);
  for (int axis = 0; axis < g->rank; axis++)
    ADD(trial, "%c%c", axis ? ',' : '[',
        axis == folded                      ? 'k'
        : g->is_scalar && axis == 0         ? 'l'
        : g->is_scalar || axis == g->picked ? '0'
                                            : INDICES[axis]);
  ADD(trial, "]");
}

static void add_fold(Trial *trial) {
  const Grammar *g = trial->grammar;
  bool is_float = gm_dtype_is_float(trial->dtype), has_row = !g->is_scalar && g->picked != g->rank - 1;
  if (has_row && !trial->is_ragged[g->rank - 1] && one_in(trial, 2)) { // whole numbers add up exactly
    ADD(trial, "%s(M[%c,k] * Q[k] for k%s)", trial->is_smooth ? "logsumexp" : "sum", INDICES[g->rank - 1],
        DRAW_WORD(trial, "", "", " if Q[k] != 1", " in range(i % 3, size(Q))"));
    return;
  }
  int folded = g->is_scalar ? g->rank - 1 : draw(trial, g->rank);
  bool has_two_loops = g->is_scalar && folded > 0, may_be_empty = is_float || trial->risk == RISK_OF_METHOD;
  const char *kind = trial->is_smooth ? DRAW_WORD(trial, "logsumexp", "max", "0.001 * sum")
                     : !has_two_loops && one_in(trial, 3) ? DRAW_WORD(trial, "argmin", "argmax")
                     : is_float                           ? DRAW_WORD(trial, "min", "max")
                                                          : DRAW_WORD(trial, "min", "max", "sum", "prod");
  ADD(trial, "(%s(", kind);
  add_folded_read(trial, folded);
  ADD(trial, " for %s%s))", has_two_loops ? "l, k" : "k",
      may_be_empty && !trial->is_smooth && one_in(trial, 2) ? " if k % 4 == 3"
      : one_in(trial, 4)                                    ? " if k != 1"
                                                            : "");
}

static void add_leaf(Trial *trial) {
  const Grammar *g = trial->grammar;
  int kind = draw(trial, 16), array = draw(trial, 4);
  bool has_indices = !g->is_scalar && g->picked < 0;
  if (kind == 0) {
    add_constant(trial);
  } else if (kind == 1) {
    ADD(trial, "%s", DRAW_WORD(trial, "s", "z", "t", "gain", "(i % 3)"));
  } else if (kind == 2 || (g->is_scalar && kind < 8)) {
    add_fold(trial);
  } else if (kind == 3 && has_indices && (g->has_edge[array] || trial->risk == RISK_BOUNDS)) {
    ADD(trial, "%c[%s", ARRAYS[array], DRAW_WORD(trial, "2*i", "3 - i", "i + t", "i * i % 50"));
    for (int axis = 1; axis < g->rank; axis++)
      ADD(trial, ",%c", INDICES[axis]);
    ADD(trial, "]");
  } else {
    ADD(trial, "%c", ARRAYS[array]);
    add_place(trial, 1 + draw(trial, 3));
  }
}

// Where the statement has no index i, what was written about i is said of the step instead.
static void replace_index(char *text) {
  for (; *text; text++)
    if (*text == 'i' && strchr("( [", text[-1]) && strchr(" ,]", text[1]))
      *text = 't';
}

static void add_value(Trial *trial) {
  const Grammar *g = trial->grammar;
  size_t from = strlen(trial->formula.text);
  ADD(trial, trial->is_smooth ? "tanh(" : "(");
  add_expression(trial, 1 + draw(trial, 2));
  ADD(trial, ")");
  if (g->is_scalar || g->picked == 0)
    replace_index(trial->formula.text + from + 1);
}

static void add_statement(Trial *trial) {
  Grammar *g = trial->grammar;
  int kind = draw(trial, 10), target = draw(trial, 3);
  g->is_scalar = kind < 2;
  g->picked = kind == 2 ? draw(trial, g->rank) : -1;
  bool is_pair = kind == 1 || kind == 3 || kind == 4;
  for (int side = 0; side <= is_pair; side++) {
    ADD(trial, "%s%c", side ? ", " : "",
        g->is_scalar ? "sz"[(target + side) % 2] : ARRAYS[(target + side) % 3]);
    if (!g->is_scalar)
      add_place(trial, 0);
  }
  for (int side = 0; side <= is_pair; side++) {
    ADD(trial, side ? ", " : " = ");
    add_value(trial);
  }
  ADD(trial, "\n");
}

static void add_edges(Trial *trial, Grammar *g) {
  for (int array = 0; array < 4; array++) {
    if (!(g->has_edge[array] = !one_in(trial, 3)))
      continue;
    int rules = g->rank > 1 && one_in(trial, 2) ? g->rank : 1;
    ADD(trial, "edge %c = %s", ARRAYS[array], rules > 1 ? "(" : "");
    for (int axis = 0; axis < rules; axis++)
      ADD(trial, "%s%s", axis ? ", " : "", DRAW_WORD(trial, "wrap", "clamp", "mirror", "0", "3", "gain"));
    ADD(trial, rules > 1 ? ")\n" : "\n");
  }
}

// Every array is read and assigned, whatever the statements after these turn out to be.
static void add_opening(Trial *trial, const char *cell) {
  ADD(trial, "init w[%s] = c[%s] + v[%s] - u[%s]\ninit s = 1\ninit z = gain\n", cell, cell, cell, cell);
  ADD(trial, "u[%s] = ", cell);
  add_value(trial);
  ADD(trial, "\n");
}

// A change that shrinks with each step, so that a tolerance is met at some step that depends on the data.
static void add_stop_rule(Trial *trial, const char *cell) {
  int kind = trial->risk != RISK_NONE ? 3 : draw(trial, 4);
  bool is_float = gm_dtype_is_float(trial->dtype);
  if (trial->is_smooth) {
    say(&trial->params, ", tol: 0, norm: '%s'", DRAW_WORD(trial, "max", "l1", "l2"));
    say(&trial->params, ", relative: true, watch: ['f']");
    ADD(trial, "f[%s] = u[%s] + 3 + t\n", cell, cell);
  } else if (kind == 0) {
    ADD(trial, "f[%s] = min(abs(u[%s]), 90) %s (t * t + 1)\n", cell, cell, is_float ? "/" : "//");
    say(&trial->params, ", watch: ['f'], tol: %s", DRAW_WORD(trial, "0.3", "1.5", "4"));
  } else if (kind == 1) {
    ADD(trial, "f[%s] = max(f[%s], u[%s])\n", cell, cell, cell);
    say(&trial->params, ", tol: %s, relative: %s", DRAW_WORD(trial, "0", "0.5", "3"),
        DRAW_WORD(trial, "true", "false"));
  } else if (kind == 2) {
    say(&trial->params, ", until: 'total > 2'");
    ADD(trial, "total = total + (r > 0)\n");
  }
}

static void draw_lengths(Trial *trial) {
  const Grammar *g = trial->grammar;
  int64_t room = (trial->on->is_gpu ? 12000 : 2500) / (trial->batch[0] * trial->batch[1]);
  for (int axis = g->rank - 1; axis >= 0; axis--) {
    int64_t length = DRAW_NUMBER(trial, 1, 2, 3, 5, 7, 16, 31, 32, 33, 64, 65, 129, 257);
    trial->lengths[axis] = length <= room ? length : room;
    room /= trial->lengths[axis];
  }
  trial->lengths[FOLD_AXIS] = DRAW_NUMBER(trial, 1, 5, 32, 33, 70);
}

static void offer_inputs(Trial *trial, int rank) {
  char axes[] = "0123";
  axes[rank] = '\0';
  trial->is_ragged[0] = trial->batch_rank > 0 && one_in(trial, 3);
  offer_input(trial, 'u', draw_input_type(trial), axes, 0);
  offer_input(trial, 'v', draw_input_type(trial), axes, trial->is_ragged[0] ? 0 : draw(trial, 3) - 1);
  offer_input(trial, 'c', draw_input_type(trial), axes, trial->is_ragged[0] ? 0 : draw(trial, 3) - 1);
  offer_input(trial, 'M', draw_input_type(trial), (char[]){axes[rank - 1], '0' + FOLD_AXIS, '\0'}, NO_BATCH);
  offer_input(trial, 'Q', draw_input_type(trial), (char[]){'0' + FOLD_AXIS, '\0'}, 1);
  trial->inputs[3].is_whole = trial->inputs[4].is_whole = true;
}

void try_random_iteration(Trial *trial, Tally *tally) {
  Grammar g = {DRAW_NUMBER(trial, 1, 1, 2, 2, 2, 2, 3, 4), .picked = -1};
  const char *cell = (const char *[]){"i", "i,j", "i,j,m", "i,j,m,n"}[g.rank - 1];
  trial->method = "iterate";
  trial->grammar = &g;
  trial->add_leaf = add_leaf;
  trial->draw_lengths = draw_lengths;
  draw_type_and_risk(trial);
  offer_inputs(trial, g.rank);
  add_edges(trial, &g);
  add_opening(trial, cell);
  for (int count = draw(trial, 4); count > 0; count--)
    add_statement(trial);
  ADD(trial, "r = u[%.*s]\nlog_[t] = r\n", 2 * g.rank - 1, "0,0,0,0");
  add_stop_rule(trial, cell);
  ADD(trial, "return %s", DRAW_WORD(trial, "log_", "log_", "log_[end] + s", "max(log_[k] for k)"));
  say(&trial->params, ", outputs: ['u', 'w', 's', 'z'%s], steps: %d",
      strstr(trial->formula.text, "\nv[") ? ", 'v'" : "", 1 + draw(trial, 7));
  say(&trial->params, ", start: %d", DRAW_NUMBER(trial, 0, 0, 0, 3));
  say(&trial->params, ", every: %d", DRAW_NUMBER(trial, 1, 1, 2, 3));
  draw_team(trial);
  run_trial(trial, tally);
}
