// The method table, and checking requests against it.
#include "parse.h"

#include "protocol/methods.h"

static GmError check(const char *name, const char *params) {
  GmError error = {0};
  GmMessage *request = parse_request(name, params);
  const GmMethod *method = gm_method_named(request->method, &error);
  bool passed = method && gm_method_check(method, request, &error);
  assert_int_equal(passed, error.code == GM_OK);
  gm_message_free(request);
  return error;
}

static void every_row_is_complete_and_unique(void **state) {
  (void)state;
  const GmMethod *method;
  const GmParam *param;
  assert_non_null(gm_method_at(0));
  for (size_t i = 0; (method = gm_method_at(i)); i++) {
    assert_ptr_equal(gm_method_named(gm_text_of(method->name), &(GmError){0}), method);
    assert_true(method->help && method->results[0].name);
    assert_contains(method->example, method->name);
    for (size_t k = 0; (param = gm_param_at(method, k)); k++) {
      assert_ptr_equal(gm_param_named(method, gm_text_of(param->name)), param);
      assert_non_null(param->help);
      assert_int_equal(param->type == GM_PARAM_CHOICE, param->choices != NULL);
    }
  }
}

static void right_requests_pass(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"argmin", "{x: [1], skip: [-1, 2.5], axis: -1, nan: 'propagate', mask: nil, timeout: 1, keep: 'a'}"},
      {"iterate",
       "{formula: 'u', inputs: {u: [1], c: 2.5, k: {name: 'k'}}, shape: [nil, 3], batch: 'u', tol: 0}"},
      {"wavefront", "{formula: 'u', shape: 4, batch: ['a', 'b'], top: 1, largest: true}"},
      {"status", "{reply_fds: true}"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
    GmError error = check(cases[i][0], cases[i][1]);
    assert_string_equal(error.message, "");
  }
}

static void wrong_requests_are_told_why(void **state) {
  (void)state;
  static const char *const cases[][3] = {
      {"summ", "{}", "did you mean `sum`"},
      {"sum", "{x: nil}", "needs `x`"},
      {"sum", "{x: [1], axes: 0}", "nearest is `axis`"},
      {"sum", "{x: [1], axis: 0, axis: 1}", "twice"},
      {"sum", "{x: [1], axis: 0.0}", "an integer, not a real number"},
      {"sum", "{x: [1], skip: ['a']}", "list of numbers"},
      {"sum", "{x: [1], nan: 'drop'}", "skip or propagate, not `drop`"},
      {"sum", "{x: [1], progress: 1}", "true or false"},
      {"sum", "{x: [1], timeout: 0}", "above 0"},
      {"status", "{timeout: 1}", "no parameter `timeout`"},
      {"iterate", "{formula: 'u', tol: nan}", "0 or more"},
      {"iterate", "{formula: 'u', shape: [3, -1]}", "0 or more"},
      {"iterate", "{formula: 'u', inputs: [1]}", "a map"},
      {"iterate", "{formula: 'u', inputs: {u: 1, u: 2}}", "`u` is given twice"},
      {"iterate", "{formula: 'u', inputs: {u: [[1], []]}}", "rows of `u`"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
    GmError error = check(cases[i][0], cases[i][1]);
    assert_int_equal(error.code, GM_BAD_REQUEST);
    assert_contains(error.message, cases[i][2]);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_row_is_complete_and_unique),
      cmocka_unit_test(right_requests_pass),
      cmocka_unit_test(wrong_requests_are_told_why),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
