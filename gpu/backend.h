// Memory, compiling and launching: all that the worker knows of a device. cuda/ and cpu/ implement it.
#ifndef GPUMAT_GPU_BACKEND_H
#define GPUMAT_GPU_BACKEND_H

#include "gpu/jobs/common/status.h"
#include "protocol/integers.h"
#include "protocol/writer.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WARP = 32 }; // threads

typedef struct Module Module;
typedef struct Kernel Kernel;

typedef struct {
  char label[16]; // "cuda:0" or "cpu"
  char name[256];
  int architecture;               // 90 for sm_90; 0 for the CPU
  int ordinal;                    // CUDA's number for it, which need not be the label's
  int gpu_count;                  // that CUDA finds; set even if this one cannot be opened
  int processors;                 // multiprocessors, or the CPU threads that jobs may use
  int64_t memory_bytes;           // that jobs may use
  int64_t shared_bytes_per_block; // the most that a launch may ask for
} DeviceFacts;

// Grids and blocks have one axis. On the CPU, `blocks` is the number of threads and the rest is ignored.
typedef struct {
  int64_t blocks;
  int threads;
  size_t shared_bytes;
  bool cooperative;  // all blocks are resident at once, as a grid barrier needs
  size_t args_bytes; // if given, a quick job's launch that is repeated exactly gets cheaper
} Launch;

// The launch of a user's own kernel.
typedef struct {
  unsigned grid[3], block[3];
  size_t shared_bytes;
} Geometry;

// What a lane keeps in device memory, all zero when a job begins.
typedef struct {
  Status status;
  unsigned counter;
} JobWords;

// Each back end has its own definition of these.
typedef struct Device Device;
typedef struct Stream Stream; // one lane's queue of work; only the lane's thread uses it

// A kernel as the device knows it. The figures are 0 on the CPU.
typedef struct {
  char name[64];
  const char *symbol; // read only by `find`: its name in the code, or NULL if that is `name`
  void *handle;
  int registers, most_threads;
  size_t shared_bytes, local_bytes; // static shared memory of a block; stack of a thread
} Function;

// How the child process is to compile for a device.
typedef struct {
  char identity[4096]; // all but the source that shapes the code; empty if there is no compiler
  char path[4096];     // of the program or library
  char target[16];
} Compiler;

// out = left x right, for a library to work out: row-major, in float32 or float64.
typedef struct {
  GmDtype dtype;
  int64_t rows, columns, terms;
  struct Factor {
    const void *cells;
    int64_t stride;
    bool is_transposed;
  } left, right;
  const int32_t *starts, *indices; // if set, left is sparse with these rows, and right is a vector
  int64_t entries;
  void *out, *room;
  bool adds_to_out; // of a dense product
} Product;

enum { COMPILER_OUTPUT_FD = 3 };

// Calls that take an error set it when they fail. Those on a stream are ordered, and may return early.
typedef struct {
  const char *name;
  bool host_memory; // the host may read and write "device memory", and calls finish before they return

  Device *(*open)(int ordinal, DeviceFacts *facts, Compiler *compiler, GmError *error);
  void (*describe)(Device *device, GmWriter *writer, GmOpenMap *facts);

  void *(*alloc)(Device *device, size_t bytes, GmError *error); // NULL with no error: memory is full
  void (*free)(Device *device, void *memory);                   // may wait for every running kernel
  int64_t (*free_bytes)(Device *device);

  // Waits and long copies watch `cancelled`. A stream lasts as long as the process.
  Stream *(*new_stream)(Device *device, const atomic_bool *cancelled, GmError *error);
  JobWords *(*begin_job)(Stream *stream, GmError *error);
  // As begin_job, for several jobs whose kernels are not timed. Gives NULL if it would have to wait. May be
  // NULL.
  JobWords *(*begin_quick_jobs)(Stream *stream);
  // Whether a kernel soon set this word of `readback`. If so, nothing but end_job waits for it any longer.
  bool (*await_signal)(Stream *stream, const unsigned *word);
  bool (*lower_priority)(Stream *stream, GmError *error); // until the job ends
  void (*interrupt)(Stream *stream); // from any thread, after setting `cancelled`; may be NULL
  bool (*wait)(Stream *stream, Status *status, GmError *error); // reads the status too, unless NULL
  // Stops what a failed job left running. Gives the seconds from its first launch to its last.
  double (*end_job)(Stream *stream, GmError *error);

  void *(*readback)(Stream *stream,
                    size_t bytes); // see job_alloc_readback; gives NULL if there is no room; may be NULL
  bool (*fill)(Stream *stream, void *to, int byte, size_t bytes, GmError *error);
  bool (*copy)(Stream *stream, void *to, const void *from, size_t bytes, GmError *error);
  bool (*upload)(Stream *stream, void *to, const GmDense *from, GmError *error);
  bool (*download)(Stream *stream, void *host, const void *from, size_t bytes, GmError *error);

  // Locks host memory, so that `copy` can take it at the full speed of the bus. NULL on the CPU.
  bool (*pin)(Device *device, void *memory, size_t bytes);
  void (*unpin)(Device *device, void *memory); // may wait for every running kernel
  // Writes a file from its start. NULL on the CPU.
  bool (*download_to_file)(Stream *stream, int fd, const void *from, size_t bytes, GmError *error);
  // As upload, but it runs beside the stream's kernels, and is done on return. NULL on the CPU.
  bool (*upload_beside)(Stream *stream, void *to, const GmDense *from, bool is_pinned, GmError *error);

  // In the child: from standard input to COMPILER_OUTPUT_FD, with complaints on standard error.
  int (*compile)(const char *path, const char *target);
  void *(*load)(Device *device, const void *image, size_t bytes, GmError *error);
  void (*unload)(Device *device, void *code); // may wait for every running kernel
  bool (*find)(Device *device, void *code, Function *function, GmError *error); // by function->name
  int (*resident_blocks)(Device *device, const Function *function, int threads, size_t shared_bytes,
                         GmError *error);
  bool (*launch)(Stream *stream, const Function *function, Launch launch, const void *args, GmError *error);

  // Loads the library for such a product. Gives the bytes that it needs as `room`, or -1 if there is none.
  // Without `out`, it only tells whether there is one.
  int64_t (*room_to_multiply)(Stream *stream, const Product *product);
  bool (*multiply)(Stream *stream, const Product *product, GmError *error);

  // For CUDA source that is not ours; NULL on the CPU.
  bool (*find_compiler)(int architecture, Compiler *compiler, GmError *error); // needs no GPU; 0 for any
  int (*compile_foreign)(const char *path, const char *target);                // see foreign.h
  void *(*alloc_fenced)(Device *device, size_t bytes); // never freed; NULL if it cannot be done
  // Waits without heeding a cancel. The job's time becomes that of this launch alone.
  bool (*run_foreign)(Stream *stream, const Function *function, Geometry geometry, void **args,
                      GmError *error);
  int (*driver_version)(void); // 13000 for CUDA 13.0; 0 if there is no driver
} Backend;

extern const Backend cpu_backend, cuda_backend;

#endif
