// Prints the types and switches that the reduction's skeletons are written in terms of.
#include "gpu/jobs/reduce/reduce.h"

#include <string.h>

// All that shapes the source, but for `where`.
typedef struct {
  Variant variant;
  GmDtype dtype, mask_dtype;
  int skips; // 0, 1, FEW_SKIPS or more
  bool wants[QUANTITIES];
  bool masked, propagates, on_gpu;
} Recipe;

static const char *const STORED[GM_DTYPE_COUNT] = {
    [GM_BOOL] = "u8",    [GM_INT8] = "i8",     [GM_INT16] = "i16",   [GM_INT32] = "i32",
    [GM_INT64] = "i64",  [GM_UINT8] = "u8",    [GM_UINT16] = "u16",  [GM_UINT32] = "u32",
    [GM_UINT64] = "u64", [GM_FLOAT16] = "u16", [GM_FLOAT32] = "f32", [GM_FLOAT64] = "f64",
};

// Defines HAS_NAME as 0 or 1, and IF_NAME(...) as nothing or its arguments.
static void print_switch(Text *source, const char *name, bool on) {
  text_add(source, "#define HAS_%s %d\n#define IF_%s(...) %s\n", name, on, name, on ? "__VA_ARGS__" : "");
}

static void print_elements(Text *source, GmDtype dtype, bool long_indices) {
  bool is_half = dtype == GM_FLOAT16;
  text_add(source, "typedef %s Stored;\ntypedef %s T;\ntypedef %s Index;\n", STORED[dtype],
           is_half ? "f32" : STORED[dtype], long_indices ? "i64" : "i32");
  text_add(source, "#define DECODE(stored) %s\n",
           is_half            ? "f32_from_half(stored)"
           : dtype == GM_BOOL ? "(stored != 0)"
                              : "stored");
  text_add(source, "#define IS_FLOAT %d\n#define IS_HALF %d\n#define IS_SIGNED %d\n",
           gm_dtype_is_float(dtype), is_half, !gm_dtype_is_unsigned(dtype));
}

static void print_quantities(Text *source, const Recipe *recipe, bool long_indices) {
  GmDtype dtype = recipe->dtype;
  const bool *wants = recipe->wants;
  bool sums = wants[SUM] || wants[MEAN], is_float = gm_dtype_is_float(dtype);
  // Fewer than 2^31 integers of 32 bits cannot overflow 64.
  bool long_sum = sums && !is_float && (gm_dtype_size(dtype) == 8 || long_indices);
  text_add(source, "typedef %s Sum;\n", is_float ? "f64" : long_sum ? "u64" : "i64");
  print_switch(source, "LEAST", wants[LEAST]);
  print_switch(source, "GREATEST", wants[GREATEST]);
  print_switch(source, "SUM", sums);
  print_switch(source, "LONG_SUM", long_sum);
  print_switch(source, "SPREAD", wants[DEVIATION]);
  print_switch(source, "READER", wants[READER]);
}

// A mask is tested by its bits, of which a float's sign does not count.
static void print_filters(Text *source, const Recipe *recipe, const Reduction *with_where) {
  int bits = 8 * (int)gm_dtype_size(recipe->mask_dtype);
  text_add(source, "typedef u%d Mask;\n#define MASKED %d\n#define MASK_BITS ((Mask)0x%llxull)\n", bits,
           recipe->masked, ~0ULL >> (64 - bits + gm_dtype_is_float(recipe->mask_dtype)));
  text_add(source, "#define PROPAGATES %d\n#define SKIPS %d\n#define SEARCHES_SKIPS %d\n", recipe->propagates,
           recipe->skips <= 1 ? recipe->skips : FEW_SKIPS, recipe->skips > FEW_SKIPS);
  if (with_where)
    condition_print(with_where->where, source);
  else
    text_append(source, "#define where_holds(x) true\n");
  text_add(source, "#define COSTLY_WHERE %d\n", with_where && with_where->is_costly);
}

static void print_source(Text *source, const Recipe *recipe, const Reduction *with_where) {
  const Variant *variant = &recipe->variant;
  print_filters(source, recipe, with_where);
  text_add(source, "#define MERGES %d\n", variant->merges);
  print_elements(source, recipe->dtype, variant->long_indices);
  print_quantities(source, recipe, variant->long_indices);
  text_skeleton(source, "reduce/args.h");
  text_skeleton(source, "reduce/skeletons/summary.h");
  if (recipe->on_gpu) {
    text_add(source, "enum { PACK = %d, DEPTH = %d, THREADS = %d, BLOCKS_PER_SM = %d, STREAMS = %d };\n",
             variant->pack, variant->depth, variant->threads, variant->blocks_per_sm, variant->streams);
    text_add(source, "enum { WINDOWED = %d };\n", variant->windowed);
    text_skeleton(source, "reduce/skeletons/block.cuh");
  }
  text_skeleton(source, variant->skeleton);
}

static void print_recipe(Text *source, const void *recipe) { print_source(source, recipe, NULL); }

Module *reduce_compile(Job *job, const Reduction *reduction, const Variant *variant) {
  int64_t skips = reduction->skip_count;
  Recipe recipe;
  memset(&recipe, 0, sizeof recipe);
  memcpy(&recipe.variant, variant, sizeof *variant);
  memcpy(recipe.wants, reduction->wants, sizeof recipe.wants);
  recipe.dtype = reduction->x.dtype;
  recipe.mask_dtype = reduction->masked ? reduction->mask.dtype : GM_BOOL;
  recipe.skips = skips <= 1 ? (int)skips : FEW_SKIPS + (skips > FEW_SKIPS);
  recipe.masked = reduction->masked;
  recipe.propagates = reduction->propagates;
  recipe.on_gpu = job->executor == EXECUTOR_CUDA;
  if (!reduction->where)
    return job_compile_recipe(job, print_recipe, &recipe, sizeof recipe);
  Text source = {0};
  job_start_source(job, &source);
  print_source(&source, &recipe, reduction);
  return job_compile(job, &source);
}
