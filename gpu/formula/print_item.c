// Prints Item: one batch item's pointers, extents (n), strides' sizes (s) and numbers. Compilers keep its
// members in registers, or read them straight from the kernel's arguments.
#include "gpu/formula/print.h"

static bool has_pointer(const Array *array) {
  return array->storage != ARRAY_UNSTORED && array->storage != ARRAY_OFFSETS;
}

static const char *constness(const Array *array) { return array->storage == ARRAY_INPUT ? "const " : ""; }

static void print_struct(const Program *program, Text *out) {
  text_append(out,
              "typedef struct {\ni64 item, whole_item, step, record;\nu64 seed;\nStatus *status;\nint work, "
              "slab;\nbool stopped;\n");
  for (int d = 0; d < program->dimension_count; d++)
    text_add(out, "i64 n%d, s%d;\n", d, d);
  for (int i = 0; i < program->number_count; i++)
    text_add(out, "%s number%d;\n", storage_name(program->numbers[i]->dtype), i);
  for (int i = 0; i < program->array_count; i++)
    if (has_pointer(&program->arrays[i]))
      text_add(out, "%s%s *a%d;\n", constness(&program->arrays[i]), storage_name(program->arrays[i].dtype),
               i);
  text_append(out, "} Item;\n\n");
}

static void print_batch_indices(const Program *program, Text *out) {
  text_append(out, "i64 b0 = item;\n");
  for (int axis = program->request.batch_rank - 1; axis > 0; axis--)
    text_add(out, "i64 b%d = b0;\nb0 = quotient(b0, frame->batch[%d]);\nb%d -= b0 * frame->batch[%d];\n",
             axis, axis, axis, axis);
}

static void print_whole_item(const Program *program, Text *out) {
  text_append(out, "it.whole_item = 0;\n");
  for (int axis = 0; axis < program->request.batch_rank; axis++)
    text_add(out, "it.whole_item = it.whole_item * frame->whole[%d] + frame->first[%d] + b%d;\n", axis, axis,
             axis);
}

static Operand offsets_entry(const Array *array, int after) {
  return operand("((const i64 *)frame->data[%d])[b%d + %d]", array->offsets, array->input->batch_axis, after);
}

static void print_extent(const Program *program, int d, Text *out) {
  const Dimension *dimension = &program->dimensions[d];
  text_add(out, "it.n%d = it.s%d = frame->size[%d];\n", d, d, d);
  if (dimension->counts_records)
    text_add(out, "if (frame->records) it.n%d = frame->records[item];\n", d);
  if (dimension->ragged_array != NONE) {
    const Array *array = &program->arrays[dimension->ragged_array];
    text_add(out, "it.n%d = %s - %s;\n", d, offsets_entry(array, 1).text, offsets_entry(array, 0).text);
  }
}

static void print_pointer(const Program *program, int index, Text *out) {
  const Array *array = &program->arrays[index];
  text_add(out, "it.a%d = (%s%s *)frame->data[%d]", index, constness(array), storage_name(array->dtype),
           index);
  bool is_input = array->storage == ARRAY_INPUT, is_ragged = array->offsets != NONE;
  if (is_input ? array->input->batch_axis != NONE : program->request.batch_rank > 0) {
    if (is_input)
      text_add(out, " + %s",
               (is_ragged ? offsets_entry(array, 0) : operand("b%d", array->input->batch_axis)).text);
    else
      text_add(out, " + %s", array->storage == ARRAY_PER_TEAM ? "team" : "item");
    for (int axis = is_ragged; axis < array->rank; axis++)
      text_add(out, " * it.s%d", array->dimension[axis]);
  }
  text_append(out, ";\n");
}

static void print_item_at(const Program *program, Text *out) {
  text_append(
      out,
      "INLINE Item item_at(const Frame *frame, i64 item, i64 team) {\nItem it;\nit.item = "
      "item;\nit.step = it.record = 0;\n"
      "it.seed = frame->seed;\nit.status = frame->status;\nit.work = it.slab = 0;\nit.stopped = false;\n");
  print_batch_indices(program, out);
  print_whole_item(program, out);
  for (int d = 0; d < program->dimension_count; d++)
    print_extent(program, d, out);
  for (int i = 0; i < program->number_count; i++)
    text_add(out, "it.number%d = frame->number[%d].%s;\n", i, i,
             program->numbers[i]->dtype == GM_INT64 ? "integer" : "real");
  for (int i = 0; i < program->array_count; i++)
    if (has_pointer(&program->arrays[i]))
      print_pointer(program, i, out);
  text_append(out, "return it;\n}\n\n");
}

void print_preamble(const Program *program, Text *out) {
  text_skeleton(out, "../formula/frame.h");
  text_skeleton(out, "../formula/cell.h");
  text_skeleton(out, "../formula/random.h");
  print_struct(program, out);
  print_item_at(program, out);
  text_skeleton(out, "../formula/outcome.h");
}
