#include "client/cli/block.h"

#include <string.h>

GmText block_element(Digits digits, const GmDense *array, int64_t index, char room[NUMBER_TEXT_SIZE]) {
  if (array->dtype == GM_BOOL && digits != DIGITS_EXACT)
    return gm_text_of(gm_load_integer(GM_BOOL, array->data, index) ? "true" : "false");
  if (!gm_dtype_is_float(array->dtype) || digits == DIGITS_EXACT)
    return gm_text_of(number_format_element(array->dtype, array->data, index, room));
  double value = gm_load_real(array->dtype, array->data, index);
  if (digits == DIGITS_SHORTEST || array->rank == 0 || value != value)
    return gm_text_of(number_format(value, array->dtype, room));
  snprintf(room, NUMBER_TEXT_SIZE, "%.7g", value);
  return gm_text_of(room);
}

static GmText heading(const Block *block, int axis, int64_t index, char room[NUMBER_TEXT_SIZE]) {
  return gm_text_of(block->names[axis] ? block->names[axis][index]
                                       : number_format_element(GM_INT64, &index, 0, room));
}

static GmText cell(const void *context, int64_t row, int64_t column, char room[NUMBER_TEXT_SIZE]) {
  const Block *block = context;
  const GmDense *first = block->arrays;
  if (column == 0)
    return row ? heading(block, 0, row - 1, room) : gm_text_of("");
  if (first->rank == 1)
    return row ? block_element(block->digits, &block->arrays[column - 1], row - 1, room)
               : block->keys[column - 1];
  return row ? block_element(block->digits, first, (row - 1) * first->shape[first->rank - 1] + column - 1,
                             room)
             : heading(block, 1, column - 1, room);
}

Aligned block_table(const Block *block) {
  const GmDense *first = block->arrays;
  int64_t width = first->shape[first->rank - 1];
  if (first->rank == 1)
    return (Aligned){width + 1, block->count + 1, cell, block};
  return (Aligned){(width ? gm_dense_count(first) / width : 0) + 1, width + 1, cell, block};
}

// One sequence against many has an entry for each of those, and a reduction of a table along one axis has one
// for each column or row.
static char *const *vector_names(const Job *job, const Names *names, int64_t length) {
  const Labels *sides = names->sides;
  for (int side = 0; side < 2; side++)
    if (sides[side].count == length && sides[!side].is_single && !sides[side].is_single &&
        !command_setting(job->command, "top") && command_param(job->command, "pairs"))
      return sides[side].names;
  const Input *table = job_table(job);
  const char *axis = command_setting(job->command, "axis");
  if (!table || !axis || table->values.rank != 2)
    return NULL;
  Number number;
  if (number_parse(axis, &number) && (number.real == 0 || number.real == -2))
    return table->name_count == length ? table->names : NULL;
  return names->rows.count == length ? names->rows.names : NULL;
}

void block_name(Block *block, const Job *job, const Names *names, bool is_main) {
  const GmDense *first = block->arrays;
  if (first->rank == 1)
    block->names[0] = vector_names(job, names, first->shape[0]);
  bool is_pairwise = first->rank == 2 && is_main && !command_setting(job->command, "top");
  for (int side = 0; is_pairwise && side < 2; side++)
    block->names[side] = names->sides[side].count == first->shape[side] ? names->sides[side].names : NULL;
}
