// Products by cuBLAS and cuSPARSE, each loaded on first use. The few calls are declared here, so that
// building needs neither. Their bits repeat: each job brings its own workspace, and no algorithm uses atomics
// or TF32.
#include "gpu/cuda/cuda.h"
#include "gpu/cuda/nvrtc.h"

#include <dlfcn.h>
#include <string.h>

enum {
  BLAS_ROOM = 32 << 20,
  PEDANTIC_MATH = 2, // which no environment variable turns into a narrower type
  INDEX_32 = 2,
  REPEATABLE_SPMV = 3, // CUSPARSE_SPMV_CSR_ALG2
};

typedef int Gemm(void *, int, int, int, int, int, const void *, const void *, int, const void *, int,
                 const void *, void *, int);
typedef int Spmv(void *, int, const void *, void *, void *, const void *, void *, int, int, void *);

// A handle has one stream at a time, so it is used under the mutex.
typedef struct {
  pthread_mutex_t mutex;
  bool is_tried;
  void *handle;
  int (*create)(void **), (*set_stream)(void *, cudaStream_t);
} Library;

// A library belongs to the process, as does the device.
static struct {
  Library library;
  int (*set_math)(void *, int), (*set_room)(void *, void *, size_t);
  Gemm *narrow, *wide;
} blas = {{PTHREAD_MUTEX_INITIALIZER}};

static struct {
  Library library;
  int (*new_matrix)(void **, int64_t, int64_t, int64_t, const void *, const void *, const void *, int, int,
                    int, int);
  int (*new_vector)(void **, int64_t, const void *, int), (*free_matrix)(void *), (*free_vector)(void *);
  Spmv *room, *multiply;
} sparse = {{PTHREAD_MUTEX_INITIALIZER}};

typedef struct {
  const char *name;
  void *slot;
} Call;

static const Call BLAS_CALLS[] = {{"cublasCreate_v2", &blas.library.create},
                                  {"cublasSetStream_v2", &blas.library.set_stream},
                                  {"cublasSetMathMode", &blas.set_math},
                                  {"cublasSetWorkspace_v2", &blas.set_room},
                                  {"cublasSgemm_v2", &blas.narrow},
                                  {"cublasDgemm_v2", &blas.wide},
                                  {NULL}};

static const Call SPARSE_CALLS[] = {{"cusparseCreate", &sparse.library.create},
                                    {"cusparseSetStream", &sparse.library.set_stream},
                                    {"cusparseCreateCsr", &sparse.new_matrix},
                                    {"cusparseCreateDnVec", &sparse.new_vector},
                                    {"cusparseDestroySpMat", &sparse.free_matrix},
                                    {"cusparseDestroyDnVec", &sparse.free_vector},
                                    {"cusparseSpMV_bufferSize", &sparse.room},
                                    {"cusparseSpMV", &sparse.multiply},
                                    {NULL}};

// A library that is there but cannot start, as for want of memory, is tried again by the next job.
static bool is_ready(Library *library, const char *name, const Call *call) {
  if (!library->is_tried) {
    library->is_tried = true;
    void *code = open_toolkit_library(name), *function;
    for (; code && call->name && (function = dlsym(code, call->name)); call++)
      memcpy(call->slot, (void *)&function, sizeof function);
    if (call->name)
      library->create = NULL;
  }
  if (library->create && !library->handle && library->create(&library->handle) != 0) {
    library->handle = NULL;
    (void)cudaGetLastError();
  }
  return library->handle;
}

static const void *number(const Product *product, int value) {
  static const float narrow[] = {0, 1};
  static const double wide[] = {0, 1};
  return product->dtype == GM_FLOAT32 ? (const void *)&narrow[value] : &wide[value];
}

// cuBLAS is column-major, so it is asked for the transpose: right times left.
static int multiply_dense(const Product *p) {
  void *handle = blas.library.handle;
  int status = blas.set_math(handle, PEDANTIC_MATH);
  status = status ? status : blas.set_room(handle, p->room, BLAS_ROOM);
  return status ? status
                : (p->dtype == GM_FLOAT32 ? blas.narrow : blas.wide)(
                      handle, p->right.is_transposed, p->left.is_transposed, (int)p->columns, (int)p->rows,
                      (int)p->terms, number(p, 1), p->right.cells, (int)p->right.stride, p->left.cells,
                      (int)p->left.stride, number(p, p->adds_to_out), p->out, (int)p->columns);
}

static int call_sparse(Spmv *call, const Product *p, void *last) {
  void *matrix = NULL, *from = NULL, *to = NULL;
  int type = p->dtype == GM_FLOAT64;
  int status = sparse.new_matrix(&matrix, p->rows, p->terms, p->entries, p->starts, p->indices, p->left.cells,
                                 INDEX_32, INDEX_32, 0, type);
  status = status ? status : sparse.new_vector(&from, p->terms, p->right.cells, type);
  status = status ? status : sparse.new_vector(&to, p->rows, p->out, type);
  status = status ? status
                  : call(sparse.library.handle, 0, number(p, 1), matrix, from, number(p, 0), to, type,
                         REPEATABLE_SPMV, last);
  if (matrix)
    sparse.free_matrix(matrix);
  if (from)
    sparse.free_vector(from);
  if (to)
    sparse.free_vector(to);
  return status;
}

int64_t cuda_room_to_multiply(Stream *stream, const Product *product) {
  (void)stream;
  Library *library = product->starts ? &sparse.library : &blas.library;
  size_t room = BLAS_ROOM;
  pthread_mutex_lock(&library->mutex);
  bool can = product->starts ? is_ready(library, "libcusparse.so.12", SPARSE_CALLS) &&
                                   (!product->out || call_sparse(sparse.room, product, &room) == 0)
                             : is_ready(library, "libcublas.so." TOOLKIT_MAJOR, BLAS_CALLS);
  pthread_mutex_unlock(&library->mutex);
  return can ? (int64_t)room : -1;
}

bool cuda_multiply(Stream *stream, const Product *product, GmError *error) {
  Library *library = product->starts ? &sparse.library : &blas.library;
  const char *name = product->starts ? "cuSPARSE" : "cuBLAS";
  if (!cuda_note_launch(stream, name, error))
    return false;
  pthread_mutex_lock(&library->mutex);
  int status = library->set_stream(library->handle, stream->current);
  if (status == 0)
    status = product->starts ? call_sparse(sparse.multiply, product, product->room) : multiply_dense(product);
  pthread_mutex_unlock(&library->mutex);
  // Waiting first reports a fault of the device as what it is.
  return status == 0 || (cuda_wait(stream, NULL, error) &&
                         gm_fail(error, GM_CUDA_ERROR, "%s failed with status %d", name, status));
}
