// Products of float32 matrices on a device whose float64 tensor cores keep up with its float32 units. They
// are easier to keep busy, and their sums lose fewer digits: see skeletons/tensor.cuh.
#include "gpu/jobs/iterate/product.h"

#include "gpu/jobs/iterate/multipliers.h"

#include <math.h>
#include <string.h>

enum {
  TILE_ROWS = 128,
  TILE_COLUMNS = 64,
  THREADS = 128,
  STAGES = 3,
  STAGE_BYTES = ((TILE_ROWS + TILE_COLUMNS) * 16 + 64) * 4, // see tensor.cuh
  FEWEST_TERMS = 1024,                                      // that repay a tile's start and end
  MOST_TERMS = 1 << 18,                                     // a cancel waits for one tile
};
static const double LEAST_USE = 0.93; // of the device's turns: a library has other tiles to choose from

static int64_t count_tiles(const Product *p) {
  return gm_divide_up(p->rows, TILE_ROWS) * gm_divide_up(p->columns, TILE_COLUMNS);
}

// Other models of the same architecture have their float64 cut down.
static bool has_fast_float64(const DeviceFacts *device) {
  return device->architecture == 90 && (strstr(device->name, "H100") || strstr(device->name, "H200"));
}

static bool suits(Job *job, const Match *match) {
  const Product *p = &match->product;
  if (p->dtype != GM_FLOAT32 || p->left.stride % 4 || p->right.stride % 4 || p->terms > MOST_TERMS ||
      p->rows > INT32_MAX / 2 || p->columns > INT32_MAX / 2)
    return false;
  double processors = job->device->processors, turns = ceil((double)count_tiles(p) / processors);
  double use = (double)p->rows * (double)p->columns / (turns * processors * TILE_ROWS * TILE_COLUMNS);
  return job_forced(job, "tensor",
                    has_fast_float64(job->device) && p->terms >= FEWEST_TERMS && turns > 1 &&
                        use >= LEAST_USE);
}

static bool prepare(Job *job, Match *match) {
  Text source = {0};
  job_start_source(job, &source);
  text_add(&source,
           "#define TILE_ROWS %d\n#define TILE_COLUMNS %d\n#define THREADS %d\n#define STAGES %d\n"
           "#define LEFT_IS_TRANSPOSED %d\n#define RIGHT_IS_TRANSPOSED %d\n",
           TILE_ROWS, TILE_COLUMNS, THREADS, STAGES, match->product.left.is_transposed,
           match->product.right.is_transposed);
  text_skeleton(&source, "iterate/multipliers.h");
  text_skeleton(&source, "iterate/skeletons/tensor.cuh");
  return (match->module = job_compile(job, &source));
}

static bool multiply(Job *job, const Match *match) {
  const Product *p = &match->product;
  TensorProduct args = {p->left.cells, p->right.cells,  p->out,        p->left.stride, p->right.stride,
                        (int)p->rows,  (int)p->columns, (int)p->terms, job->status};
  return job_launch(job, job_kernel(job, match->module, "multiply"),
                    (Launch){count_tiles(p), THREADS, (size_t)STAGES * STAGE_BYTES}, &args);
}

const Multiplier tensor_multiplier = {"the float64 tensor cores", suits, prepare, multiply};
