// Bytes keep their order, whichever way they go.
#include "parse.h"

#include "protocol/hatch.h"

#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>

enum { RACING_MESSAGES = 2000 };

typedef struct {
  int ends[2];
  GmHatch *sender, *receiver;
  GmReader *reader;
} Wire;

static Wire open_wire(void) {
  int memory;
  Wire wire = {.sender = gm_hatch_make(&memory), .reader = gm_reader_new((GmFrameLimits){8 << 20, 1000, 8})};
  assert_non_null(wire.sender);
  assert_non_null(wire.receiver = gm_hatch_join(memory));
  close(memory);
  assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, wire.ends), 0);
  return wire;
}

static void close_wire(Wire *wire) {
  gm_hatch_free(wire->sender);
  gm_hatch_free(wire->receiver);
  gm_reader_free(wire->reader);
  close(wire->ends[0]);
  close(wire->ends[1]);
}

static bool post(Wire *wire, uint64_t id, size_t padding, bool with_fd) {
  static const char zeros[GM_HATCH_BYTES];
  GmWriter writer = {0};
  gm_write_request_head(&writer, id, "sum");
  GmOpenMap params = gm_open_map(&writer);
  gm_write_key(&writer, &params, "padding");
  gm_write_text(&writer, (GmText){zeros, padding});
  if (with_fd)
    gm_writer_attach(&writer, STDERR_FILENO);
  gm_write_fd_count(&writer, &params);
  bool sent = gm_hatch_send(wire->sender, true, wire->ends[0], &writer, &(size_t){0}) == GM_IO_DONE;
  gm_writer_free(&writer);
  return sent;
}

static bool socket_is_empty(const Wire *wire) {
  int unread;
  assert_int_equal(ioctl(wire->ends[1], FIONREAD, &unread), 0);
  return unread == 0;
}

static void expect(Wire *wire, uint64_t id, int fd_count) {
  GmMessage *message;
  GmError error = {0};
  while (gm_reader_next(wire->reader, &message, &(uint64_t){0}, &error) == GM_NEXT_NONE) {
    gm_hatch_open(wire->receiver, wire->reader);
    sched_yield();
    assert_in_range(gm_hatch_fill(wire->receiver, wire->reader, wire->ends[1], &error), GM_IO_DONE,
                    GM_IO_AGAIN);
  }
  assert_non_null(message);
  assert_int_equal(message->id, id);
  assert_int_equal(message->fd_count, fd_count);
  gm_message_free(message);
}

static void it_takes_one_write_and_the_socket_takes_the_next(void **state) {
  (void)state;
  Wire wire = open_wire();
  for (uint64_t id = 0; id < 6; id += 2) {
    gm_hatch_open(wire.receiver, wire.reader);
    assert_true(post(&wire, id, id * 25000, false));
    assert_true(gm_hatch_is_full(wire.receiver) && socket_is_empty(&wire));
    assert_true(post(&wire, id + 1, 0, true));
    assert_false(socket_is_empty(&wire));
    expect(&wire, id, 0);
    expect(&wire, id + 1, 1);
  }
  close_wire(&wire);
}

static void it_is_not_used_once_shut_or_to_overtake(void **state) {
  (void)state;
  Wire wire = open_wire();
  gm_hatch_open(wire.receiver, wire.reader);
  assert_int_equal(gm_hatch_fill(wire.receiver, wire.reader, wire.ends[1], &(GmError){0}), GM_IO_AGAIN);
  assert_true(post(&wire, 1, 0, false));
  assert_false(socket_is_empty(&wire));
  gm_hatch_open(wire.receiver, wire.reader);
  assert_true(post(&wire, 2, 0, false));
  assert_false(gm_hatch_is_full(wire.receiver));
  expect(&wire, 1, 0);
  expect(&wire, 2, 0);
  close_wire(&wire);
}

static void descriptors_and_long_writes_go_by_the_socket(void **state) {
  (void)state;
  Wire wire = open_wire();
  for (int with_fd = 0; with_fd <= 1; with_fd++) {
    gm_hatch_open(wire.receiver, wire.reader);
    assert_true(post(&wire, 1, with_fd ? 0 : GM_HATCH_BYTES, with_fd));
    assert_false(gm_hatch_is_full(wire.receiver));
    expect(&wire, 1, with_fd);
  }
  close_wire(&wire);
}

static void last_words_come_before_the_end_of_the_stream(void **state) {
  (void)state;
  Wire wire = open_wire();
  gm_hatch_open(wire.receiver, wire.reader);
  assert_true(post(&wire, 1, 0, false));
  shutdown(wire.ends[0], SHUT_WR);
  expect(&wire, 1, 0);
  assert_int_equal(gm_hatch_fill(wire.receiver, wire.reader, wire.ends[1], &(GmError){0}), GM_IO_CLOSED);
  close_wire(&wire);
}

static void *send_many(void *opaque) {
  Wire *wire = opaque;
  for (uint64_t id = 0; id < RACING_MESSAGES && post(wire, id, id * 37 % 5000, false); id++)
    if (id % 3 > 0)
      sched_yield();
  shutdown(wire->ends[0], SHUT_WR);
  return NULL;
}

static void order_holds_in_a_race(void **state) {
  (void)state;
  Wire wire = open_wire();
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, send_many, &wire), 0);
  for (uint64_t id = 0; id < RACING_MESSAGES; id++)
    expect(&wire, id, 0);
  pthread_join(thread, NULL);
  close_wire(&wire);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(it_takes_one_write_and_the_socket_takes_the_next),
      cmocka_unit_test(it_is_not_used_once_shut_or_to_overtake),
      cmocka_unit_test(descriptors_and_long_writes_go_by_the_socket),
      cmocka_unit_test(last_words_come_before_the_end_of_the_stream),
      cmocka_unit_test(order_holds_in_a_race),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
