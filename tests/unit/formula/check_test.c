// What the checker decides for a sound formula: its working type, its extents and its order of loops.
#include "fixture.h"

#include <stdio.h>

static void the_working_type(void **state) {
  (void)state;
  const char *const rows[][3] = {
      {"u[i] = u[i] + 1", "u[3]:uint8", "int64"},
      {"u[i] = u[i] // 2 + abs(n)", "u[3]:bool n=2", "int64"},
      {"u[i] = u[i] / 2", "u[3]:int32", "float64"},
      {"u[i] = u[i] * 2.0", "u[3]:int32", "float64"},
      {"u[i] = min(u[i], inf)", "u[3]:int32", "float64"},
      {"u[i] = sqrt(u[i])", "u[3]:int32", "float64"},
      {"u[i] = u[i] + rand()", "u[3]:int32", "float64"},
      {"u[i] = logsumexp(u[k] for k)", "u[3]:int32", "float64"},
      {"u[i] = u[i] * h", "u[3]:int32 h=0.5", "float64"},
      {"edge u = 0.5; u[i] = u[i-1]", "u[3]:int32", "float64"},
      {"u[i] = u[i] * h", "u[3]:float32 h=0.5", "float32"},
      {"u[i] = u[i] + 1", "u[3]:float16", "float32"},
      {"u[i] = u[i] + c[i]", "u[3]:int64 c[3]:float32", "float32"},
      {"u[i] = u[i] + c[i]", "u[3]:float32 c[3]:float64", "float64"},
      {"u[i] = u[i] + 1", "u[3]:float64 dtype:float32", "float32"},
      {"u[i] = u[i] + 1", "u[3]:int64 dtype:uint8", "uint8"},
  };
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    Checked *checked = accept_formula(rows[i][0], rows[i][1]);
    const Program *program = checked->program;
    assert_string_equal(gm_dtype_name(program->arrays[program->value].dtype), rows[i][2]);
    checked_free(checked);
  }
}

static void the_shape_of_the_result(void **state) {
  (void)state;
  const char *const rows[][3] = {
      {"P[j,i] = A[i,j]; return P", "A[2,3]", "3,2,"},
      {"P[i,j] = x[i] * y[j]; return P", "x[4] y[5]", "4,5,"},
      {"P[i,j] = x[i] * j; return P", "x[4] shape[-1,7]", "4,7,"},
      {"P[i,j,k,l] = i + j + k + l; return P", "shape[2,3,4,5]", "2,3,4,5,"},
      {"d[i] = x[i+1] + x[i-1]; return d", "x[6]", "6,"},
      {"d[i] = x[i+1] - x[i]; return d", "x[6]", "6,"},
      {"d[i] = x[i+1]; return d", "x[6] shape[5]", "5,"},
      {"b[i] = a[i]; a[i] = x[i]; return b", "x[6]", "6,"},
      {"r[t,i] = x[i]; return r", "x[6]", "10,6,"},
      {"A[i,j] = 0; return A[end,j]", "A[2,3]", "3,"},
      {"A[i,j] = 0; return sum(A[i,j] for j)", "A[2,3]", "2,"},
      {"A[i,j] = 0; return A[0,0] + 1", "A[2,3]", ""},
      {"edge D = 0; D[i,j] = x[i] + D[i-1,j]; return D", "wavefront x[4] shape[-1,9]", "4,9,"},
      {"edge D = 0; D[i,j] = a[i-1] + D[i-1,j]; edge a = 0; return D", "wavefront a[4] shape[5,2]", "5,2,"},
  };
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    Checked *checked = accept_formula(rows[i][0], rows[i][1]);
    const Array *value = &checked->program->arrays[checked->program->value];
    char shape[100] = "", *end = shape;
    for (int axis = 0; axis < value->rank; axis++)
      end += snprintf(end, 24, "%lld,", (long long)checked->program->dimensions[value->dimension[axis]].size);
    assert_string_equal(shape, rows[i][2]);
    checked_free(checked);
  }
}

static void the_first_order_that_suits_every_read(void **state) {
  (void)state;
  const char *const rows[][2] = {
      {"1", "i+ j+"},
      {"D[i-1,j] + D[i,j-1] + D[i-1,j+5]", "i+ j+"},
      {"D[i-1,j] + D[i,j+1]", "i+ j-"},
      {"D[i+1,j] + D[i,j-1]", "i- j+"},
      {"D[i+2,j-1] + D[i,j+1]", "i- j-"},
      {"D[i+1,j-1] + D[i-1,j-1]", "j+ i+"},
      {"D[i+1,j] + D[i-1,j-1]", "j+ i-"},
      {"D[i-1,j] + D[i+1,j+1]", "j- i+"},
      {"D[i+1,j] + D[i-1,j+1]", "j- i-"},
      {"max(D[k,j-1] for k)", "j+ i+"},
      {"max(D[i+1,k] for k)", "i- j+"},
  };
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    char text[100], loops[8];
    snprintf(text, sizeof text, "edge D = 0; D[i,j] = %s", rows[i][0]);
    Checked *checked = accept_formula(text, "wavefront shape[4,4]");
    Order order = checked->program->order;
    snprintf(loops, sizeof loops, "%c%c %c%c", "ij"[order.outer], "-+"[order.direction[order.outer] > 0],
             "ij"[!order.outer], "-+"[order.direction[!order.outer] > 0]);
    assert_string_equal(loops, rows[i][1]);
    checked_free(checked);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_working_type),
      cmocka_unit_test(the_shape_of_the_result),
      cmocka_unit_test(the_first_order_that_suits_every_read),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
