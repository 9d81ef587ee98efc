#include "client/cli/backdrop.h"

#include "client/cli/report.h"
#include "client/cli/result.h"

#include <stdlib.h>
#include <string.h>

static const double most_cells = 0x1p28;

// Only formulas that the daemon has accepted come here, so little of their grammar matters.
static size_t token_length(const char *at) {
  size_t name = identifier_length(at);
  return name ? name : *at == '#' ? strcspn(at, "\n") : *at == '\'' ? strnlen(at, 3) : 1;
}

static const char *statement_end(const char *at) {
  bool continues = false; // after an operator
  for (int depth = 0; *at && (depth > 0 || (*at != ';' && (*at != '\n' || continues)));
       at += token_length(at)) {
    depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
    continues = strchr(" \t\r\n#", *at) ? continues : strchr("+-*/%^<>=&|!?:,", *at) != NULL;
  }
  return at;
}

static const char *skip_blanks(const char *at) { return at + strspn(at, " \t\r"); }

static bool starts_with_word(const char *at, GmText word) {
  return identifier_length(at) == word.length && strncmp(at, word.bytes, word.length) == 0;
}

static const char *next_statement(const char *at) {
  at = statement_end(at);
  return skip_blanks(at + (*at != '\0'));
}

static bool assigns_cells(const char *statement) {
  size_t length = identifier_length(statement);
  return length && *skip_blanks(statement + length) == '[';
}

static bool is_table(const char *formula, GmText name) {
  for (const char *at = skip_blanks(formula); *at; at = next_statement(at))
    if (assigns_cells(at) && starts_with_word(at, name))
      return true;
  return false;
}

// The first table that the text names, from `at` up to `end`.
static GmText first_table(const char *formula, const char *at, const char *end) {
  for (; at < end; at += token_length(at))
    if (identifier_length(at) && is_table(formula, (GmText){at, identifier_length(at)}))
      return (GmText){at, identifier_length(at)};
  return (GmText){0};
}

// The same formula, returning the table that its own `return` reads first. The caller frees it.
static char *returning_table(const char *formula, Backdrop *backdrop) {
  const char *start = skip_blanks(formula);
  while (*start && !starts_with_word(start, (GmText){"return", 6}))
    start = next_statement(start);
  const char *end = statement_end(start);
  GmText name = first_table(formula, start, end);
  name = name.length ? name : first_table(formula, formula, formula + strlen(formula));
  char *text;
  if (!name.length || asprintf(&text, "%.*s%s\nreturn %.*s", (int)(start - formula), formula, end,
                               (int)name.length, name.bytes) < 0)
    return NULL;
  snprintf(backdrop->name, sizeof backdrop->name, "%.*s", (int)name.length, name.bytes);
  return text;
}

// No table is smaller than the box round its path.
static bool is_surely_too_large(GpumatReply *first) {
  const GpumatValue *path = gpumat_get(gpumat_result(first), "path");
  GmDense cells;
  if (!path || !result_dense(first, path, &cells, &(GmError){0}))
    return false;
  double sides[2] = {1, 1};
  for (int64_t k = 0; k < gm_dense_count(&cells); k++) {
    double index = gm_load_real(cells.dtype, cells.data, k);
    sides[k % 2] = index > sides[k % 2] ? index : sides[k % 2];
  }
  return sides[0] * sides[1] > most_cells;
}

GpumatRequest *backdrop_request(Backdrop *backdrop, const Job *job, GpumatReply *first,
                                GpumatClient *client) {
  if (strcmp(job->command->method->name, "wavefront") != 0 || command_setting(job->command, "batch"))
    return NULL;
  if (is_surely_too_large(first)) {
    report_note("the table is too large to draw, so the picture shows only the path");
    return NULL;
  }
  const Argument *source = job->arguments;
  while (source->param->type != GM_PARAM_SOURCE)
    source++;
  char *formula = returning_table(source->text, backdrop);
  if (!formula)
    return NULL;
  GpumatRequest *request = gpumat_request(client, "wavefront");
  job_write(job, request, (const char *const[]){"formula", "path", "keep", "explain", NULL});
  gpumat_add_text(request, "formula", formula);
  free(formula);
  return request;
}

void backdrop_accept(Backdrop *backdrop, GpumatReply *reply, const GpumatError *error) {
  if (reply &&
      result_dense(reply, gpumat_get(gpumat_result(reply), "value"), &backdrop->table, &(GmError){0}) &&
      backdrop->table.rank == 2 && gm_dense_count(&backdrop->table) > 0) {
    backdrop->reply = reply;
    return;
  }
  char note[sizeof error->message + 128];
  snprintf(note, sizeof note, "the table %s is not drawn: %s", backdrop->name,
           reply ? "it has no cells" : error->message);
  report_note(note);
  gpumat_reply_free(reply);
}
