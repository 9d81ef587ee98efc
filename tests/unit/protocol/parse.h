// A request as a reader would hand it over.
#ifndef GPUMAT_TESTS_PROTOCOL_PARSE_H
#define GPUMAT_TESTS_PROTOCOL_PARSE_H

#include "protocol/channel.h"
#include "support/notation.h"

#include <sys/socket.h>
#include <unistd.h>

// Frees the writer.
static inline GmMessage *pass_through_socket(GmWriter *writer) {
  int ends[2];
  assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
  assert_int_equal(gm_send(ends[0], writer, &(size_t){0}, 0), GM_IO_DONE);
  GmReader *reader = gm_reader_new((GmFrameLimits){1 << 16, 1 << 16, 32});
  GmError error = {0};
  GmMessage *message;
  assert_int_equal(gm_reader_fill(reader, ends[1], 0, &error), GM_IO_DONE);
  assert_int_equal(gm_reader_next(reader, &message, &(uint64_t){0}, &error), GM_NEXT_MESSAGE);
  gm_reader_free(reader);
  gm_writer_free(writer);
  close(ends[0]);
  close(ends[1]);
  return message;
}

static inline GmMessage *parse_request(const char *method, const char *params, ...) {
  GmWriter writer = {0};
  va_list arguments;
  va_start(arguments, params);
  gm_write_request_head(&writer, 1, method);
  test_vwrite(&writer, params, arguments);
  va_end(arguments);
  return pass_through_socket(&writer);
}

#endif
