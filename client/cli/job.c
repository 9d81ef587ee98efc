#include "client/cli/job.h"

#include "client/cli/report.h"
#include "client/cli/values.h"
#include "client/lib/internal.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static bool is_input(const Argument *argument) {
  return argument->param->type == GM_PARAM_ARRAY || argument->param->type == GM_PARAM_INPUTS ||
         argument->param->type == GM_PARAM_ARGUMENTS || argument->param->type == GM_PARAM_CELLS;
}

static bool split_name(const Job *job, Argument *argument, GmError *error) {
  size_t length = identifier_length(argument->text);
  if (!length || argument->text[length] != '=')
    return gm_fail(error, GM_BAD_REQUEST,
                   "'%s' needs the name that the formula calls it by, as in u=plate.csv; and put "
                   "the formula in quotes",
                   argument->text);
  if (!(argument->name = strndup(argument->text, length)))
    return gm_fail_memory(error);
  argument->text += length + 1;
  for (const Argument *other = job->arguments; other < argument; other++)
    if (other->name && strcmp(other->name, argument->name) == 0)
      return gm_fail(error, GM_BAD_REQUEST, "the input %s is given twice", argument->name);
  return *argument->text || job->command->options[OPTION_TEXT] ||
         gm_fail(error, GM_BAD_REQUEST, "%s= needs a file, a number or an @name after it", argument->name);
}

// Such as blosum62 or pam30, where no file has that name. The daemon knows which there are.
static bool names_matrix(const char *text) {
  size_t family = strncasecmp(text, "blosum", 6) == 0 ? 6 : strncasecmp(text, "pam", 3) == 0 ? 3 : 0;
  return family && text[family] && !text[family + strspn(text + family, "0123456789")] &&
         access(text, F_OK) != 0;
}

static bool check_argument(const Job *job, Argument *argument, GmError *error) {
  const char *const *given = job->command->options;
  Number number;
  if (argument->param->type == GM_PARAM_INPUTS && !split_name(job, argument, error))
    return false;
  argument->is_matrix = argument->name && names_matrix(argument->text);
  argument->is_file = is_input(argument) && !argument->is_matrix && !given[OPTION_TEXT] &&
                      *argument->text != '@' && !number_parse(argument->text, &number);
  return value_check(argument->param, argument->text, error);
}

// An option that would quietly do nothing could hide a wrong answer.
static bool check_files(const Job *job, GmError *error) {
  const char *const *given = job->command->options;
  int files = 0, piped = given[OPTION_FILE] && strcmp(given[OPTION_FILE], "-") == 0;
  bool kept = false;
  for (size_t k = 0; k < job->count; k++) {
    const Argument *argument = &job->arguments[k];
    files += argument->is_file || argument->param->type == GM_PARAM_SCENE;
    piped += argument->is_file && strcmp(argument->text, "-") == 0;
    kept |= is_input(argument) && *argument->text == '@';
  }
  if (piped > 1)
    return gm_fail(error, GM_BAD_REQUEST, "only one input can come from standard input");
  OptionId first = command_param(job->command, "dtype") ? OPTION_COLUMNS : OPTION_DTYPE;
  for (OptionId id = first; !files && id <= OPTION_LINES; id++)
    if (given[id])
      return gm_fail(error, GM_BAD_REQUEST, "--%s is for reading files, and none is read here%s",
                     options[id].name, kept ? "; give it to `put`" : "");
  return true;
}

// No kernel can be written without a bracket.
static bool names_a_source_file(const Argument *argument) {
  return strcmp(argument->param->name, "source") == 0 &&
         (!strchr(argument->text, '(') || access(argument->text, F_OK) == 0);
}

static bool read_matrix_file(Job *job, GmError *error) {
  for (Argument *argument = job->arguments; argument < job->arguments + job->count; argument++)
    if (argument->param == command_param(job->command, "matrix") && !names_matrix(argument->text))
      return (argument->text = argument->source = input_read_text(argument->text, error)) != NULL;
  return true;
}

// A table that happens to have one row would otherwise quietly give one result in place of one for each
// column.
static void note_lone_row(const Job *job) {
  const Input *table = job_table(job);
  const char *axis = command_setting(job->command, "axis");
  if (table && axis && strcmp(axis, "0") == 0 && table->values.rank == 1 && table->name_count > 1)
    report_note(
        "a single row is a vector, whose axis 0 runs along it; --axis -2 gives a result for each column");
}

static bool read_files(Job *job, InputOptions common, GmError *error) {
  const char *formula = NULL;
  for (size_t k = 0; k < job->count; k++) {
    Argument *argument = &job->arguments[k];
    if (argument->param->type != GM_PARAM_SOURCE)
      continue;
    if ((job->command->options[OPTION_FILE] || names_a_source_file(argument)) &&
        !(argument->text = argument->source = input_read_text(argument->text, error)))
      return false;
    formula = argument->text;
  }
  for (size_t k = 0; k < job->count; k++) {
    Argument *argument = &job->arguments[k];
    InputOptions own = inputs_options_for(job->command, common, formula,
                                          argument->name ? argument->name : argument->param->name);
    if (argument->param->type == GM_PARAM_SCENE &&
        !(job->scene = scene_read(argument->text, job->command, common, error)))
      return false;
    if (argument->is_file && !input_read(argument->text, &own, &argument->file, error))
      return false;
  }
  note_lone_row(job);
  return true;
}

bool job_load(Job *job, const Command *command, GmError *error) {
  *job = (Job){command, calloc(command->setting_count + 1, sizeof(Argument))};
  if (!job->arguments)
    return gm_fail_memory(error);
  while (job->count < command->setting_count) {
    const Setting *setting = &command->settings[job->count];
    Argument *argument = &job->arguments[job->count++];
    *argument = (Argument){.param = setting->param, .text = setting->text, .file.values.fd = -1};
    if (!check_argument(job, argument, error))
      return false;
  }
  InputOptions common;
  return inputs_common_options(command, &common, error) && check_files(job, error) &&
         read_matrix_file(job, error) && read_files(job, common, error);
}

void job_free(Job *job) {
  for (size_t k = 0; k < job->count; k++) {
    free(job->arguments[k].name);
    free(job->arguments[k].source);
    input_free(&job->arguments[k].file);
  }
  free(job->arguments);
  scene_free(job->scene);
}

static void write_sparse(const Input *file, const GpumatArray *values, GpumatRequest *request,
                         const char *key) {
  gpumat_begin_map(request, key);
  gpumat_begin_list(request, "shape", 2);
  gpumat_add_integer(request, NULL, file->row_count);
  gpumat_add_integer(request, NULL, file->column_count);
  gpumat_end(request);
  gpumat_add_array(request, "indptr", &(GpumatArray){"int64", 1, {file->row_count + 1}, file->offsets});
  gpumat_add_array(request, "indices", &(GpumatArray){"int32", 1, {values->shape[0]}, file->indices});
  gpumat_add_array(request, "values", values);
  gpumat_end(request);
}

void job_write_file(const Input *file, GpumatRequest *request, const char *key) {
  GpumatArray values = gm_array_export(&file->values);
  if (file->indices) {
    write_sparse(file, &values, request, key);
  } else if (file->offsets) {
    gpumat_begin_map(request, key);
    gpumat_add_array(request, "values", &values);
    gpumat_add_array(request, "offsets", &(GpumatArray){"int64", 1, {file->row_count + 1}, file->offsets});
    gpumat_end(request);
  } else if (file->values.fd >= 0) {
    gpumat_add_file(request, key, &values, file->values.fd, file->values.offset);
  } else {
    gpumat_add_array(request, key, &values);
  }
}

static void write_labels(const Input *file, GpumatRequest *request) {
  gpumat_add_array(request, "labels", &(GpumatArray){"uint8", 1, {(int64_t)file->label_bytes}, file->labels});
}

static void write_matrix(const char *name, GpumatRequest *request, const char *key) {
  gpumat_begin_map(request, key);
  gpumat_add_text(request, "matrix", name);
  gpumat_end(request);
}

// With --text, a sequence of digits is a sequence too; but a formula still needs its numbers.
static void write_input(const Job *job, const Argument *argument, GpumatRequest *request) {
  bool is_listed = argument->param->type == GM_PARAM_ARGUMENTS;
  const char *key = is_listed ? NULL : argument->name ? argument->name : argument->param->name;
  Number number;
  if (argument->file.labels && !argument->file.is_column && command_param(job->command, "labels"))
    write_labels(&argument->file, request);
  if (argument->is_file && argument->name && input_is_number(&argument->file))
    gpumat_add_real(request, key, gm_load_real(GM_FLOAT64, argument->file.values.data, 0));
  else if (argument->is_file)
    job_write_file(&argument->file, request, key);
  else if (argument->is_matrix)
    write_matrix(argument->text, request, key);
  else if (*argument->text == '@')
    gpumat_add_kept(request, key, argument->text + 1);
  else if ((argument->name || is_listed || !job->command->options[OPTION_TEXT]) &&
           number_parse(argument->text, &number))
    value_write_number(request, key, &number);
  else
    gpumat_add_text(request, key, argument->text);
}

static size_t count_alike(const Job *job, const GmParam *param) {
  size_t count = 0;
  for (size_t k = 0; k < job->count; k++)
    count += job->arguments[k].param == param;
  return count;
}

static bool is_among(const char *name, const char *const *names) {
  while (*names && strcmp(*names, name) != 0)
    names++;
  return *names != NULL;
}

void job_write(const Job *job, GpumatRequest *request, const char *const *except) {
  for (size_t k = 0; k < job->count; k++) {
    const Argument *argument = &job->arguments[k];
    const GmParam *param = argument->param;
    // A formula's inputs lie together, and share one map; a kernel's share one list.
    bool is_listed = param->type == GM_PARAM_ARGUMENTS, is_first = k == 0 || argument[-1].param != param;
    if (argument->name && is_first)
      gpumat_begin_map(request, param->name);
    if (is_listed && is_first)
      gpumat_begin_list(request, param->name, count_alike(job, param));
    if (is_input(argument))
      write_input(job, argument, request);
    else if (param->type == GM_PARAM_SCENE)
      scene_write(job->scene, request);
    else if (!is_among(param->name, except))
      value_write(param, argument->text, request);
    if ((argument->name || is_listed) && (k + 1 == job->count || argument[1].param != param))
      gpumat_end(request);
  }
}

const Input *job_table(const Job *job) {
  for (size_t k = 0; command_param(job->command, "axis") && k < job->count; k++) {
    const Argument *argument = &job->arguments[k];
    if (argument->param->flags & GM_POSITIONAL && argument->is_file)
      return &argument->file;
  }
  return NULL;
}
