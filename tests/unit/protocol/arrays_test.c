// The forms of an array, and memory files.
#include "parse.h"

#include "protocol/memfd.h"

static void plain_values_get_a_type_and_a_shape(void **state) {
  (void)state;
  static const struct {
    const char *params;
    GmDtype dtype;
    int rank;
    int64_t count;
    double last;
  } cases[] = {
      {"{x: [1, -2, 3]}", GM_INT64, 1, 3, 3},
      {"{x: [[1, 2.5], [3, 4]]}", GM_FLOAT64, 2, 4, 4},
      {"{x: [false, true]}", GM_BOOL, 1, 2, 1},
      {"{x: [1, 9223372036854775808]}", GM_UINT64, 1, 2, 0x1p63},
      {"{x: 'AC'}", GM_UINT8, 1, 2, 'C'},
      {"{x: 2.5}", GM_FLOAT64, 0, 1, 2.5},
      {"{x: {dtype: 'int16', shape: [1, 1], data: 'AB'}}", GM_INT16, 2, 1, 0x4241},
  };
  for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
    GmMessage *message = parse_request("sum", cases[i].params);
    GmArray x;
    assert_true(gm_array_read(message, gm_get(message->params, "x"), "x", &x, &(GmError){0}));
    assert_int_equal(x.values.dtype, cases[i].dtype);
    assert_int_equal(x.values.rank, cases[i].rank);
    assert_int_equal(gm_dense_count(&x.values), cases[i].count);
    assert_true(gm_load_real(x.values.dtype, x.values.data, cases[i].count - 1) == cases[i].last);
    gm_message_free(message);
  }
}

static void malformed_arrays_are_refused_with_the_reason(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"{x: [[1, 2], [3]]}", "differ in length"},
      {"{x: [1, [2]]}", "a list where a number"},
      {"{x: [1, nil]}", "nil where a number"},
      {"{x: [-1, 9223372036854775808]}", "no integer type"},
      {"{x: [[[[[[[[[1]]]]]]]]]}", "more than 8 axes"},
      {"{x: {dtype: 'float32', shape: [4], data: 'abc'}}", "3 bytes of data"},
      {"{x: {dtype: 'complex', shape: [1], data: 'a'}}", "`complex`"},
      {"{x: {dtype: 'uint8', shape: [-1], data: ''}}", "from 0 up"},
      {"{x: {dtype: 'uint8', shape: [4294967296, 4294967296], data: ''}}", "2^63"},
      {"{x: {dtype: 'uint8', shape: [0, 4294967296, 4294967296], data: ''}}", "2^63"},
      {"{x: {dtype: 'uint8', shape: [1], dat: 'a'}}", "nearest is `data`"},
      {"{x: {dtype: 'uint8', shape: [1], data: 'a', data: 'b'}}", "twice"},
      {"{x: {dtype: 'uint8', shape: [1], data: 'a', kept: 1}}", "unknown key `kept`"},
      {"{x: {dtype: 'uint8', shape: [1], data: 'a', offset: 1}}", "either"},
      {"{x: {dtype: 'uint8', shape: [1], fd: 0}}", "there are 0"},
      {"{x: {values: [1], offsets: [0.0, 1.0]}}", "must be integers"},
      {"{x: {values: [1]}}", "`x.offsets` is missing"},
      {"{x: {shape: [2, 2], indptr: [0, 1], indices: [0], values: [1]}}", "m + 1"},
      {"{x: {shape: [1, 2], indptr: [0, 1], indices: [0], values: [1, 2]}}", "for each"},
      {"{x: {name: 5}}", "kept array"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
    GmMessage *message = parse_request("sum", cases[i][0]);
    GmArray x;
    GmError error = {0};
    assert_false(gm_array_read(message, gm_get(message->params, "x"), "x", &x, &error));
    assert_contains(error.message, cases[i][1]);
    gm_message_free(message);
  }
}

static void a_sparse_array_survives_the_wire_partly_by_descriptor(void **state) {
  (void)state;
  GmArray sent = {.form = GM_SPARSE,
                  .shape = {1, 9},
                  .offsets = *TEST_ARRAY(GM_UINT8, "\0\2", 2),
                  .indices = *TEST_ARRAY(GM_UINT8, "\3\7", 2),
                  .values = *TEST_ARRAY(GM_UINT8, NULL, 2)},
          got;
  sent.values.fd = gm_memfd_of("abcd", 4, &(GmError){0});
  sent.values.offset = 2;
  sent.values.kept = 77;
  GmMessage *message = parse_request("sum", "{x: %R}", &sent);
  close(sent.values.fd);
  message->from_daemon = true;
  assert_true(gm_array_read(message, gm_get(message->params, "x"), "x", &got, &(GmError){0}));
  assert_true(got.form == GM_SPARSE && got.shape[1] == 9 && got.values.kept == 77);
  assert_memory_equal(got.indices.data, "\3\7", 2);
  char cells[2];
  assert_true(gm_dense_copy(&got.values, 0, 2, cells, &(GmError){0}));
  assert_memory_equal(cells, "cd", 2);
  gm_message_free(message);
}

static void only_a_long_enough_file_will_do(void **state) {
  (void)state;
  GmDense x = *TEST_ARRAY(GM_UINT8, NULL, 8);
  x.fd = gm_memfd_create(8, &(GmError){0});
  assert_false(gm_dense_is_sealed(&x));
  assert_true(gm_memfd_seal(x.fd, &(GmError){0}) && gm_dense_is_sealed(&x));
  assert_true(gm_dense_check_file(&x, &(GmError){0}));
  x.offset = 1;
  assert_false(gm_dense_check_file(&x, &(GmError){0}));
  assert_false(gm_dense_copy(&x, 0, 8, (char[8]){0}, &(GmError){0}));
  close(x.fd);
  x.fd = socket(AF_UNIX, SOCK_STREAM, 0);
  GmError error = {0};
  assert_false(gm_dense_check_file(&x, &error));
  assert_contains(error.message, "regular file");
  close(x.fd);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(plain_values_get_a_type_and_a_shape),
      cmocka_unit_test(malformed_arrays_are_refused_with_the_reason),
      cmocka_unit_test(a_sparse_array_survives_the_wire_partly_by_descriptor),
      cmocka_unit_test(only_a_long_enough_file_will_do),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
