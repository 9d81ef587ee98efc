// cuBLAS's stand-in, in plain loops. The double is a machine without cuSPARSE.
#include "gpu/cuda/cuda.h"

int64_t cuda_room_to_multiply(Stream *stream, const Product *product) {
  (void)stream;
  return product->starts ? -1 : 0;
}

static double cell(const Product *product, const struct Factor *factor, int64_t row, int64_t column) {
  int64_t at = factor->is_transposed ? column * factor->stride + row : row * factor->stride + column;
  return product->dtype == GM_FLOAT32 ? ((const float *)factor->cells)[at]
                                      : ((const double *)factor->cells)[at];
}

bool cuda_multiply(Stream *stream, const Product *product, GmError *error) {
  if (!cuda_note_launch(stream, "cuBLAS", error) || !cuda_wait(stream, NULL, error))
    return false;
  for (int64_t at = 0; at < product->rows * product->columns; at++) {
    double sum = product->adds_to_out ? cell(product, &(struct Factor){product->out}, 0, at) : 0;
    for (int64_t k = 0; k < product->terms; k++)
      sum += cell(product, &product->left, at / product->columns, k) *
             cell(product, &product->right, k, at % product->columns);
    if (product->dtype == GM_FLOAT32)
      ((float *)product->out)[at] = (float)sum;
    else
      ((double *)product->out)[at] = sum;
  }
  return true;
}
