// The reductions: argmin, argmax, min, max, sum, mean, count and stats.
#ifndef GPUMAT_GPU_JOBS_REDUCE_REDUCE_H
#define GPUMAT_GPU_JOBS_REDUCE_REDUCE_H

#include "gpu/formula/condition.h"
#include "gpu/job.h"
#include "gpu/jobs/reduce/args.h"

// READER is for `explain`: the thread that read the winner of an argmin or argmax.
typedef enum {
  COUNT,
  LEAST,
  LEAST_AT,
  GREATEST,
  GREATEST_AT,
  SUM,
  MEAN,
  DEVIATION,
  READER,
  QUANTITIES
} Quantity;

typedef struct {
  const char *name;
  bool needs_a_cell; // over the whole array, it is an error if none is left
  struct {
    const char *key;
    Quantity quantity;
  } results[QUANTITIES + 1]; // ends with a NULL key
} ReduceMethod;

// A request, checked.
typedef struct {
  const ReduceMethod *method;
  bool wants[QUANTITIES];
  GmDense x, mask;
  bool masked, propagates, has_axis;
  Condition *where; // or NULL
  bool is_costly;   // `where` takes far longer than reading a cell does
  SkipValue *skips; // ascending; only those that an element can equal
  int64_t skip_count;
  int64_t outer, length, inner, outputs;
  GmDense result; // the shape of each result
} Reduction;

// What shapes the kernels' source, besides the request.
typedef struct {
  const char *kernel, *skeleton;
  bool long_indices;
  bool merges;     // on the GPU, `merge` is left out where it is not launched: it is a third of the compile
  int pack, depth; // elements in one load; loads in flight for a thread
  int threads, blocks_per_sm;
  bool windowed;
  bool streams; // loads bypass the caches
} Variant;

typedef struct {
  Variant variant;
  int64_t units, slice_step; // a slice is a multiple of slice_step units, which keeps every thread busy
  Launch fold, merge;        // the second has no blocks if it is not needed
  int merge_group_shift;
} Plan;

extern const JobFamily reduce_family;

bool reduce_read_request(Job *job, Reduction *reduction);

// Fills in the plan, and the arguments that describe how the work is divided.
bool reduce_plan(Job *job, const Reduction *reduction, Plan *plan, ReduceArgs *args);
Module *reduce_compile(Job *job, const Reduction *reduction, const Variant *variant);

GmDtype reduce_dtype(const Reduction *reduction, Quantity quantity);
ReduceOutputs reduce_outputs(void *const results[QUANTITIES]);

// Writes args->out and args->tallies[0] with plain loops.
void reduce_reference(const Reduction *reduction, const ReduceArgs *args);

#endif
