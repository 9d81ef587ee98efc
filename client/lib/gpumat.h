// libgpumat: runs jobs on a gpumat daemon. It never prints, exits or changes how signals are handled.
//
// A client and its requests are for one thread at a time; a reply is independent of them. Wherever a function
// takes an `error`, that may be NULL, and is written only on failure.
#ifndef GPUMAT_H
#define GPUMAT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct GpumatClient GpumatClient;
typedef struct GpumatRequest GpumatRequest;
typedef struct GpumatReply GpumatReply;
typedef struct GpumatValue GpumatValue;
typedef struct GpumatBuffer GpumatBuffer;

typedef struct {
  char code[32]; // "bad_formula", "no_daemon", ...
  char message[2048];
  bool retry;       // the same request may work later
  int line, column; // from 1; 0 where they do not apply
  int64_t step;
  struct {
    char launch[64], sync[64]; // CUDA's error names; both empty unless CUDA is the cause
    char kernel[64];
    int number;
    bool sticky;
  } cuda;
} GpumatError;

enum { GPUMAT_MAX_RANK = 8 };

// Row-major, in the machine's byte order.
typedef struct {
  const char *dtype; // NumPy's name: "bool", "int8" to "uint64", "float16" to "float64"
  int rank;
  int64_t shape[GPUMAT_MAX_RANK];
  const void *data;
} GpumatArray;

// ---- Connecting

enum { GPUMAT_PRIVATE = 1 }; // pass over the system service

// Uses `socket`; if that is NULL, $GPUMAT_SOCKET, else the system service, else a private daemon, which it
// starts if need be. NULL on failure.
GpumatClient *gpumat_connect(const char *socket, unsigned flags, GpumatError *error);
void gpumat_close(GpumatClient *client); // the daemon stops its unfinished jobs; accepts NULL

// ---- Building a request. Nothing here needs checking: the first failure is reported when it is sent.

GpumatRequest *gpumat_request(GpumatClient *client, const char *method);
void gpumat_request_free(GpumatRequest *request); // only for one that is never sent; accepts NULL

// Each adds a parameter, an entry of the open map, or an item of the open list (where `key` is NULL).
void gpumat_add_nil(GpumatRequest *request, const char *key);
void gpumat_add_bool(GpumatRequest *request, const char *key, bool value);
void gpumat_add_integer(GpumatRequest *request, const char *key, int64_t value);
void gpumat_add_unsigned(GpumatRequest *request, const char *key, uint64_t value);
void gpumat_add_real(GpumatRequest *request, const char *key, double value);
void gpumat_add_text(GpumatRequest *request, const char *key, const char *text);
void gpumat_add_kept(GpumatRequest *request, const char *key, const char *name);
void gpumat_add_array(GpumatRequest *request, const char *key, const GpumatArray *array); // copies the data

// The elements lie in a regular file or memfd, from `offset` on, and `array->data` is unused. The daemon
// reads them itself, unless the socket is forwarded. The caller may close `fd` at once.
void gpumat_add_file(GpumatRequest *request, const char *key, const GpumatArray *array, int fd,
                     int64_t offset);

// What is added until the matching gpumat_end goes inside. A ragged array is a map of `values` and `offsets`.
void gpumat_begin_map(GpumatRequest *request, const char *key);
void gpumat_begin_list(GpumatRequest *request, const char *key, size_t count);
void gpumat_end(GpumatRequest *request);

// ---- Shared buffers: memory that is registered with the daemon once, and that a GPU then reads and writes
// directly. On a forwarded socket they are ordinary memory, and the same calls send and receive bytes.

GpumatBuffer *gpumat_buffer_new(GpumatClient *client, size_t bytes, GpumatError *error); // zeroed, or NULL
void *gpumat_buffer_data(const GpumatBuffer *buffer);                                    // aligned to a page

// Before or after its client is closed. Jobs and replies that still use the memory keep it. Accepts NULL.
void gpumat_buffer_free(GpumatBuffer *buffer);

// `array->data` points into the buffer. Nothing is copied, so leave the elements alone until the reply.
void gpumat_add_shared(GpumatRequest *request, const char *key, const GpumatArray *array,
                       GpumatBuffer *buffer);

// Lets a job write its result arrays of over 64 KiB, as far as they fit, into these bytes of the buffer. Read
// them with gpumat_array as usual; they last until those bytes are next written.
void gpumat_reply_into(GpumatRequest *request, GpumatBuffer *buffer, size_t offset, size_t bytes);

// ---- Calling

// Sends the request and frees it, whatever happens. NULL on failure, be it the job's or the connection's.
GpumatReply *gpumat_call(GpumatRequest *request, GpumatError *error);

// The two halves of gpumat_call, for any number of requests at once. gpumat_send gives an id, or 0 on
// failure. Wait once for each id, in any order.
uint32_t gpumat_send(GpumatRequest *request, GpumatError *error);
GpumatReply *gpumat_wait(GpumatClient *client, uint32_t id, GpumatError *error);

// Whether gpumat_wait would return at once. It waits this long to know (no limit if negative), or until a
// signal.
bool gpumat_ready(GpumatClient *client, uint32_t id, int milliseconds);

// Asks that a job stop. Wait for it as usual: it fails with "cancelled", unless it had ended.
bool gpumat_cancel(GpumatClient *client, uint32_t id, GpumatError *error);

// Hears of jobs sent with the parameter `progress`, from inside the calls above, and must not use the client.
// `residual` is NaN where there is none.
typedef void GpumatProgress(void *context, uint32_t id, int64_t done, int64_t total, double residual);
void gpumat_on_progress(GpumatClient *client, GpumatProgress *callback, void *context);

// ---- Reading a result. Values and arrays live as long as their reply. A NULL value stands for an absent
// one.

const GpumatValue *gpumat_result(const GpumatReply *reply);
void gpumat_reply_free(GpumatReply *reply); // accepts NULL

typedef enum {
  GPUMAT_NIL,
  GPUMAT_BOOL,
  GPUMAT_INTEGER,
  GPUMAT_UNSIGNED, // an integer above INT64_MAX
  GPUMAT_REAL,
  GPUMAT_TEXT,
  GPUMAT_LIST,
  GPUMAT_MAP,
  GPUMAT_ARRAY
} GpumatKind;

GpumatKind gpumat_kind(const GpumatValue *value);

const GpumatValue *gpumat_get(const GpumatValue *map, const char *key);
size_t gpumat_count(const GpumatValue *list_or_map);
const GpumatValue *gpumat_item(const GpumatValue *list_or_map, size_t index);
const GpumatValue *gpumat_key(const GpumatValue *map, size_t index);

// For a value that they cannot hold, these give false, the fallback, NaN and an empty text.
bool gpumat_bool(const GpumatValue *value);
int64_t gpumat_integer(const GpumatValue *value, int64_t fallback);
uint64_t gpumat_unsigned(const GpumatValue *value, uint64_t fallback);
double gpumat_real(const GpumatValue *value);                      // integers too
const char *gpumat_text(const GpumatValue *value, size_t *length); // not terminated

// The data is read-only, and aligned for its type. A number or a list of numbers reads as an array too.
bool gpumat_array(GpumatReply *reply, const GpumatValue *value, GpumatArray *array, GpumatError *error);

#ifdef __cplusplus
}
#endif

#endif
