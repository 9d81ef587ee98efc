// The double is a machine without cuBLAS and cuSPARSE, so products run on the project's own kernels.
#include "gpu/cuda/cuda.h"

int64_t cuda_room_to_multiply(Stream *stream, const Product *product) {
  (void)stream, (void)product;
  return -1;
}

bool cuda_multiply(Stream *stream, const Product *product, GmError *error) {
  (void)stream, (void)product;
  return gm_fail(error, GM_INTERNAL, "the test double has no library to multiply with");
}
