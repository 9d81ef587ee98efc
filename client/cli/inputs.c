#include "client/cli/inputs.h"

#include "client/cli/report.h"
#include "client/formats/number.h"

#include <ctype.h>
#include <string.h>

static bool parse_separator(const char *text, char *separator, GmError *error) {
  if (strcmp(text, "tab") == 0 || strcmp(text, "\\t") == 0 || strcmp(text, "\t") == 0)
    *separator = '\t';
  else if (strcmp(text, "space") == 0 || strcmp(text, " ") == 0)
    *separator = ' ';
  else if (ispunct((unsigned char)text[0]) && !text[1] && !strchr("\".+-", text[0]))
    *separator = text[0];
  else
    return gm_fail(error, GM_BAD_REQUEST, "--separator takes tab, space or one mark such as ';', not '%s'",
                   text);
  return true;
}

// Returns where the number ends; an absent one is 0.
static const char *scan_line_number(const char *text, int64_t *line) {
  Number number;
  const char *end = number_scan(text, '.', &number);
  return end && number_to_int64(&number, line) && *line > 0 ? end : text;
}

static bool parse_lines(const char *text, InputOptions *common, GmError *error) {
  const char *colon = scan_line_number(text, &common->first_line);
  return (*colon == ':' && !*scan_line_number(colon + 1, &common->last_line) &&
          (!common->last_line || common->first_line <= common->last_line)) ||
         gm_fail(error, GM_BAD_REQUEST,
                 "--lines takes FIRST:LAST, counted from 1, such as 3: or :40, not '%s'", text);
}

static void pass_note(void *context, const char *text) {
  (void)context;
  report_note(text);
}

bool inputs_common_options(const Command *command, InputOptions *common, GmError *error) {
  const char *const *given = command->options;
  const char *dtype = given[OPTION_DTYPE], *decimal = given[OPTION_DECIMAL];
  *common = (InputOptions){.columns = given[OPTION_COLUMNS], .convert = dtype != NULL, .note = pass_note};
  if (given[OPTION_HEADER] && given[OPTION_NO_HEADER])
    return gm_fail(error, GM_BAD_REQUEST, "give --header or --no-header, not both");
  common->header = given[OPTION_HEADER]      ? HEADER_PRESENT
                   : given[OPTION_NO_HEADER] ? HEADER_ABSENT
                                             : HEADER_GUESS;
  if (dtype && !gm_dtype_named(dtype, strlen(dtype), &common->dtype))
    return gm_fail(error, GM_BAD_REQUEST, "--dtype takes a type such as float32, float64 or int32, not '%s'",
                   dtype);
  if (decimal && strcmp(decimal, ".") != 0 && strcmp(decimal, ",") != 0)
    return gm_fail(error, GM_BAD_REQUEST, "--decimal takes . or , and not '%s'", decimal);
  if (decimal)
    common->decimal = *decimal;
  return (!given[OPTION_SEPARATOR] || parse_separator(given[OPTION_SEPARATOR], &common->separator, error)) &&
         (!given[OPTION_LINES] || parse_lines(given[OPTION_LINES], common, error));
}

// The end of the next place where the name stands as a whole word, outside a formula's comments; or NULL.
static const char *find_word(const char *text, const char *name) {
  while (text && *text) {
    size_t length = identifier_length(text);
    if (length && gm_text_equals((GmText){text, length}, name))
      return text + length;
    text += length ? length : *text == '#' ? strcspn(text, "\n") : 1;
  }
  return NULL;
}

// How many indices the formula gives this name, or 0.
static int rank_in(const char *formula, const char *name) {
  for (const char *at = formula; (at = find_word(at, name));) {
    at += strspn(at, " \t");
    int rank = 1, depth = 0;
    for (const char *inside = at; *at == '[' && *inside; inside++) {
      depth += (*inside == '[' || *inside == '(') - (*inside == ']' || *inside == ')');
      rank += depth == 1 && *inside == ',';
      if (depth == 0)
        return rank;
    }
  }
  return 0;
}

InputOptions inputs_options_for(const Command *command, InputOptions common, const char *formula,
                                const char *name) {
  const char *axis = command_setting(command, "axis");
  Number number;
  bool batched = find_word(command_setting(command, "batch"), name) != NULL;
  int rank = rank_in(formula, name);
  common.takes_numbers = command_param(command, "inputs") != NULL;
  common.two_axes =
      rank + batched >= 2 || (axis && number_parse(axis, &number) && (number.real >= 1 || number.real <= -2));
  // A method that pairs rows takes each row as a sequence; the daemon keeps any array.
  if ((batched && rank == 1) || command_param(command, "pairs"))
    common.rows = ROWS_SEQUENCES;
  else if (!command->method->family)
    common.rows = ROWS_ANY;
  return common;
}
