// What is done with a checked formula: folds written out or moved, guarded reads clamped, lets printed once,
// and doubts.
#include "fixture.h"
#include "gpu/formula/build.h"
#include "gpu/formula/doubts.h"
#include "gpu/formula/evaluate.h"
#include "gpu/formula/guarded.h"
#include "gpu/formula/lift.h"
#include "gpu/formula/print.h"
#include "gpu/formula/unroll.h"

#include <stdio.h>

enum { SIDE = 5, MOST_CELLS = 128 };

// The first statement's cells. Every input holds the same whole numbers, which any order adds exactly.
static void evaluate_cells(const Program *program, Number cells[SIDE * SIDE]) {
  double reals[MOST_CELLS];
  int64_t integers[MOST_CELLS];
  for (int i = 0; i < MOST_CELLS; i++)
    reals[i] = (double)(integers[i] = i * i % 13 - 4);
  Frame frame = {.items = 1, .status = &(Status){0}};
  for (int i = 0; i < program->array_count; i++)
    frame.data[i] = program->arrays[i].dtype == GM_INT64 ? (void *)integers : (void *)reals;
  for (int i = 0; i < program->number_count; i++)
    frame.number[i] = program->numbers[i]->number;
  Evaluator evaluator;
  evaluator_open(&evaluator, program, &frame, 0);
  for (int cell = 0; cell < SIDE * SIDE; cell++) {
    evaluator.slot[0] = cell / SIDE;
    evaluator.slot[1] = cell % SIDE;
    cells[cell] = evaluate(&evaluator, program->body->value);
  }
  assert_int_equal(evaluator.fault, 0);
}

static bool keeps_a_fold(Program *program) {
  assert_true(unroll_short_folds(program));
  return expr_find_op(program->body->value, OP_FOLD) != NULL;
}

static void short_folds_are_written_out_with_the_same_cells(void **state) {
  (void)state;
  const char *const formulas[][2] = {
      {"edge u = wrap; u[i,j] = sum(w[a,b] * u[i+a-1,j+b-size(w,1)//2] for a, b)", "u[5,5] w[3,4]"},
      {"edge u = 2; u[i,j] = sum(sum(a * u[i-a,j+b] for b in range(-r, r+1)) for a in range(3))",
       "u[5,5] r=2"},
      {"edge u = clamp; u[i,j] = max(u[i+a,j+b] for a in range(-1, 2), b in range(2))", "u[5,5]:int64"},
      {"edge u = mirror; u[i,j] = sum(u[i+a,j] for a in range(-2, 3) if a != 0)", "u[5,5]:int64"},
      {"edge u = 1; u[i,j] = min(u[i,j+2*b] for b in range(3) if u[i,j+b] > 4)", "u[5,5]"},
      {"edge u = 1; u[i,j] = max(u[i,j+b] for b in range(3) if u[i,j+b] > 4)", "u[5,5]"},
      {"edge u = 3; u[i,j] = prod(u[i+a,j] for a in range(4) if a != j)", "u[5,5]"},
      {"edge u = 0; u[i,j] = max(u[i+a,j] * rand() for a in range(4))", "u[5,5]"},
      {"D[i,j] = sum((x[i,c] - y[j,c])^2 for c)", "wavefront x[5,3] y[5,3]"},
  };
  for (size_t i = 0; i < COUNT_OF(formulas); i++) {
    Checked *checked = accept_formula(formulas[i][0], formulas[i][1]);
    Number before[SIDE * SIDE], after[SIDE * SIDE];
    evaluate_cells(checked->program, before);
    if (keeps_a_fold(checked->program))
      fail_msg("%s keeps its fold", formulas[i][0]);
    evaluate_cells(checked->program, after);
    assert_memory_equal(before, after, sizeof before);
    checked_free(checked);
  }
}

static void other_folds_stay(void **state) {
  (void)state;
  const char *const formulas[][2] = {
      {"u[i] = sum(u[i+a] for a in range(3))", "u[5]"}, // it must still fault at the rim
      {"edge u = 0; u[i] = min(u[i+a] for a in range(3) if u[i] > 0)", "u[5]:int64"}, // it may be empty
      {"edge u = 0; u[i] = sum(u[i+a] for a in range(82))", "u[99999]"},
      {"edge u = 0; u[i] = sum(u[i+a] for a in range(26))", "u[5]"},
      {"edge u = 0; u[i] = sum(u[i+a] for a in range(3, 3))", "u[5]"},
      {"edge u = 0; u[i] = sum(u[i+a] for a in range(i))", "u[5]"},
      {"edge u = 0; u[i] = argmax(u[i+a] for a in range(3))", "u[5]"},
      {"u[i] = sum(A[i,k] * u[k] for k)", "u[5] A[5,5]"},
      {"D[i,j] = sum(x[i,c] * x[j,c] for c)", "wavefront x[5,9]"},
      {"edge D = 0; D[i,j] = sum(D[i-1,j+b] for b in range(3))", "wavefront shape[5,5]"},
  };
  for (size_t i = 0; i < COUNT_OF(formulas); i++) {
    Checked *checked = accept_formula(formulas[i][0], formulas[i][1]);
    if (!keeps_a_fold(checked->program))
      fail_msg("%s lost its fold", formulas[i][0]);
    checked_free(checked);
  }
}

// In two printings of the first statement.
static int count_roots(const char *formula) {
  Checked *checked = accept_formula(formula, "u[5]");
  Text source = {0};
  Printer printer = {checked->program, &source};
  print_expr(&printer, checked->program->body->value);
  print_expr(&printer, checked->program->body->value);
  int count = 0;
  for (const char *at = source.bytes; (at = strstr(at, "sqrt(")); at++)
    count++;
  text_free(&source);
  checked_free(checked);
  return count;
}

static void a_let_is_printed_once_where_its_value_is_in_sight(void **state) {
  (void)state;
  assert_int_equal(count_roots("let r = sqrt(u[i]); let s = r / r; u[i] = s > 1 ? s - r : s + r"), 2);
  assert_int_equal(count_roots("let f(a) = a / (1 + a); u[i] = f(sqrt(u[i])) - f(sqrt(u[0]))"), 4);
  assert_int_equal(count_roots("let r = sqrt(u[i]); u[i] = (i ? r : r) + (i && r) + r"), 8);
  assert_int_equal(count_roots("let r = sqrt(u[k]); u[i] = sum(r / r for k) + max(r for k)"), 4);
}

static void doubts_name_what_is_hardly_meant(void **state) {
  (void)state;
  const char *const table = "wavefront shape[3,4]";
  const char *const formulas[][3] = {
      {"dt = 1 / 8; init u[i] = dt * i; u[i] = u[i]", "u[5]", "column 25: 'dt' is still 0"},
      {"init u[i] = dt * i; init dt = 1 / 8; u[i] = u[i]", "u[5]", "'dt' is still 0"},
      {"init dt = 1 / 8; init u[i] = dt * i; u[i] = u[i]; dt = 2", "u[5]", NULL},
      {"init v[i] = u[i] + v[i]; u[i] = v[i]", "u[5]", NULL},
      {"edge u = 0; u[i] = u[-1]", "u[5]", "not its last cell"},
      {"edge u = wrap; u[i] = u[-1]", "u[5]", NULL},
      {"edge u = 0; let at(k) = u[k]; u[i] = at(-1) + u[4]", "u[5]", NULL},
      {"edge D = 0; D[i,j] = 1; return D[n,0]", "wavefront shape[3,4] n=3", "the last is 2"},
      {"edge D = 0; D[i,j] = D[-1,j]; return D[2,3]", table, NULL},
      {"edge D = 0; D[i,j] = 1; D[end+1,j] = 2; return D[3,3]", table, NULL},
  };
  for (size_t i = 0; i < COUNT_OF(formulas); i++) {
    Checked *checked = accept_formula(formulas[i][0], formulas[i][1]);
    GmError note = {0};
    const char *doubt = find_doubt(checked->program, &note), *expected = formulas[i][2];
    if (expected ? !doubt || !strstr(doubt, expected) : doubt != NULL)
      fail_msg("%s gave: %s", formulas[i][0], doubt ? doubt : "no doubt");
    checked_free(checked);
  }
}

static void ranges_between_the_indices_set_the_order(void **state) {
  (void)state;
  const struct {
    const char *cell;
    int direction[2];
  } tables[] = {
      {"M[i,j] = sum(M[i,k] + M[k+1,j] for k in range(i, j))", {-1, 1}},
      {"M[i,j] = sum(M[i,k-1] + M[k+1,j] for k in range(i, j+1))", {-1, 1}},
      {"M[i,j] = sum(M[k,j] + M[i,k+1] for k in range(j, i))", {1, -1}},
      {"M[i,j] = sum(M[k,j] for k in range(i)) + sum(M[i,k] for k in range(j))", {1, 1}},
      {"M[i,j] = M[i-1,j] + (0 ? sum(M[k,j] for k in range(i+1, 4)) : 0)", {1, 1}},
  };
  for (size_t i = 0; i < COUNT_OF(tables); i++) {
    Checked *checked = accept_formula(tables[i].cell, "wavefront shape[4,4]");
    assert_memory_equal(checked->program->order.direction, tables[i].direction, sizeof tables[i].direction);
    checked_free(checked);
  }
}

static void a_short_fold_within_another_is_written_out_with_the_same_cells(void **state) {
  (void)state;
  static const char formula[] =
      "u[i,j] = argmin(sum((x[i,d] - x[k,d])^2 for d) * u[k,j] for k) + sum(x[i,d] for d)";
  for (int channels = 8; channels <= 9; channels++) {
    Checked *checked = accept_formula(formula, channels == 8 ? "u[5,5] x[5,8]" : "u[5,5] x[5,9]");
    Number before[SIDE * SIDE], after[SIDE * SIDE];
    evaluate_cells(checked->program, before);
    assert_true(unroll_inner_folds(checked->program));
    evaluate_cells(checked->program, after);
    assert_memory_equal(before, after, sizeof before);
    const Expr *value = checked->program->body->value, *outer = expr_find_op(value, OP_FOLD);
    assert_int_equal(count_outer_folds(value), 2);
    assert_int_equal(count_outer_folds(outer->args[FOLD_BODY]), channels == 9);
    checked_free(checked);
  }
}

static Lift if_nested(const FreeFold *site, void *count) {
  *(int *)count += site->is_nested;
  return site->is_nested ? LIFT_BEFORE_STATEMENT : LIFT_NOT;
}

static void an_inner_fold_moves_out_if_it_is_repeated_and_small(void **state) {
  (void)state;
  static const struct {
    const char *formula, *given;
    int moves;
  } cases[] = {
      {"X[i,j] = sum(X[i,k] * sum(A[k,l] * X[l,j] for l) for k)", "X[9,9] A[9,9]", 1},
      {"X[i,j] = sum(X[i,k] * sum(A[k,l] * X[l,j] for l) for k in range(i))", "X[9,9] A[9,9]", 0},
      {"X[i,j] = sum(X[i,k] * sum(A[k,l] * X[l,j] * i for l) for k)", "X[9,9] A[9,9]", 0},
      {"y[i] = min(sum(A[i,d] * A[k,d] for d) for k); return y", "A[9,9]", 0},
      {"A[i,c] = sum(A[k,c] * sum(A[i,d] * A[k,d] for d) for k)", "A[9,9]", 1},
      {"A[i,c] = sum(A[k,c] * sum(A[i,d] * A[k,d] for d) for k)", "A[90,9]", 0},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    Checked *checked = accept_formula(cases[i].formula, cases[i].given);
    int moves = 0;
    assert_true(lift_folds(checked->program, &checked->program->body, if_nested, &moves));
    if (moves != cases[i].moves)
      fail_msg("%s with %s", cases[i].formula, cases[i].given);
    checked_free(checked);
  }
}

static void only_reads_that_no_cell_makes_outside_lose_their_check(void **state) {
  (void)state;
  static const struct {
    const char *cell, *lines;
    bool can_fault;
  } cases[] = {
      {"a[i-1]", "D[0,j] = 0", false},
      {"a[i-1]", "D[0,0] = 0", true},
      {"a[i-1]", "D[i,0] = 0", true},
      {"a[i-1]", "D[1,j] = 0", true},
      {"a[i-1]", "E[0,j] = 0; E[i,j] = 1", true},
      {"a[i-2]", "D[0,j] = 0", true},
      {"a[i-2]", "D[1,j] = 0; D[0,j] = 0", false},
      {"short[i-1]", "D[0,j] = 0", true},
      {"a[j+1]", "D[i,end] = 0", true},
      {"a[j+1]", "D[i,end] = 0; D[i,end-1] = 0", false},
      {"(i > 0 ? a[i-1] : 0)", "", false},
      {"(i >= 0 ? a[i-1] : 0)", "", true},
      {"(i > 0 ? 0 : a[i-1])", "", true},
      {"(j > 0 ? a[i-1] : 0)", "", true},
      {"(i - 1 < 1 ? 0 : a[i-2])", "", false},
      {"(i + 1 <= 1 ? 0 : a[i-2])", "", true},
      {"(1 <= i && j != 0 ? a[i-1] * a[j-1] : 0)", "", false},
      {"(1 <= i || j != 0 ? a[i-1] : 0)", "", true},
      {"(i == 1 ? 0 : a[i-1])", "", true},
      {"(i == 1 ? 0 : a[i-2])", "D[0,j] = 0", false},
      {"(i == 0 || a[i-1] > 2)", "", false},
      {"(i == 0 && a[i-1] > 2)", "", true},
      {"(!(i < 1) && a[i-1] > 2)", "", false},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    char formula[128];
    snprintf(formula, sizeof formula, "D[i,j] = %s + a[0] + short[0]\n%s\nreturn D", cases[i].cell,
             cases[i].lines);
    Checked *checked = accept_formula(formula, "wavefront a[5] short[4] shape[6,6]");
    Program *program = checked->program;
    assert_true(clamp_guarded_reads(program));
    if (expr_can_fault(program, program->body->value) != cases[i].can_fault)
      fail_msg("%s", formula);
    checked_free(checked);
  }
}

static void clamps_leave_terms_for_the_plan(void **state) {
  (void)state;
  Checked *checked =
      accept_formula("D[0,j] = 0; D[i,j] = a[i-1] + a[i-1] * a[i-1]; return D", "wavefront a[5] shape[6,6]");
  Program *program = checked->program;
  program->request.limits.terms = program->last_expr->site + 12;
  assert_true(clamp_guarded_reads(program));
  assert_non_null(build_copy(program, build_twin(program, program->value, ARRAY_PER_ITEM), program->value));
  checked_free(checked);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(short_folds_are_written_out_with_the_same_cells),
      cmocka_unit_test(other_folds_stay),
      cmocka_unit_test(a_let_is_printed_once_where_its_value_is_in_sight),
      cmocka_unit_test(a_short_fold_within_another_is_written_out_with_the_same_cells),
      cmocka_unit_test(an_inner_fold_moves_out_if_it_is_repeated_and_small),
      cmocka_unit_test(only_reads_that_no_cell_makes_outside_lose_their_check),
      cmocka_unit_test(clamps_leave_terms_for_the_plan),
      cmocka_unit_test(doubts_name_what_is_hardly_meant),
      cmocka_unit_test(ranges_between_the_indices_set_the_order),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
