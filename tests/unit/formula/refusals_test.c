// Each refusal: what it says, and where it points.
#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>

// A $ in the text stands before the place that the error must name; without one it names none.
typedef struct {
  const char *text, *given, *says;
  GmCode code; // bad_formula unless given
} Refusal;

static bool is_refused(const Refusal *refusal) {
  char text[256];
  int before = (int)strcspn(refusal->text, "$"), line = 0, column = 0;
  bool has_place = refusal->text[before];
  snprintf(text, sizeof text, "%.*s%s", before, refusal->text, refusal->text + before + has_place);
  for (int at = -1; has_place && at < before; at++) {
    bool starts_line = at < 0 || text[at] == '\n';
    line += starts_line;
    column = starts_line ? 1 : column + 1;
  }
  Checked *checked = check_formula(text, refusal->given);
  const GmError *error = &checked->error;
  bool is_right = !checked->program && error->code == (refusal->code ? refusal->code : GM_BAD_FORMULA) &&
                  strstr(error->message, refusal->says) && error->line == line && error->column == column;
  if (!is_right)
    print_error("%s\n  should say \"%s\", but gave: %s\n", refusal->text, refusal->says, error->message);
  checked_free(checked);
  return is_right;
}

#define ASSERT_REFUSED(refusals)                                                                             \
  do {                                                                                                       \
    size_t right = 0;                                                                                        \
    for (size_t i = 0; i < COUNT_OF(refusals); i++)                                                          \
      right += is_refused(&(refusals)[i]);                                                                   \
    assert_int_equal(right, COUNT_OF(refusals));                                                             \
  } while (0)

static void words_and_grammar(void **state) {
  (void)state;
  const Refusal refusals[] = {
      {"s = $2x", "", "2*x"},
      {"s = $1.2.3", "", "no number"},
      {"s = $9223372036854775808", "", "64 bits"},
      {"s = $1e999", "", "write inf"},
      {"s = $'AB'", "", "one ASCII letter"},
      {"s = $'", "", "one ASCII letter"},
      {"s = 1 $\xe2\x88\x92 2", "", "ASCII"},
      {"$for i in range(5): s = 0", "", "needs no loop"},
      {"s = $sign(1)", "", "(a > 0) - (a < 0)"},
      {"u[$i+1] = 0", "", "shift the reads"},
      {"u[i] = 0; $u = 1", "", "as in u[i]"},
      {"s = 1 $& 2", "", "&&"},
      {"s $+= 1", "", "write the assignment out"},
      {"s = 1 $@ 2", "", "no meaning"},
      {"s = $\"a\"", "", "no meaning"},
      {"s = $a2345678901234567890123456789012345678901234567890123456789012345", "", "64 characters"},
      {"s = 1 +$", "", "before the statement ends"},
      {"s = (1 + 2$", "", "')'"},
      {"s = u[1$)", "u[3]", "']'"},
      {"s = 1 $2", "", "an operator"},
      {"s = 1 ? 2$; r = 1", "", "':'"},
      {"s = 1 < 2 $< 3", "", "do not chain"},
      {"s = 1\n  $+ 2", "", "end it with the operator"},
      {"s $== 1", "", "'='"},
      {"s = sum(1, 2 $for k)", "", "one expression"},
      {"s = sum(k for k in $3)", "", "range"},
      {"s = sum(k for $1)", "", "a name"},
      {"$a, b = 1", "", "2 targets but 1 values"},
      {"s = 1 $and 2", "", "write &&"},
      {"s = 1 $if 2 else 3", "", "condition ? a : b"},
      {"s = A[0]$[1]", "A[2,2]", "A[i,j]"},
      {"s = u[1$:2]", "u[3]", "no slices"},
      {"s = (1 $= 2)", "", "written =="},
      {"s = 1 $for k", "", "belongs in a fold"},
      {"s = np$.abs(1)", "", "no modules"},
      {"s = $|1|", "", "abs(a)"},
      {"s = 1 $<< 2", "", "2^n"},
      {"s = 1 $~= 2", "", "!="},
      {"s = $1j", "", "complex"},
      {"s = min($[1, 2])", "", "no lists"},
      {"s = not $s", "", "write !"},
      {"if $s: s = 1", "", "A[i] = condition ? a : b"},
      {"def $f(a): a", "", "let f(a)"},
      {"while $s", "", "stops by steps"},
      {"s = 1; return s$, s", "", "outputs"},
      {"# nothing", "", "is empty"},
      {"init s = 1", "", "assigns nothing"},
  };
  ASSERT_REFUSED(refusals);
}

static void names_and_lets(void **state) {
  (void)state;
  const Refusal refusals[] = {
      {"u[i] = $sqr(u[i])", "u[3]", "did you mean 'sqrt'?"},
      {"u[i] = u[i]\nu[i] = $heta[i]", "u[3] heat[3]", "did you mean 'heat'?"},
      {"u[i] = $j", "u[3]", "unknown name 'j'"},
      {"u[i] = $pow(u[i], 2)", "u[3]", "a^b"},
      {"s = $if(1, 2, 3)", "", "c ? a : b"},
      {"s = $Inf", "", "write inf"},
      {"s = $e^2", "", "exp(a)"},
      {"edge u = $periodic; u[i] = u[i-1]", "u[3]", "write wrap"},
      {"cost = u[$i]; u[i] = cost", "u[3]", "start it with let"},
      {"u[$row] = 1", "u[3]", "single letter"},
      {"$u[t+1,i] = u[t,i]", "u[3]", "time needs no index"},
      {"init a = 0; $a[i] = 1", "", "init a[i,j] = 0"},
      {"u[i] = 1", "u[3] spare=1", "never uses the input 'spare'"},
      {"u[$n] = 1", "u[3] n=1", "names an input"},
      {"k = 1; s = sum(u[k] for $k)", "u[3]", "an array or scalar"},
      {"let i = 1; u[$i] = 1", "u[3]", "a let"},
      {"s = sum(u[t] for $t)", "u[3]", "the step"},
      {"$t = 1", "", "the step"},
      {"A[i,$i] = 1", "A[3,3]", "diagonal"},
      {"A[i,$i+1] = 1", "A[3,3]", "stands alone"},
      {"u[i] = $u", "u[3]", "u[i]"},
      {"u[i] = $A[i]", "u[3] A[2,3]", "name it in batch"},
      {"$u[i,j] = 1", "u[3]", "1 axis"},
      {"u[i] = $n[i]", "u[3] n=1", "takes no indices"},
      {"u[i] = $u(i)", "u[3]", "square brackets"},
      {"$u(i) = 1", "u[3]", "square brackets"},
      {"$P[a,b,c,d,e] = 1", "", "4 axes"},
      {"s = P[0]", "P[1,1,1,1,1]", "5 axes", GM_BAD_REQUEST},
      {"u[i] = $end", "u[3]", "only in brackets"},
      {"let f(a) = $f(a); s = f(1)", "", "cannot recur"},
      {"let a = b; let b = $a; s = a", "", "cannot recur"},
      {"let f(a) = a; s = $f(1, 2)", "", "1 arguments"},
      {"let d = 1; s = $d(2)", "", "no brackets"},
      {"let f(a, $a) = a; s = 1", "", "two parameters"},
      {"let f($1) = 1; s = 1", "", "plain names"},
      {"let $f[i] = 1; s = 1", "", "let names"},
      {"let $u = 1; s = 1", "u[3]", "already names"},
      {"let d = 1; $d = 2", "", "cannot be assigned"},
      {"let f(a) = $a[0]; s = f(1)", "", "takes no brackets"},
  };
  ASSERT_REFUSED(refusals);
}

static void functions_and_folds(void **state) {
  (void)state;
  const Refusal refusals[] = {
      {"s = $min(1)", "", "two or more"},
      {"s = $atan2(1)", "", "2 arguments"},
      {"s = $sum(1, 2)", "", "needs a loop"},
      {"s = $size(1)", "", "array's name"},
      {"s = size(u, $1)", "u[3]", "counted from 0"},
      {"s = $mean(u[k] for k)", "u[3]", "no fold"},
      {"s = $argmin(A[k,l] for k, l)", "A[2,2]", "one variable"},
      {"s = sum(A[k,k] for k, $k)", "A[2,2]", "two loops"},
      {"s = sum(k for $k in range(0, 9, 2))", "", "no step"},
      {"s = sum(k for $k); return s", "", "give it a range"},
  };
  ASSERT_REFUSED(refusals);
}

static void edges_records_and_results(void **state) {
  (void)state;
  const Refusal refusals[] = {
      {"edge $heta = 0; heat[i] = 1", "heat[3]", "did you mean 'heat'?"},
      {"edge $n = 0; s = n", "n=1", "no array"},
      {"edge u = 0; edge $u = 1; u[i] = 1", "u[3]", "already has an edge"},
      {"edge u = ($0, 1); u[i] = 1", "u[3]", "one rule"},
      {"edge u = $warp; u[i] = u[i-1]", "u[3]", "did you mean 'wrap'?"},
      {"edge u = $u[0]; u[i] = u[i-1]", "u[3]", "fixed number"},
      {"edge u = $t; u[i] = u[i-1]", "u[3]", "no value here"},
      {"r[t] = $r[t-1]; return r", "", "only return can read"},
      {"r[t] = size($r); return r", "", "only return"},
      {"r[i,$t] = u[i]; return r", "u[3]", "first index"},
      {"$u[t] = 1", "u[3]", "record"},
      {"u[i] = 1; return u; $return u", "u[3]", "outputs"},
      {"s = u[0]; return $u", "u[3]", "never assigned"},
      {"u[i] = 1; return u[$-1]", "u[3]", "write end"},
      {"A[i,j] = 1; return A[i,$j]", "A[2,2]", "one free index"},
      {"s = 1; return $t", "", "no value here"},
      {"s = u[0]", "u[3]", "return s"},
      {"u[i], v[i] = v[i], u[i]", "u[3] v[3]", "several inputs"},
  };
  ASSERT_REFUSED(refusals);
}

static void extents_and_types(void **state) {
  (void)state;
  const Refusal refusals[] = {
      {"u[i] = $v[i]", "u[3] v[4]", "axis 0 of 'u' (3) and over axis 0 of 'v' (4)"},
      {"w[i] = u[i-1] + $v[i+1]; return w", "u[3] v[4]", "must agree"},
      {"w[$i] = 1; return w", "", "give shape"},
      {"P[i,$j] = u[i]; return P", "u[3] shape[4]", "an entry for each axis"},
      {"w[0] = 1; return w", "", "how large 'w'"},
      {"u[i] = 1", "u[3] shape[4]", "leave the entry nil", GM_BAD_REQUEST},
      {"P[i,j] = P[j,i]; return P", "shape[2,3]", "both 2 and 3"},
      {"u[i] = 1 + $u[i] / 2", "u[3]:int8 dtype:int32", "needs real numbers"},
      {"u[i] = 1", "u[3] dtype:int32", "'u' is real"},
      {"u[i] = 1", "u[3] dtype:float16", "no working type", GM_BAD_REQUEST},
  };
  ASSERT_REFUSED(refusals);
}

static void wavefronts(void **state) {
  (void)state;
  const char *square = "wavefront shape[4,4]";
  const Refusal refusals[] = {
      {"D[i,j] = D[i-1,j] + $D[i+1,j]", square, "belongs in iterate"},
      {"D[i,j] = $D[i,j]", square, "not computed yet"},
      {"D[i,j] = $E[i,j]; E[i,j] = 1; return D", square, "earlier statement"},
      {"D[i,j] = 1; E[i,j] = 2", square, "several tables"},
      {"$D[0,j] = 1", square, "no general cell"},
      {"D[i,j] = 1; D[$-2,j] = 1", square, "outside the table", GM_OUT_OF_BOUNDS},
      {"D[i,j] = 1; D[i,$end+2] = 1", square, "outside the table", GM_OUT_OF_BOUNDS},
      {"row = 1; D[i,j] = 1; D[$row,j] = 1", square, "whole number"},
      {"edge D = $wrap; D[i,j] = D[i-1,j]", square, "is a number"},
      {"$init D[i,j] = 1", square, "belongs to iterate"},
      {"D[i,j] = 1; $s = D[0,0]", square, "before the tables"},
      {"D[i,j], $s = 1, 2", square, "separate statements"},
      {"D[i,j] = 1; $D[i,j], E[i,j] = 1, 2", square, "second time"},
      {"s = 1", "wavefront", "no table"},
      {"$A[i,j] = 1", "wavefront A[2,2]", "its own name"},
      {"D[$i,j] = x[i-1] + y[j]", "wavefront x[3] y[3]", "how far 'i' runs"},
  };
  ASSERT_REFUSED(refusals);
}

static void the_caret_lies_under_the_cause(void **state) {
  (void)state;
  Checked *checked = check_formula("# é\n\tu[i] = 1 + sqr(2)\nreturn u", "u[3]");
  assert_string_equal(checked->error.message, "line 2, column 13: unknown name 'sqr'; did you mean 'sqrt'?\n"
                                              "   u[i] = 1 + sqr(2)\n"
                                              "              ^^^");
  checked_free(checked);
}

static void check_repeated(const char *head, const char *piece, int count, const char *tail, GmCode code) {
  char *text = malloc(strlen(head) + (strlen(piece) + 20) * (size_t)count + strlen(tail) + 1);
  assert_non_null(text);
  char *end = stpcpy(text, head);
  for (int i = 0; i < count; i++)
    for (const char *at = piece; *at; at++) // @ is the piece's number, and & the next one
      end +=
          *at == '@' || *at == '&' ? snprintf(end, 7, "%d", i + (*at == '&')) : snprintf(end, 2, "%c", *at);
  stpcpy(end, tail);
  Checked *checked = check_formula(text, "");
  if (checked->error.code != code)
    fail_msg("%d of \"%s\" gave: %s", count, piece, checked->error.message);
  checked_free(checked);
  free(text);
}

static void no_formula_exhausts_the_stack_or_the_memory(void **state) {
  (void)state;
  check_repeated("s = 1", " + 1", 500, "; return s", GM_OK);
  check_repeated("s = 1", " + 1", 60000, "; return s", GM_TOO_LARGE);
  check_repeated("s = ", "(", 60000, "1", GM_TOO_LARGE);
  check_repeated("s = ", "-", 60000, "1", GM_TOO_LARGE);
  check_repeated("s = ", "2^", 60000, "1", GM_TOO_LARGE);
  check_repeated("s = ", "1?1:", 60000, "1", GM_TOO_LARGE);
  check_repeated("s = min(1", ",1", 60000, "); return s", GM_TOO_LARGE);
  check_repeated("return s;", "s = 1;", 128, "", GM_OK);
  check_repeated("return s;", "s = 1;", 129, "", GM_TOO_LARGE);
  check_repeated("return s; s = 1", " ", 300000, "", GM_TOO_LARGE);
  check_repeated("return s; s = a60; let a0 = 1;", "let a& = a@ + a@;", 60, "", GM_TOO_LARGE);
  check_repeated("return s; s = sum(1 for k in range(2)", ", k@ in range(2)", 12, ")", GM_TOO_LARGE);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(words_and_grammar),
      cmocka_unit_test(names_and_lets),
      cmocka_unit_test(functions_and_folds),
      cmocka_unit_test(edges_records_and_results),
      cmocka_unit_test(extents_and_types),
      cmocka_unit_test(wavefronts),
      cmocka_unit_test(the_caret_lies_under_the_cause),
      cmocka_unit_test(no_formula_exhausts_the_stack_or_the_memory),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
