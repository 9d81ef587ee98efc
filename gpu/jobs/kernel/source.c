#include "gpu/jobs/kernel/source.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SOURCE_BYTES = 16 << 20 };
static const char ASSEMBLER[] = "ptxas info";

// ---- Finding the only kernel

static bool is_word_byte(char byte) { return isalnum((unsigned char)byte) || byte == '_'; }

static const char *past(const char *text, const char *end_mark) {
  const char *end = strstr(text, end_mark);
  return end ? end + strlen(end_mark) : text + strlen(text);
}

// The next word, string or mark outside comments. Empty at the end.
static GmText next_token(const char **rest) {
  const char *at = *rest + strspn(*rest, " \t\r\n"), *end;
  while (at[0] == '/' && (at[1] == '/' || at[1] == '*')) {
    at = past(at + 2, at[1] == '/' ? "\n" : "*/");
    at += strspn(at, " \t\r\n");
  }
  for (end = at; is_word_byte(*end);)
    end++;
  if (*at == '"')
    for (end++; *end && *end != '"' && *end != '\n';)
      end += 1 + (end[0] == '\\' && end[1]);
  end += *end && (end == at || *at == '"');
  *rest = end;
  return (GmText){at, (size_t)(end - at)};
}

// The word before the first bracket that is not an attribute's, such as __launch_bounds__(256).
static GmText declared_name(const char **rest) {
  GmText before = {"", 0}, token;
  for (int depth = 0; (token = next_token(rest)).length > 0; before = token) {
    if (*token.bytes == '(' && depth++ == 0 && strncmp(before.bytes, "__", 2) != 0)
      return before;
    depth -= *token.bytes == ')';
  }
  return token;
}

static bool find_only_kernel(Job *job, const char *rest, GmText *name) {
  for (GmText token; (token = next_token(&rest)).length > 0;) {
    if (!gm_text_equals(token, "__global__"))
      continue;
    GmText found = declared_name(&rest);
    if (name->length > 0 && !gm_texts_equal(*name, found))
      return gm_fail(&job->error, GM_BAD_REQUEST,
                     "the source has several kernels, such as `%.*s` and `%.*s`; name one in `entry`",
                     GM_SHOW(*name), GM_SHOW(found));
    *name = found;
  }
  return name->length > 0 ||
         gm_fail(&job->error, GM_BAD_REQUEST,
                 "the source declares no __global__ function; if a macro or header does, name it in `entry`");
}

static bool read_entry(Job *job, const char *text, Source *source) {
  GmText name = gm_text(gm_get(job->params, "entry"));
  if (name.length == 0 && !find_only_kernel(job, text, &name))
    return false;
  bool valid = name.length < sizeof source->entry;
  for (size_t i = 0; valid && i < name.length; i++)
    valid = is_word_byte(name.bytes[i]) || (name.bytes[i] && strchr("<>:,*- ", name.bytes[i]));
  if (!valid)
    return gm_fail(&job->error, GM_BAD_REQUEST,
                   "`entry` must be a kernel's name, such as fill or fill<float>, not `%.*s`", GM_SHOW(name));
  memcpy(source->entry, name.bytes, name.length);
  source->entry[name.length] = '\0';
  return true;
}

// ---- Compiling

// Our own text fails to compile only if the entry is wrong, or the user's text has left something open.
static void blame_appendix(GmError *error, const char *quoted_line, const char *entry) {
  const char *mark = strstr(quoted_line, "GPUMAT_ENTRY");
  bool is_about_entry = mark && mark < past(quoted_line, "\n");
  *error = (GmError){0};
  if (is_about_entry)
    gm_fail(error, GM_BAD_REQUEST,
            "the source has no single kernel `%s`; `entry` must give its name, with any namespace and "
            "template arguments, as in fill<float>",
            entry);
  else
    gm_fail(error, GM_COMPILE_FAILED, "the source ends too early; look for a missing }, ) or ;");
}

// NVRTC writes "kernel.cu(12): error: ...". What follows the user's text counts as the file "entry".
static void locate_first_error(GmError *error, const char *entry) {
  for (const char *line = error->message; *line; line = past(line, "\n")) {
    const char *mark = strstr(line, "error");
    if (!mark || mark >= past(line, "\n"))
      continue;
    if (strncmp(line, "kernel.cu(", 10) == 0)
      error->line = (int)strtol(line + 10, NULL, 10);
    else if (strncmp(line, "entry(", 6) == 0)
      blame_appendix(error, past(line, "\n"), entry);
    return;
  }
}

bool source_compile(Job *job, int architecture, Source *source) {
  GmText given = gm_text(gm_get(job->params, "source"));
  if (given.length > MOST_SOURCE_BYTES)
    return gm_fail(&job->error, GM_TOO_LARGE, "`source` has more than %d bytes", MOST_SOURCE_BYTES);
  if (given.length > 0 && memchr(given.bytes, '\0', given.length))
    return gm_fail(&job->error, GM_BAD_REQUEST, "`source` has a zero byte; save it as UTF-8");
  Text text = {0};
  text_add(&text, "%.*s\n\n", (int)given.length, given.length > 0 ? given.bytes : "");
  if (text.failed ? gm_fail_memory(&job->error) : read_entry(job, text.bytes, source)) {
    text_add(&text, "#line 1 \"entry\"\n#define GPUMAT_ENTRY %s\n", source->entry);
    text_skeleton(&text, "kernel/signature.h");
    text_skeleton(&text, "kernel/skeletons/signature.cuh");
    job_compile_foreign(job, source->entry, &text, architecture, &source->code);
  }
  text_free(&text);
  if (job->error.code == GM_COMPILE_FAILED)
    locate_first_error(&job->error, source->entry);
  return job_ok(job);
}

// ---- The compiler's log

static int64_t number_before(const char *line, const char *unit) {
  const char *at = strstr(line, unit);
  if (!at || at >= past(line, "\n"))
    return 0;
  while (at > line && isdigit((unsigned char)at[-1]))
    at--;
  return strtoll(at, NULL, 10);
}

// "Compiling entry function 'SYMBOL' ...", and later "Used 8 registers, used 1 barriers, 512 bytes smem".
BlockNeeds source_needs(const Source *source) {
  const char *at = source->code.log, *symbol = source->code.symbol;
  size_t length = strlen(symbol);
  do
    at = past(at, "entry function '");
  while (*at && (strncmp(at, symbol, length) != 0 || at[length] != '\''));
  at = past(at, ": Used");
  return (BlockNeeds){.registers = number_before(at, " registers"),
                      .shared_bytes = number_before(at, " bytes smem"),
                      .barriers = number_before(at, " barriers")};
}

void source_write_warnings(Job *job, const Source *source) {
  Text warnings = {0};
  for (const char *line = source->code.log, *end; *line; line = end) {
    end = past(line, "\n");
    bool is_figure = strncmp(line, ASSEMBLER, strlen(ASSEMBLER)) == 0 || strncmp(line, "ptxas  ", 7) == 0 ||
                     memmem(line, (size_t)(end - line), " bytes stack frame", 18);
    if (!is_figure && *line != '\n')
      text_add(&warnings, "%.*s", (int)(end - line), line);
  }
  if (warnings.failed)
    gm_fail_memory(&job->error);
  else if (warnings.length > 0)
    write_as_utf8(job_result(job, "warnings"), warnings.bytes, warnings.length);
  text_free(&warnings);
}

void write_as_utf8(GmWriter *writer, char *text, size_t length) {
  for (size_t at = 0; (at += gm_utf8_prefix((GmText){text + at, length - at})) < length;)
    text[at] = '?';
  gm_write_text(writer, (GmText){text, length});
}

// ---- Sizes

bool read_axes(Job *job, const char *key, unsigned axes[3]) {
  const GmValue *list = gm_get(job->params, key);
  bool valid = !list || (gm_count(list) >= 1 && gm_count(list) <= 3);
  for (size_t axis = 0; axis < 3; axis++) {
    int64_t size = axis < gm_count(list) ? gm_integer(gm_item(list, axis), 0) : 1;
    valid &= size >= 1 && size <= UINT_MAX;
    axes[axis] = (unsigned)size;
  }
  return valid ||
         gm_fail(&job->error, GM_BAD_REQUEST, "`%s` must be one to three sizes from 1 to %u", key, UINT_MAX);
}

int64_t axes_product(const unsigned axes[3]) {
  int64_t product;
  return __builtin_mul_overflow((uint64_t)axes[0] * axes[1], axes[2], &product) ? INT64_MAX : product;
}
