// The one list of error codes, and the error that every layer reports.
#ifndef GPUMAT_PROTOCOL_ERROR_H
#define GPUMAT_PROTOCOL_ERROR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// Constant, name on the wire, and whether the same request may work later.
#define GM_ERROR_LIST(X)                                                                                     \
  X(GM_BAD_REQUEST, "bad_request", false)                                                                    \
  X(GM_BAD_FORMULA, "bad_formula", false)                                                                    \
  X(GM_OUT_OF_BOUNDS, "out_of_bounds", false)                                                                \
  X(GM_DIVISION_BY_ZERO, "division_by_zero", false)                                                          \
  X(GM_EMPTY, "empty", false)                                                                                \
  X(GM_DIVERGED, "diverged", false)                                                                          \
  X(GM_NOT_FOUND, "not_found", false)                                                                        \
  X(GM_FORBIDDEN, "forbidden", false)                                                                        \
  X(GM_TOO_LARGE, "too_large", false)                                                                        \
  X(GM_BUSY, "busy", true)                                                                                   \
  X(GM_TIMEOUT, "timeout", false)                                                                            \
  X(GM_CANCELLED, "cancelled", false)                                                                        \
  X(GM_NO_DEVICE, "no_device", false)                                                                        \
  X(GM_OUT_OF_MEMORY, "out_of_memory", true)                                                                 \
  X(GM_COMPILE_FAILED, "compile_failed", false)                                                              \
  X(GM_CUDA_ERROR, "cuda_error", false)                                                                      \
  X(GM_WORKER_LOST, "worker_lost", true)                                                                     \
  X(GM_INTERNAL, "internal", false)                                                                          \
  X(GM_BAD_FILE, "bad_file", false)                                                                          \
  X(GM_NO_DAEMON, "no_daemon", true)

#define GM_ERROR_CONSTANT(constant, name, retry) constant,
typedef enum { GM_OK, GM_ERROR_LIST(GM_ERROR_CONSTANT) GM_CODE_COUNT } GmCode;
#undef GM_ERROR_CONSTANT

typedef struct {
  char launch[64], sync[64]; // CUDA's error names; both empty when CUDA is not the cause
  char kernel[64];
  int number;
  bool sticky; // the process can make no further CUDA call
} GmCudaDetail;

// All zeros means no error.
typedef struct {
  GmCode code;
  bool retry;
  int line, column; // from 1; 0 where they do not apply
  int64_t step;     // steps run; 0 where it does not apply
  GmCudaDetail cuda;
  char message[2048];
} GmError;

// For the way of every job, where zeroing the whole of a message that is never written would show.
static inline void gm_error_clear(GmError *error) { memset(error, 0, offsetof(GmError, message) + 1); }

const char *gm_code_name(GmCode code);
GmCode gm_code_named(const char *name); // GM_INTERNAL for an unknown name

// Records an error unless one is there already, since the first cause is the useful one. The message is made
// valid UTF-8. Always false, so that a caller can `return gm_fail(...)`.
bool gm_fail(GmError *error, GmCode code, const char *format, ...) __attribute__((format(printf, 3, 4)));
bool gm_fail_memory(GmError *error);

#endif
