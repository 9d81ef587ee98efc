#include "sparse_matrix.h"

#include <stdlib.h>

GmArray sparse_from(const double *cells, int64_t rows, int64_t columns) {
  int32_t *starts = calloc((size_t)rows + 1, sizeof *starts), count = 0;
  int32_t *indices = calloc((size_t)(rows * columns) + 1, sizeof *indices);
  double *values = calloc((size_t)(rows * columns) + 1, sizeof *values);
  assert_true(starts && indices && values);
  for (int64_t row = 0; row < rows; starts[++row] = count)
    for (int32_t column = 0; column < columns; column++) {
      indices[count] = column;
      values[count] = cells[row * columns + column];
      count += values[count] != 0;
    }
  return (GmArray){GM_SPARSE,
                   *TEST_ARRAY(GM_FLOAT64, values, count),
                   *TEST_ARRAY(GM_INT32, starts, rows + 1),
                   *TEST_ARRAY(GM_INT32, indices, count),
                   {rows, columns}};
}

void sparse_free(GmArray *matrix) {
  free((void *)matrix->values.data);
  free((void *)matrix->offsets.data);
  free((void *)matrix->indices.data);
}
