// Elements, errors and suggestions.
#include "parse.h"

#include "protocol/suggest.h"

#include <math.h>

static uint16_t half_of(double value) {
  uint16_t bits;
  gm_store_real(GM_FLOAT16, &bits, 0, value);
  return bits;
}

static double value_of(int bits) { return gm_load_real(GM_FLOAT16, &(uint16_t){(uint16_t)bits}, 0); }

static void float16_follows_ieee_754(void **state) {
  (void)state;
  assert_true(value_of(0x3c00) == 1 && value_of(0xc000) == -2 && value_of(0x7bff) == 65504);
  assert_true(value_of(0x0001) == 0x1p-24 && value_of(0x0400) == 0x1p-14 &&
              value_of(0x3555) == 0.333251953125);
  assert_true(value_of(0xfc00) == -INFINITY && isnan(value_of(0x7c01)) && isnan(value_of(half_of(NAN))));
  assert_int_equal(half_of(-0.0), 0x8000);
  assert_int_equal(half_of(65519.9), 0x7bff);
  assert_int_equal(half_of(65520), 0x7c00);
  for (int bits = 0; bits < 0x7bff; bits++) {
    double middle = (value_of(bits) + value_of(bits + 1)) / 2;
    assert_int_equal(half_of(nextafter(middle, 0)), bits);
    assert_int_equal(half_of(middle), bits + bits % 2);
    assert_int_equal(half_of(nextafter(middle, INFINITY)), bits + 1);
  }
}

static void integers_wrap_to_their_type_at_any_alignment(void **state) {
  (void)state;
  static const int64_t minus_two[] = {1, -2, -2, -2, -2, 254, 65534, 4294967294, -2};
  for (GmDtype dtype = GM_BOOL; dtype <= GM_UINT64; dtype++) {
    char cells[32] = {0};
    gm_store_integer(dtype, cells + 1, 1, -2);
    assert_int_equal(gm_load_integer(dtype, cells + 1, 1), minus_two[dtype]);
    assert_true(gm_load_integer(dtype, cells + 1, 0) == 0 && gm_load_integer(dtype, cells + 1, 2) == 0);
  }
  assert_true(gm_load_real(GM_UINT64, &(uint64_t){UINT64_MAX}, 0) == 0x1p64);
}

static void the_first_error_stays_and_is_valid_text(void **state) {
  (void)state;
  GmError error = {0};
  assert_false(gm_fail(&error, GM_BUSY, "%s", "\xc3\xa9 \xff \xc0\x80 \xed\xa0\x80 \xe2\x82"));
  gm_fail(&error, GM_INTERNAL, "later");
  assert_true(error.code == GM_BUSY && error.retry);
  assert_string_equal(error.message, "\xc3\xa9 ? ?? ??? ??");
}

static void an_error_survives_the_wire(void **state) {
  (void)state;
  GmError sent = {.line = 2,
                  .column = 15,
                  .step = 10,
                  .cuda = {"cudaSuccess", "cudaErrorIllegalAddress", "k", 700, true}},
          got;
  gm_fail(&sent, GM_CUDA_ERROR, "stray");
  GmWriter writer = {0};
  gm_write_error_reply(&writer, UINT64_MAX, &sent);
  GmMessage *reply = pass_through_socket(&writer);
  assert_true(reply->kind == GM_REPLY && reply->id == UINT64_MAX);
  assert_true(gm_text_is(gm_get(reply->failure, "code"), "cuda_error"));
  gm_error_read(reply->failure, &got);
  assert_true(got.code == GM_CUDA_ERROR && got.line == 2 && got.column == 15 && got.step == 10);
  assert_true(got.cuda.number == 700 && got.cuda.sticky);
  assert_string_equal(got.cuda.sync, "cudaErrorIllegalAddress");
  assert_string_equal(got.message, "stray");
  gm_message_free(reply);
}

static void a_slip_is_close_and_another_word_is_not(void **state) {
  (void)state;
  GmSuggestion slip = {.typed = {"setps", 5}}, other = {.typed = {"banana", 6}};
  static const char *const names[] = {"seed", "steps", "start"};
  for (int i = 0; i < 3; i++) {
    gm_suggestion_offer(&slip, names[i]);
    gm_suggestion_offer(&other, names[i]);
  }
  assert_string_equal(slip.nearest, "steps");
  assert_true(gm_suggestion_is_close(&slip));
  assert_false(gm_suggestion_is_close(&other));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(float16_follows_ieee_754),
      cmocka_unit_test(integers_wrap_to_their_type_at_any_alignment),
      cmocka_unit_test(the_first_error_stays_and_is_valid_text),
      cmocka_unit_test(an_error_survives_the_wire),
      cmocka_unit_test(a_slip_is_close_and_another_word_is_not),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
