// Framing, and which message a descriptor belongs to.
#include "parse.h"

#include "protocol/memfd.h"

#include <stdlib.h>

typedef struct {
  int ends[2];
  GmReader *reader;
  GmMessage *message;
  uint64_t id;
  GmError error;
} Wire;

static void open_wire(Wire *wire) {
  *wire = (Wire){.reader = gm_reader_new((GmFrameLimits){8 << 20, 1000, 8})};
  assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, wire->ends), 0);
}

static void close_wire(Wire *wire) {
  gm_message_free(wire->message);
  gm_reader_free(wire->reader);
  close(wire->ends[0]);
  close(wire->ends[1]);
}

// The next message in what has been sent so far.
static GmNext next(Wire *wire) {
  gm_message_free(wire->message);
  wire->error = (GmError){0};
  GmNext found;
  while ((found = gm_reader_next(wire->reader, &wire->message, &wire->id, &wire->error)) == GM_NEXT_NONE)
    if (gm_reader_fill(wire->reader, wire->ends[1], 0, &wire->error) != GM_IO_DONE)
      break;
  return found;
}

static void post(Wire *wire, const char *notation, const GmDense *x) {
  GmWriter writer = {0};
  test_write(&writer, notation, x);
  assert_int_equal(gm_send(wire->ends[0], &writer, &(size_t){0}, 0), GM_IO_DONE);
  gm_writer_free(&writer);
}

static void every_encoding_is_framed_a_byte_at_a_time(void **state) {
  (void)state;
  static const char frame[] =
      "\x94\x00\xcd\x01\x02\xc4\x03sum\x91\x81\xa1x\xdc\x00\x21"
      "\xc0\xc2\xc3\x7f\xff\x80\x90\xa0"
      "\xcc"
      "1"
      "\xce"
      "1234"
      "\xcf"
      "12345678"
      "\xd0"
      "1"
      "\xd1"
      "12"
      "\xd2"
      "1234"
      "\xd3"
      "12345678"
      "\xca"
      "1234"
      "\xcb"
      "12345678"
      "\xc5\0\1z\xc6\0\0\0\1z\xd9\1z\xda\0\1z\xdb\0\0\0\1z"
      "\xd4tz\xd5tzz\xd6tzzzz\xd7tzzzzzzzz\xd8tzzzzzzzzzzzzzzzz\xc7\1tz\xc8\0\1tz\xc9\0\0\0\1tz"
      "\xdd\0\0\0\1\1\xde\0\1\1\2\xdf\0\0\0\1\1\2";
  Wire wire;
  open_wire(&wire);
  for (size_t i = 0; i < sizeof frame - 1; i++) {
    assert_int_equal(next(&wire), GM_NEXT_NONE);
    assert_int_equal(write(wire.ends[0], frame + i, 1), 1);
  }
  assert_int_equal(next(&wire), GM_NEXT_MESSAGE);
  assert_int_equal(wire.message->id, 258);
  assert_true(gm_text_equals(wire.message->method, "sum"));
  assert_int_equal(gm_count(gm_get(wire.message->params, "x")), 33);
  close_wire(&wire);
}

static void long_and_short_frames_can_follow_each_other(void **state) {
  (void)state;
  static const int64_t sizes[] = {10, 3000000, 0, 65500, 65536, 70000, 5, 1000000};
  enum { FRAMES = sizeof sizes / sizeof sizes[0] };
  char *cells = malloc(3000000 + FRAMES);
  assert_non_null(cells);
  for (int i = 0; i < 3000000 + FRAMES; i++)
    cells[i] = (char)(i % 127);
  GmWriter writer = {0};
  for (int i = 0; i < FRAMES; i++)
    test_write(&writer, "[0, %d, 'sum', [{x: %A}]]", i, TEST_ARRAY(GM_UINT8, cells + i, sizes[i]));
  Wire wire;
  open_wire(&wire);
  size_t sent = 0;
  for (int i = 0; i < FRAMES; i++) {
    while (next(&wire) == GM_NEXT_NONE)
      gm_send(wire.ends[0], &writer, &sent, 0);
    assert_int_equal(wire.id, i);
    assert_true(gm_texts_equal(gm_text(gm_get(gm_get(wire.message->params, "x"), "data")),
                               (GmText){cells + i, (size_t)sizes[i]}));
  }
  gm_writer_free(&writer);
  free(cells);
  close_wire(&wire);
}

static void a_limit_is_met_before_the_bytes_arrive(void **state) {
  (void)state;
  static const char *const frames[] = {"\x94\x01\x05\xdc\x03\xe9", "\x94\x01\x05\xc6\x01\x01\x01\x01",
                                       "\x94\x01\x05\x91\x91\x91\x91\x91\x91\x91\x91"};
  for (size_t i = 0; i < sizeof frames / sizeof frames[0]; i++) {
    Wire wire;
    open_wire(&wire);
    assert_true(write(wire.ends[0], frames[i], strlen(frames[i])) > 0);
    assert_int_equal(next(&wire), GM_NEXT_BROKEN);
    assert_true(wire.id == 5 && wire.error.code == GM_TOO_LARGE);
    close_wire(&wire);
  }
}

static void a_whole_frame_that_is_no_message_is_skipped(void **state) {
  (void)state;
  static const char *const wrong[] = {
      "[]", "[7, 1, 'a', []]", "[0, -1, 'a', []]", "[0, 1, 2, []]", "[0, 1, 'a', [{}, {}]]", "[1, 1, nil]"};
  static const char *const right[] = {"[0, 9, 'a']",      "[0, 9, 'a', []]", "[0, 9, 'a', [nil]]",
                                      "[0, 9, 'a', nil]", "[0, 9, 'a', {}]", "[0, 9, 'a', [{}]]"};
  Wire wire;
  open_wire(&wire);
  for (size_t i = 0; i < sizeof wrong / sizeof wrong[0]; i++) {
    post(&wire, wrong[i], NULL);
    post(&wire, right[i], NULL);
    assert_int_equal(next(&wire), GM_NEXT_REFUSED);
    assert_int_equal(next(&wire), GM_NEXT_MESSAGE);
    assert_true(wire.message->id == 9 && wire.message->params->type == MSGPACK_OBJECT_MAP);
  }
  close_wire(&wire);
}

static void post_with_file(Wire *wire, const char *notation, const char *content) {
  GmDense x = *TEST_ARRAY(GM_UINT8, NULL, 1);
  x.fd = gm_memfd_of(content, 1, &(GmError){0});
  post(wire, notation, &x);
  close(x.fd);
}

static void a_descriptor_that_is_not_claimed_reaches_no_later_message(void **state) {
  (void)state;
  Wire wire;
  open_wire(&wire);
  post(&wire, "[0, 1, 'a', [{}]]", NULL);
  post_with_file(&wire, "[0, 2, 'a', [{x: %A}]]", "A");
  post(&wire, "[0, 3, 'a', [{}]]", NULL);
  post_with_file(&wire, "[0, 4, 'a', [{x: %A, fds: 1}]]", "B");
  post(&wire, "[0, 5, 'a', [{fds: 1}]]", NULL);
  for (int id = 1; id <= 4; id++) {
    assert_int_equal(next(&wire), GM_NEXT_MESSAGE);
    assert_int_equal(wire.message->fd_count, id == 4);
  }
  char content;
  assert_int_equal(pread(wire.message->fds[0], &content, 1, 0), 1);
  assert_int_equal(content, 'B');
  assert_int_equal(next(&wire), GM_NEXT_REFUSED);
  assert_int_equal(gm_reader_held_fds(wire.reader), 0);
  close_wire(&wire);
}

// Each turn reads once, as the daemon does. Gives the id of the last whole message, or 0.
static uint64_t read_in_room(Wire *wire, GmReadingRoom *room, int most_messages) {
  uint64_t last = 0;
  gm_reader_borrow(wire->reader, room);
  assert_int_equal(gm_reader_fill(wire->reader, wire->ends[1], 0, &wire->error), GM_IO_DONE);
  GmMessage *message;
  while (most_messages-- > 0 &&
         gm_reader_next(wire->reader, &message, &wire->id, &wire->error) == GM_NEXT_MESSAGE) {
    gm_message_free(wire->message);
    wire->message = message;
    last = message->id;
  }
  assert_true(gm_reader_give_back(wire->reader));
  memset(room, 0xc1, sizeof *room);
  return last;
}

static void readers_that_share_a_buffer_keep_what_they_have_not_taken(void **state) {
  (void)state;
  static GmReadingRoom room;
  static uint8_t cells[100000];
  for (size_t i = 0; i < sizeof cells; i++)
    cells[i] = (uint8_t)(i % 251);
  Wire brief, lengthy;
  open_wire(&brief);
  open_wire(&lengthy);
  post(&brief, "[0, 1, 'sum', [{}]]", NULL);
  post(&brief, "[0, 2, 'sum', [{}]]", NULL);
  post(&lengthy, "[0, 7, 'sum', [{x: %A}]]", TEST_ARRAY(GM_UINT8, cells, sizeof cells));
  assert_int_equal(read_in_room(&brief, &room, 1), 1);
  assert_int_equal(read_in_room(&lengthy, &room, 9), 0);
  post(&brief, "[0, 3, 'sum', [{}]]", NULL);
  assert_int_equal(read_in_room(&brief, &room, 1), 2);
  assert_int_equal(next(&brief), GM_NEXT_MESSAGE);
  assert_int_equal(brief.id, 3);
  assert_int_equal(read_in_room(&lengthy, &room, 9), 7);
  assert_memory_equal(gm_text(gm_get(gm_get(lengthy.message->params, "x"), "data")).bytes, cells,
                      sizeof cells);
  close_wire(&brief);
  close_wire(&lengthy);
}

static void a_writer_fails_rather_than_wrap_a_length(void **state) {
  (void)state;
  GmWriter writer = {0};
  assert_null(gm_write_dense_space(&writer, TEST_ARRAY(GM_UINT8, NULL, INT64_C(1) << 32)));
  assert_true(writer.failed);
  gm_writer_free(&writer);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_encoding_is_framed_a_byte_at_a_time),
      cmocka_unit_test(long_and_short_frames_can_follow_each_other),
      cmocka_unit_test(a_limit_is_met_before_the_bytes_arrive),
      cmocka_unit_test(a_whole_frame_that_is_no_message_is_skipped),
      cmocka_unit_test(a_descriptor_that_is_not_claimed_reaches_no_later_message),
      cmocka_unit_test(readers_that_share_a_buffer_keep_what_they_have_not_taken),
      cmocka_unit_test(a_writer_fails_rather_than_wrap_a_length),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
