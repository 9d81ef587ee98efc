#include "gpu/jobs/edit/bits.h"

#include <math.h>

// Cells a second on an H100, estimated from the instructions for a cell.
static const double LONE_THREAD_RATE = 2e9, BITS_RATE_A_PROCESSOR = 2e11, FORMULA_RATE_A_PROCESSOR = 4e10;
static const double PREPARING_SECONDS = 6e-5;

// One pair runs within one slice, so larger tables go to the formula.
static const double MOST_CELLS = 1 << 26;
enum { WORD = 32, MOST_CARRY_BYTES = 1 << 28, LENGTH_CLASSES = 4096, CLASS_LETTERS = 8 };

static const Input *text_of(const Editing *editing) {
  return &editing->pairs.whole.inputs[editing->text_side];
}
static const Input *pattern_of(const Editing *editing) {
  return &editing->pairs.whole.inputs[!editing->text_side];
}

static double mean_length(const Pairs *pairs, int side) {
  return (double)gm_dense_count(&pairs->whole.inputs[side].values) / (double)side_count(pairs, side);
}

static double largest_table(const Pairs *pairs) {
  return (double)(pairs->whole.inputs[0].shape[0] + 1) * (double)(pairs->whole.inputs[1].shape[0] + 1);
}

static bool can_run(const Job *job, const Pairs *pairs) {
  const Input *inputs = pairs->whole.inputs;
  return job->executor == EXECUTOR_CUDA && inputs[0].dtype == GM_UINT8 && inputs[1].dtype == GM_UINT8 &&
         (pairs->has_top || !pairs->has_paths) && pairs->whole.request.items > 0 &&
         largest_table(pairs) <= MOST_CELLS && side_count(pairs, 0) <= UINT32_MAX &&
         side_count(pairs, 1) <= UINT32_MAX;
}

static bool is_faster(const Job *job, const Pairs *pairs) {
  double cells = (double)pairs->whole.request.items * mean_length(pairs, 0) * mean_length(pairs, 1);
  double each = cells / job->device->processors;
  return PREPARING_SECONDS + fmax(largest_table(pairs) / LONE_THREAD_RATE, each / BITS_RATE_A_PROCESSOR) <
         each / FORMULA_RATE_A_PROCESSOR;
}

// ---- Blocks

// A warp takes as long as its longest pair.
static int length_class(const Editing *editing, int64_t item) {
  int64_t letters = item_length(text_of(editing), editing->args.text.first_item + item);
  if (editing->args.is_zipped)
    letters *= gm_divide_up(item_length(pattern_of(editing), item), (int64_t)WORD * editing->words);
  return letters / CLASS_LETTERS < LENGTH_CLASSES ? (int)(LENGTH_CLASSES - 1 - letters / CLASS_LETTERS) : 0;
}

static const unsigned *longest_first(Job *job, const Editing *editing) {
  int64_t count = editing->args.text.items, bytes = count * (int64_t)sizeof(unsigned);
  unsigned *order = job_alloc_host(job, bytes), *copy = job_alloc(job, bytes), next[LENGTH_CLASSES + 1] = {0};
  if (!order || !copy)
    return NULL;
  for (int64_t item = 0; item < count; item++)
    next[length_class(editing, item) + 1]++;
  for (int class = 1; class < LENGTH_CLASSES; class ++)
    next[class] += next[class - 1];
  for (int64_t item = 0; item < count; item++)
    order[next[length_class(editing, item)]++] = (unsigned)item;
  job_upload(job, copy, order, bytes);
  return copy;
}

static void place_sides(Editing *editing) {
  const Pairs *pairs = &editing->pairs;
  BitPairs *args = &editing->args;
  BitSide *rows = editing->text_side ? &args->pattern : &args->text;
  BitSide *columns = editing->text_side ? &args->text : &args->pattern;
  args->is_zipped = pairs_are_zipped(pairs);
  rows->first_item = pairs->first_row;
  rows->items = pairs->end_row - pairs->first_row;
  rows->score_stride = args->is_zipped ? 0 : side_count(pairs, 1);
  columns->items = side_count(pairs, 1);
  columns->score_stride = 1;
  editing->block_pairs = args->is_zipped ? rows->items : rows->items * columns->items;
}

static bool open_block(Job *job, Pairs *pairs) {
  Editing *editing = (Editing *)pairs;
  BitPairs *args = &editing->args;
  place_sides(editing);
  bool has_strips = args->pattern.length > (int64_t)WORD * editing->words;
  int64_t block_carry_bytes = has_strips * gm_divide_up(args->text.length, WORD) * BIT_THREADS * 8;
  editing->blocks = job_resident_blocks(job, editing->kernel, BIT_THREADS, 0);
  editing->blocks =
      (int64_t)fmin(fmin((double)editing->blocks, (double)gm_divide_up(editing->block_pairs, BIT_THREADS)),
                    ceil(MOST_CARRY_BYTES / ((double)block_carry_bytes + 1)));
  args->carries = job_alloc(job, editing->blocks * block_carry_bytes);
  pairs->scores = args->scores = job_alloc(job, editing->block_pairs * 8);
  args->order =
      args->text.offsets || (args->is_zipped && args->pattern.offsets) ? longest_first(job, editing) : NULL;
  args->to = 0;
  double cells = fmax(WORD, mean_length(pairs, 0)) * fmax(WORD, mean_length(pairs, 1));
  editing->slice = (int64_t)ceil(SLICE_SECONDS * BITS_RATE_A_PROCESSOR * job->device->processors / cells);
  job->fills_device = editing->blocks > job->device->processors;
  return job_ok(job);
}

static Slice advance(Job *job, Pairs *pairs) {
  Editing *editing = (Editing *)pairs;
  BitPairs *args = &editing->args;
  int64_t threads = editing->blocks * BIT_THREADS;
  if (args->to > 0) {
    job_progress(job, args->to, editing->block_pairs, NAN);
    editing->slice = job_next_slice(job, args->to - args->from);
  }
  int64_t slice = job_forced(job, "slice", 0) > 0 ? job_forced(job, "slice", 0)
                                                  : gm_divide_up(editing->slice, threads) * threads;
  args->from = args->to;
  args->to = slice < editing->block_pairs - args->from ? args->from + slice : editing->block_pairs;
  job_launch(job, editing->kernel, (Launch){editing->blocks, BIT_THREADS}, args);
  return args->to < editing->block_pairs ? SLICE_ENQUEUED : SLICE_LAST;
}

static const Shortcut bits = {open_block, advance};

// ---- Preparing

// Numbers the letters that occur, and gives the bits that this takes.
static int choose_codes(const uint8_t present[LETTERS], uint8_t code[LETTERS]) {
  int count = 0, planes = 1;
  for (int letter = 0; letter < LETTERS; letter++)
    code[letter] = present[letter] ? (uint8_t)count++ : 0;
  while (1 << planes < count)
    planes++;
  return planes;
}

// Strips are equal, so that the last wastes little.
static int choose_words(const Input *pattern) {
  int64_t words = pattern->shape[0] > 0 ? gm_divide_up(pattern->shape[0], WORD) : 1;
  return (int)gm_divide_up(words, gm_divide_up(words, MOST_WORDS));
}

static Module *compile(Job *job, const Editing *editing, int planes) {
  Text source = {0};
  job_start_source(job, &source);
  text_skeleton(&source, "pairs/arguments.h");
  text_skeleton(&source, "edit/arguments.h");
  text_add(&source, "enum { IS_LCS = %d, PLANES = %d, WORDS = %d, HAS_STRIPS = %d };\n", editing->is_lcs,
           planes, editing->words, pattern_of(editing)->shape[0] > (int64_t)WORD * editing->words);
  text_skeleton(&source, "edit/skeletons/bits.cuh");
  return job_compile(job, &source);
}

static BitSide pack_side(Job *job, const Pairs *pairs, int side, Kernel *kernel, LetterPass pass,
                         int planes) {
  const Input *input = &pairs->whole.inputs[side];
  pass.letters = input->on_device;
  pass.count = gm_dense_count(&input->values);
  int64_t words = pass.count / WORD + MOST_WORDS + 2, offset_bytes = (side_count(pairs, side) + 1) * 8;
  void *packed = pass.out = job_alloc(job, words * planes * 4);
  long long *offsets = input->offsets ? job_uploaded(job, input->offsets, offset_bytes) : NULL;
  job_launch(job, kernel, pass_launch(job, words), &pass);
  return (BitSide){packed, offsets, input->shape[0]};
}

bool consider_bits(Job *job, Editing *editing) {
  Pairs *pairs = &editing->pairs;
  uint8_t present[LETTERS];
  if (!can_run(job, pairs) || !job_forced(job, "bits", !job_forces_any_plan(job) && is_faster(job, pairs)))
    return true;
  if (!find_letters(job, pairs->whole.inputs, present))
    return false;
  LetterPass pass = {0};
  int planes = choose_codes(present, pass.code);
  editing->text_side = side_count(pairs, 1) >= side_count(pairs, 0); // a warp shares its pattern
  editing->words = choose_words(pattern_of(editing));
  Module *module = compile(job, editing, planes);
  Kernel *pack = job_kernel(job, module, "pack_letters");
  editing->kernel = job_kernel(job, module, "score_pairs");
  editing->args.pattern = pack_side(job, pairs, !editing->text_side, pack, pass, planes);
  editing->args.text = pack_side(job, pairs, editing->text_side, pack, pass, planes);
  editing->args.status = job->status;
  pairs->shortcut = &bits;
  job_describe_plan(job, "bit-parallel: a thread for each pair, %d cells a step, %d bits a letter",
                    WORD * editing->words, planes);
  return job_ok(job);
}
