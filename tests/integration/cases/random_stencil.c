// Random stencils in random tiles. u, v and w are assigned, c is a fixed input of the same shape, and p lies
// along the last axis. Only updates on a slab touch s.
#include "trial.h"

static const char INDICES[] = "ijm", ARRAYS[] = "uvwc";

typedef struct {
  int rank, reach;
  int side[3];       // of a tile
  bool is_picked[3]; // by the statement at hand
  bool from_end[3];
} Grammar;

static void add_place(Trial *trial, bool shifts) {
  const Grammar *g = trial->grammar;
  for (int axis = 0; axis < g->rank; axis++) {
    ADD(trial, axis ? "," : "[");
    if (g->is_picked[axis])
      ADD(trial, g->from_end[axis] ? "end-%d" : "%d", draw(trial, 2));
    else if (shifts && one_in(trial, g->rank))
      ADD(trial, "%c%+d", INDICES[axis], DRAW_NUMBER(trial, -1, 1, g->reach, -g->reach));
    else
      ADD(trial, "%c", INDICES[axis]);
  }
  ADD(trial, "]");
}

static void add_leaf(Trial *trial) {
  const Grammar *g = trial->grammar;
  int kind = draw(trial, 12), axis = draw(trial, g->rank), last = g->rank - 1;
  if (kind == 0) {
    add_constant(trial);
  } else if (kind == 1) {
    ADD(trial, "%s", DRAW_WORD(trial, "t", "gain", "(t * t % 7)"));
  } else if (kind == 2 && !g->is_picked[axis]) {
    ADD(trial, "(%c %% 3)", INDICES[axis]);
  } else if (kind == 3 && !g->is_picked[last]) {
    ADD(trial, "p[%c%s]", INDICES[last], DRAW_WORD(trial, "", "", "-1", "+2"));
  } else {
    ADD(trial, "%c", ARRAYS[DRAW_NUMBER(trial, 0, 0, 0, 1, 1, 2, 3)]);
    add_place(trial, true);
  }
}

static void pick_axes(Trial *trial, bool picks) {
  Grammar *g = trial->grammar;
  for (int axis = 0, sure = draw(trial, g->rank); axis < g->rank; axis++) {
    g->is_picked[axis] = picks && (axis == sure || one_in(trial, 2));
    g->from_end[axis] = one_in(trial, 2);
  }
}

static void add_statement(Trial *trial, int target) {
  int sides = one_in(trial, 4) ? 2 : 1;
  for (int side = 0; side < sides; side++) {
    ADD(trial, "%s%c", side ? ", " : "", ARRAYS[(target + side) % 3]);
    add_place(trial, false);
  }
  for (int side = 0; side < sides; side++) {
    ADD(trial, "%s%s(", side ? ", " : " = ", trial->is_smooth ? "tanh" : "");
    add_expression(trial, 1 + draw(trial, 2));
    ADD(trial, ")");
  }
  ADD(trial, "\n");
}

// Bounds are part of the kernel, so few depend on the lengths, which change from one draw to the next.
static void add_slab(Trial *trial) {
  static const char *const tests[] = {"%c < %d", "%c <= %d", "%c == %d", "%c >= %d", "%c != %d"},
                           *const mirrored[] = {"%d > %c", "%d >= %c", "%d == %c", "%d < %c"};
  const Grammar *g = trial->grammar;
  for (int count = 0, parts = 1 + draw(trial, 2); count < parts; count++) {
    int axis = draw(trial, g->rank), bound = draw(trial, 4);
    char index = INDICES[axis];
    ADD(trial, count ? " && " : "");
    if (one_in(trial, 6))
      ADD(trial, "(%c < %d || %c >= size(u, %d) - 1)", index, bound, index, axis);
    else if (one_in(trial, 3))
      ADD(trial, mirrored[draw(trial, count ? 4 : 3)], bound, index);
    else
      ADD(trial, tests[draw(trial, count ? 5 : 3)], index, bound);
  }
}

static void add_slab_updates(Trial *trial, const char *cell) {
  char target = ARRAYS[draw(trial, 3)];
  pick_axes(trial, false);
  ADD(trial, "init s[%s] = c[%s]\ns[%s] = ", cell, cell, cell);
  add_slab(trial);
  ADD(trial, " ? %s(s[%s] - ", trial->is_smooth ? "tanh" : "", cell);
  add_leaf(trial);
  ADD(trial, ") : s[%s]\n%c[%s] = ", cell, target, cell);
  add_slab(trial);
  ADD(trial, " ? max(s[%s], ", cell);
  add_leaf(trial);
  ADD(trial, ") : %c[%s]\n", target, cell);
}

static void add_edges(Trial *trial, int rank) {
  for (int array = 0; array < 4; array++) {
    if (one_in(trial, 3))
      continue;
    ADD(trial, "edge %c = %s", ARRAYS[array], rank > 1 ? "(" : "");
    for (int axis = 0; axis < rank; axis++)
      ADD(trial, "%s%s", axis ? ", " : "", DRAW_WORD(trial, "wrap", "clamp", "mirror", "0", "3", "gain"));
    ADD(trial, rank > 1 ? ")\n" : "\n");
  }
}

static void add_records(Trial *trial, int rank) {
  const char *corner = (const char *[]){"end", "1,end", "end,1,0"}[rank - 1];
  ADD(trial, "spot[t] = u[%s] + t * v[%s]\n", corner, corner);
  ADD(trial, "line[t,i] = u[%.*s]\n", 2 * rank - 1, "i,1,0");
}

// In one of these the change shrinks with each step, and meets the tolerance at a step that depends on the
// data.
static void add_stop_rule(Trial *trial, const char *cell) {
  int kind = draw(trial, 4);
  if (trial->is_smooth) {
    say(&trial->params, ", tol: 0, norm: '%s', relative: true, watch: ['f']",
        DRAW_WORD(trial, "max", "l1", "l2"));
    ADD(trial, "f[%s] = u[%s] + 3 + t\n", cell, cell);
  } else if (kind < 2) {
    ADD(trial, "f[%s] = min(abs(u[%s]), 9) %s\n", cell, cell,
        gm_dtype_is_float(trial->dtype) ? "/ (t * t + 1)" : "* max(5 - t, 0)");
    say(&trial->params, ", watch: ['f'], history: true, tol: %s", DRAW_WORD(trial, "0.3", "1.5", "4"));
  } else if (kind == 2) {
    say(&trial->params, ", watch: ['u', 'v'], tol: %s, relative: %s", DRAW_WORD(trial, "0", "0.5", "3"),
        DRAW_WORD(trial, "true", "false"));
  }
}

static void draw_tiles(Trial *trial, Grammar *g) {
  static const char *const patch[] = {"planes", "rows", "columns"}, *const threads[] = {"deep", "tall",
                                                                                        "wide"};
  bool marches = !one_in(trial, 3);
  say(&trial->force, "patches,depth=%d,slice=%d", DRAW_NUMBER(trial, 1, 2, 3, 4, 8),
      DRAW_NUMBER(trial, 0, 0, 1, 5));
  for (int axis = 0; axis < g->rank; axis++) {
    int cells = g->rank == 3 ? 2 : DRAW_NUMBER(trial, 1, 2, 4, 4);
    int count = g->rank == 1   ? DRAW_NUMBER(trial, 32, 64)
                : g->rank == 2 ? 16 >> draw(trial, 1 + cells / 4)
                               : 4 << (axis + marches > 1);
    say(&trial->force, ",%s=%d,%s=%d", patch[3 - g->rank + axis], cells, threads[3 - g->rank + axis], count);
    g->side[axis] = cells * count;
  }
  say(&trial->force, ",blocks=%d,boards=%d,inner=%d,march=%d,chunk=%d", DRAW_NUMBER(trial, 0, 2, 3, 50),
      1 + draw(trial, 2), draw(trial, 2), marches, DRAW_NUMBER(trial, 0, 1, 3, 5));
}

// Lengths stay odd or multiples of four from one draw to the next, since each kind has a kernel of its own.
static void draw_lengths(Trial *trial) {
  const Grammar *g = trial->grammar;
  int64_t room = (trial->on->is_gpu ? 30000 : 3000) / (trial->batch[0] * trial->batch[1]);
  for (int axis = g->rank - 1; axis >= 0; axis--) {
    int side = g->side[axis], length = DRAW_NUMBER(trial, 4, side, side, side + 1, 2 * side, 3 * side + 1);
    length = (length <= room || length < 8 ? length : room < 4 ? 4 : (int)room);
    trial->lengths[axis] = axis < g->rank - 1 ? length : trial->seed % 2 ? length | 1 : (length + 3) / 4 * 4;
    room /= trial->lengths[axis];
  }
}

void try_random_stencil(Trial *trial, Tally *tally) {
  Grammar g = {DRAW_NUMBER(trial, 1, 2, 2, 2, 3, 3)};
  const char *cell = (const char *[]){"i", "i,j", "i,j,m"}[g.rank - 1],
             *axes = (const char *[]){"0", "01", "012"}[g.rank - 1];
  g.reach = g.rank == 1 ? 3 : 1 + one_in(trial, g.rank);
  trial->method = "iterate";
  trial->grammar = &g;
  trial->add_leaf = add_leaf;
  trial->draw_lengths = draw_lengths;
  draw_type_and_risk(trial);
  trial->risk = RISK_NONE;
  trial->batch_rank = one_in(trial, 4);
  for (const char *name = "uvc"; *name; name++)
    offer_input(trial, *name, draw_input_type(trial), axes, *name == 'u' ? 0 : draw(trial, 2) - 1);
  offer_input(trial, 'p', draw_input_type(trial), axes + g.rank - 1, NO_BATCH);
  add_edges(trial, g.rank);
  ADD(trial, "init w[%s] = c[%s] + v[%s] - gain * u[%s]\n", cell, cell, cell, cell);
  for (int count = 0, statements = 2 + draw(trial, 5 - g.rank); count < statements; count++) {
    pick_axes(trial, count > 1 && one_in(trial, 2));
    add_statement(trial, count < 2 ? count : draw(trial, 3));
  }
  bool has_slabs = one_in(trial, 2), has_records = one_in(trial, 2);
  if (has_slabs)
    add_slab_updates(trial, cell);
  if (has_records)
    add_records(trial, g.rank);
  add_stop_rule(trial, cell);
  ADD(trial, "return u");
  say(&trial->params, ", outputs: ['v', 'w'%s%s], steps: %d", has_slabs ? ", 's'" : "",
      has_records ? ", 'spot', 'line'" : "", 1 + draw(trial, 9));
  say(&trial->params, ", start: %d, every: %d", DRAW_NUMBER(trial, 0, 0, 3), DRAW_NUMBER(trial, 1, 1, 2, 3));
  draw_tiles(trial, &g);
  run_trial(trial, tally);
}
