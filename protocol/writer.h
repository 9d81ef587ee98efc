// Builds one outgoing message. Running out of memory sets `failed` and makes later calls do nothing, so a
// caller checks once, at the end. All zeros is an empty writer.
#ifndef GPUMAT_PROTOCOL_WRITER_H
#define GPUMAT_PROTOCOL_WRITER_H

#include "protocol/array.h"

typedef struct {
  char *bytes;
  size_t size, capacity;
  int *fds; // owned; they travel with the first byte
  int fd_count;
  bool failed;
} GmWriter;

bool gm_writer_reserve(GmWriter *writer, size_t size); // for that many more bytes; failing spoils nothing
void gm_writer_free(GmWriter *writer);                 // leaves it empty and usable

// Heads of messages. One map must follow each: the parameters, or the result.
void gm_write_request_head(GmWriter *writer, uint64_t id, const char *method);
void gm_write_notification_head(GmWriter *writer, const char *method);
void gm_write_result_head(GmWriter *writer, uint64_t id);
void gm_write_error_reply(GmWriter *writer, uint64_t id, const GmError *error); // a whole message

void gm_write_nil(GmWriter *writer);
void gm_write_bool(GmWriter *writer, bool value);
void gm_write_integer(GmWriter *writer, int64_t value);
void gm_write_unsigned(GmWriter *writer, uint64_t value);
void gm_write_real(GmWriter *writer, double value);
void gm_write_string(GmWriter *writer, const char *text);
void gm_write_text(GmWriter *writer, GmText text);
void gm_write_list(GmWriter *writer, size_t count);
void gm_write_map(GmWriter *writer, size_t count);
void gm_write_value(GmWriter *writer, const GmValue *value);
void gm_write_error(GmWriter *writer, const GmError *error);
void gm_write_element(GmWriter *writer, GmDtype dtype, const void *data, int64_t index); // a plain number

// A map that counts its own entries: gm_write_key before each value.
typedef struct {
  size_t at;
  uint32_t count;
} GmOpenMap;
GmOpenMap gm_open_map(GmWriter *writer);
void gm_write_key(GmWriter *writer, GmOpenMap *map, const char *key);
void gm_write_text_key(GmWriter *writer, GmOpenMap *map, GmText key);

void gm_writer_attach(GmWriter *writer, int fd); // a duplicate of it

// The last entry of a message's parameters or result: `fds`, if any descriptor was attached.
void gm_write_fd_count(GmWriter *writer, GmOpenMap *map);

// Inline if `fd` is negative; otherwise attaches a duplicate of the descriptor.
void gm_write_dense(GmWriter *writer, const GmDense *dense);
void gm_write_dense_in_buffer(GmWriter *writer, const GmDense *dense); // by `buffer` and `offset` alone
void gm_write_array(GmWriter *writer, const GmArray *array);

// Writes an inline array of this type and shape, and returns where its bytes go: valid until the next write.
void *gm_write_dense_space(GmWriter *writer, const GmDense *dense);

void gm_write_encoded(GmWriter *writer, const void *bytes, size_t size); // bytes that are MessagePack already

// An inline array up to its bytes, for a caller that sends those itself.
void gm_write_dense_head(GmWriter *writer, const GmDense *dense);

#endif
