#include "client/cli/saves.h"

#include "client/cli/drawing.h"
#include "client/cli/json.h"
#include "client/cli/named.h"
#include "client/cli/result.h"
#include "client/cli/values.h"
#include "client/pictures/picture.h"
#include "protocol/suggest.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool check_key(const Command *command, Save *save, GmError *error) {
  const GmResultKey *results = command->method->results;
  GmSuggestion suggestion = {.typed = {save->key, strlen(save->key)}};
  if (strcmp(save->key, results->name) == 0 && command_setting(command, "keep"))
    return gm_fail(error, GM_BAD_REQUEST,
                   "--keep leaves `%s` in the daemon, so -o cannot write it; use `gpumat get`", save->key);
  for (const GmResultKey *key = results; key->name; key++) {
    if (strcmp(save->key, key->name) == 0)
      return true;
    gm_suggestion_offer(&suggestion, key->name);
  }
  if (strcmp(save->key, "run") == 0 && command->method->family)
    return true;
  save->is_named_array = command_param(command, "outputs") != NULL;
  return save->is_named_array || gm_fail(error, GM_BAD_REQUEST, "%s has no result `%s`; the nearest is `%s`",
                                         command->method->name, save->key, suggestion.nearest);
}

static bool is_sheet(const Save *save) {
  return save->output.format == OUTPUT_CSV || save->output.format == OUTPUT_TSV;
}

static bool check_names_apply(const Saves *saves, GmError *error) {
  bool applies = !saves->command->options[OPTION_NAMES];
  for (size_t k = 0; k < saves->count; k++)
    applies |= is_sheet(&saves->items[k]);
  return applies || gm_fail(error, GM_BAD_REQUEST, "--names is for -o with a .csv or .tsv file");
}

bool saves_prepare(Saves *saves, const Command *command, GmError *error) {
  *saves = (Saves){calloc(command->output_count + 1, sizeof(Save)), .command = command};
  if (!saves->items)
    return gm_fail_memory(error);
  for (size_t k = 0; k < command->output_count; k++) {
    const char *text = command->outputs[k];
    size_t length = identifier_length(text);
    bool has_key = length && text[length] == '=';
    Save *save = &saves->items[saves->count++];
    if (!(save->key = has_key ? strndup(text, length) : strdup(command->method->results->name)))
      return gm_fail_memory(error);
    if (!check_key(command, save, error) ||
        !output_prepare(&save->output, has_key ? text + length + 1 : text, error) ||
        (save->output.format == OUTPUT_PNG && !picture_can_draw(error)))
      return false;
    for (const Save *other = saves->items; other < save; other++)
      if (strcmp(other->output.target, save->output.target) == 0)
        return gm_fail(error, GM_BAD_REQUEST, "two results would be written to %s", save->output.path);
  }
  return check_names_apply(saves, error);
}

void saves_free(Saves *saves) {
  for (size_t k = 0; k < saves->count; k++)
    free(saves->items[k].key);
  free(saves->items);
  gpumat_reply_free(saves->backdrop.reply);
  *saves = (Saves){0};
}

static bool is_first_of_its_key(const Saves *saves, const Save *save) {
  const Save *other = saves->items;
  while (strcmp(other->key, save->key) != 0)
    other++;
  return other == save;
}

static bool is_listed(const char *list, const char *name) {
  for (; list && *list; list += strcspn(list, ", "), list += strspn(list, ", "))
    if (gm_text_equals((GmText){list, strcspn(list, ", ")}, name))
      return true;
  return false;
}

static bool adds_output(const Saves *saves, const Save *save, const char *listed) {
  return save->is_named_array && is_first_of_its_key(saves, save) && !is_listed(listed, save->key);
}

void saves_ask(const Saves *saves, const Command *command, const char *usual, GpumatRequest *request) {
  const char *listed = usual ? usual : command_setting(command, "outputs");
  size_t count = listed ? list_count(listed) : 0;
  for (const Save *save = saves->items; save < saves->items + saves->count; save++) {
    const GmParam *flag = save->is_named_array ? NULL : command_param(command, save->key);
    if (flag && flag->type == GM_PARAM_FLAG && !command_setting(command, save->key) &&
        is_first_of_its_key(saves, save))
      gpumat_add_bool(request, save->key, true);
    count += adds_output(saves, save, listed);
  }
  if (count == 0)
    return;
  gpumat_begin_list(request, "outputs", count);
  if (listed)
    list_write_names(request, listed);
  for (const Save *save = saves->items; save < saves->items + saves->count; save++)
    if (adds_output(saves, save, listed))
      gpumat_add_text(request, NULL, save->key);
  gpumat_end(request);
}

static bool write_rows(const Output *output, GpumatReply *reply, const GpumatValue *value, GmError *error) {
  GmDense row, offsets;
  if (gpumat_kind(value) == GPUMAT_MAP) {
    if (!result_dense(reply, gpumat_get(value, "values"), &row, error) ||
        !result_dense(reply, gpumat_get(value, "offsets"), &offsets, error))
      return false;
    for (int64_t k = 1; k < gm_dense_count(&offsets); k++) {
      int64_t from = gm_load_integer(offsets.dtype, offsets.data, k - 1),
              to = gm_load_integer(offsets.dtype, offsets.data, k);
      if (row.rank != 1 || from < 0 || to < from || to > row.shape[0])
        return false;
      output_row(output->file, output->format, &row, from, to - from);
    }
    return true;
  }
  for (size_t k = 0; k < gpumat_count(value); k++) {
    const GpumatValue *item = gpumat_item(value, k);
    if (gpumat_kind(item) != GPUMAT_ARRAY || !result_dense(reply, item, &row, error) || row.rank > 1)
      return false;
    output_row(output->file, output->format, &row, 0, gm_dense_count(&row));
  }
  return true;
}

static const GpumatValue *value_for(const Save *save, const GpumatReply *reply) {
  const GpumatValue *result = gpumat_result(reply);
  return gpumat_get(save->is_named_array ? gpumat_get(result, "arrays") : result, save->key);
}

static Drawing drawing_for(const Saves *saves, const Save *save, GpumatReply *reply) {
  return (Drawing){saves->command,   reply, &saves->backdrop, save->key, save->is_named_array,
                   save->output.path};
}

bool saves_show_way(const Saves *saves, GpumatReply *reply) {
  for (const Save *save = saves->items; save < saves->items + saves->count; save++) {
    Drawing drawing = drawing_for(saves, save, reply);
    if (save->output.format == OUTPUT_PNG && drawing_shows_way(&drawing, value_for(save, reply)))
      return true;
  }
  return false;
}

static bool write_value(const Saves *saves, const Job *job, const Save *save, GpumatReply *reply,
                        const GpumatValue *value, GmError *error) {
  const Output *output = &save->output;
  GmDense array;
  if (output->format == OUTPUT_JSON)
    return json_write_value(output->file, reply, value, error) && fputc('\n', output->file);
  // A kernel's only array is a list of one.
  if (strcmp(save->key, "arrays") == 0 && gpumat_kind(value) == GPUMAT_LIST && gpumat_count(value) == 1)
    value = gpumat_item(value, 0);
  Drawing drawing = drawing_for(saves, save, reply);
  if (output->format == OUTPUT_PNG)
    return drawing_write(&drawing, value, output->file, error);
  if (job->command->options[OPTION_NAMES] && is_sheet(save) && gpumat_count(gpumat_get(value, "shape")) > 0 &&
      gpumat_kind(value) == GPUMAT_ARRAY)
    return named_write(output, job, reply, save->key, value, error);
  if (result_is_numeric(value)) {
    if (result_dense(reply, value, &array, error))
      output_array(output->file, output->format, &array);
    return error->code == GM_OK;
  }
  bool has_rows = gpumat_kind(value) == GPUMAT_LIST || gpumat_get(value, "offsets");
  return (has_rows && output->format != OUTPUT_NPY && write_rows(output, reply, value, error)) ||
         gm_fail(error, GM_BAD_FILE, "cannot write %s: `%s` is not a single array; write it as .json",
                 output->path, save->key);
}

bool saves_write(Saves *saves, const Job *job, GpumatReply *reply, GmError *error) {
  for (Save *save = saves->items; save < saves->items + saves->count; save++) {
    const GpumatValue *value = value_for(save, reply);
    GmError failure = {0};
    if (!value) {
      gm_fail(&failure, GM_BAD_FILE, "cannot write %s: with these options the result has no `%s`",
              save->output.path, save->key);
    } else if (output_begin(&save->output, &failure)) {
      write_value(saves, job, save, reply, value, &failure);
      save->written = output_end(&save->output, &failure) ? value : NULL;
    }
    if (error->code == GM_OK)
      *error = failure;
  }
  return error->code == GM_OK;
}

const char *saves_path_of(const Saves *saves, const GpumatValue *value) {
  for (size_t k = 0; k < saves->count; k++)
    if (saves->items[k].written == value)
      return saves->items[k].output.path;
  return NULL;
}

void saves_abandon(const Saves *saves) {
  for (size_t k = 0; k < saves->count; k++)
    if (saves->items[k].output.temporary[0])
      unlink(saves->items[k].output.temporary);
}
