#include "client/cli/labels.h"

#include "client/cli/values.h"

#include <stdlib.h>
#include <string.h>

// An entry of --batch is known by its first name.
static Argument *batched_argument(const Job *job, const char *batch, int side) {
  if (list_count(batch) > 2 || (!side && list_count(batch) < 2))
    return NULL;
  const char *entry = side && list_count(batch) == 2 ? strchr(batch, ',') + 1 : batch;
  entry += strspn(entry, " ");
  for (Argument *argument = job->arguments; argument < job->arguments + job->count; argument++)
    if (argument->name && gm_text_equals((GmText){entry, identifier_length(entry)}, argument->name))
      return argument;
  return NULL;
}

static Argument *argument_of_side(const Job *job, int side) {
  const char *batch = command_setting(job->command, "batch");
  if (batch && command_param(job->command, "top"))
    return batched_argument(job, batch, side);
  if (!command_param(job->command, "pairs"))
    return NULL;
  for (Argument *argument = job->arguments; argument < job->arguments + job->count; argument++)
    if (argument->param == &job->command->method->params[side])
      return argument;
  return side ? argument_of_side(job, 0) : NULL;
}

static void fetch(GpumatClient *client, Argument *argument) {
  GpumatRequest *request = gpumat_request(client, "get");
  gpumat_add_text(request, "name", argument->text + 1);
  gpumat_add_bool(request, "labels", true);
  GpumatReply *reply = gpumat_call(request, NULL);
  GpumatArray text;
  Input *file = &argument->file;
  if (reply && gpumat_array(reply, gpumat_get(gpumat_result(reply), "value"), &text, NULL) &&
      text.rank == 1 && text.shape[0] > 0 && (file->labels = malloc((size_t)text.shape[0])))
    memcpy(file->labels, text.data, file->label_bytes = (size_t)text.shape[0]);
  gpumat_reply_free(reply);
}

void labels_fetch(Job *job, GpumatClient *client) {
  for (int side = 0; side < 2; side++) {
    Argument *argument = argument_of_side(job, side);
    if (argument && *argument->text == '@' && !argument->file.labels)
      fetch(client, argument);
  }
}

// The pointers and the text share one block.
static bool split(const Input *file, Labels *labels, GmError *error) {
  size_t count = 0;
  for (size_t at = 0; at < file->label_bytes; at++)
    count += file->labels[at] == '\n';
  if (!(labels->names = malloc(count * sizeof(char *) + file->label_bytes + 1)))
    return gm_fail_memory(error);
  char *text = memcpy(labels->names + count, file->labels, file->label_bytes), *start = text;
  for (char *at = text; at < text + file->label_bytes; at++)
    if (*at == '\n') {
      *at = '\0';
      labels->names[labels->count++] = start;
      start = at + 1;
    }
  return true;
}

bool names_of_inputs(const Job *job, Names *names, GmError *error) {
  *names = (Names){0};
  Labels *sides = names->sides;
  for (int side = 0; side < 2; side++) {
    const Argument *argument = argument_of_side(job, side);
    if (argument && argument->file.labels && !argument->file.is_column &&
        !split(&argument->file, &sides[side], error))
      return false;
    sides[side].is_kept = argument && *argument->text == '@';
    sides[side].is_single =
        !argument || (!sides[side].is_kept && !argument->file.offsets && argument->file.values.rank < 2);
  }
  const Input *table = job_table(job);
  return !table || !table->labels || split(table, &names->rows, error);
}

void names_release(Names *names) {
  free(names->sides[0].names);
  free(names->sides[1].names);
  free(names->rows.names);
}
