#include "gpu/cpu/blas.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

enum { ROW_MAJOR = 101, AS_IS = 111 }; // and transposed is one more

#define GEMM(T) (int, int, int, int, int, int, T, const T *, int, const T *, int, T, T *, int)

// A library belongs to the process.
static void(*sgemm) GEMM(float);
static void(*dgemm) GEMM(double);

// Only tuned ones: the plain BLAS that systems fall back on has one thread and no tiles.
static void load(void) {
  static const char *const names[] = {"libopenblas.so.0", "libblis.so.4"};
  for (size_t i = 0; i < sizeof names / sizeof *names && !dgemm; i++) {
    void *library = dlopen(names[i], RTLD_NOW);
    void *narrow = library ? dlsym(library, "cblas_sgemm") : NULL,
         *wide = narrow ? dlsym(library, "cblas_dgemm") : NULL;
    memcpy((void *)&sgemm, (void *)&narrow, sizeof narrow);
    memcpy((void *)&dgemm, (void *)&wide, sizeof wide);
  }
}

int64_t cpu_room_to_multiply(Stream *stream, const Product *product) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  (void)stream;
  return !product->starts && pthread_once(&once, load) == 0 && dgemm ? 0 : -1;
}

void blas_multiply(const Product *p) {
  int left = AS_IS + p->left.is_transposed, right = AS_IS + p->right.is_transposed;
  if (p->dtype == GM_FLOAT32)
    sgemm(ROW_MAJOR, left, right, (int)p->rows, (int)p->columns, (int)p->terms, 1, p->left.cells,
          (int)p->left.stride, p->right.cells, (int)p->right.stride, p->adds_to_out, p->out, (int)p->columns);
  else
    dgemm(ROW_MAJOR, left, right, (int)p->rows, (int)p->columns, (int)p->terms, 1, p->left.cells,
          (int)p->left.stride, p->right.cells, (int)p->right.stride, p->adds_to_out, p->out, (int)p->columns);
}
