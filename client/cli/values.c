#include "client/cli/values.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_NAME = 1024 };

size_t list_count(const char *list) {
  size_t count = 1;
  for (; (list = strchr(list, ',')); list++)
    count++;
  return count;
}

// Takes the next item off the list, without the spaces round it.
static GmText next_item(const char **list) {
  const char *start = *list + strspn(*list, " ");
  GmText item = {start, strcspn(start, ",")};
  *list = start + item.length + (start[item.length] == ',');
  while (item.length && start[item.length - 1] == ' ')
    item.length--;
  return item;
}

static bool is_list(const GmParam *param) {
  return param->type == GM_PARAM_NUMBERS || param->type == GM_PARAM_SHAPE;
}

static bool is_nil(const GmParam *param, GmText item) {
  return param->type == GM_PARAM_SHAPE && (item.length == 0 || gm_text_equals(item, "nil"));
}

// Where a whole number is wanted, 1e6 is one.
static bool read_number(const GmParam *param, GmText item, Number *number) {
  if (number_scan(item.bytes, '.', number) != item.bytes + item.length)
    return false;
  if (number->is_integer || (param->type != GM_PARAM_INTEGER && param->type != GM_PARAM_SHAPE))
    return true;
  number->is_integer = number->real == floor(number->real) && fabs(number->real) <= 0x1p53;
  number->magnitude = number->is_integer ? (uint64_t)fabs(number->real) : 0;
  return number->is_integer;
}

static bool check_number(const GmParam *param, GmText item, GmError *error) {
  char name[OPTION_NAME_SIZE];
  Number number;
  const char *wanted = NULL;
  if (is_nil(param, item))
    return true;
  if (!read_number(param, item, &number))
    wanted =
        param->type == GM_PARAM_NUMBER || param->type == GM_PARAM_NUMBERS ? "a number" : "a whole number";
  else if (param->flags & GM_POSITIVE && !(number.real > 0))
    wanted = "a number above 0";
  else if (param->flags & GM_NOT_NEGATIVE && !(number.real >= 0))
    wanted = "a number from 0 up";
  return !wanted || gm_fail(error, GM_BAD_REQUEST, "--%s takes %s, not '%.*s'", option_name(param, name),
                            wanted, GM_SHOW(item));
}

const char *choices_text(const GmParam *param, char *text, size_t size) {
  *text = '\0';
  for (const char *const *choice = param->choices; *choice; choice++)
    snprintf(text + strlen(text), size - strlen(text), "%s%s",
             choice == param->choices ? ""
             : choice[1]              ? ", "
                                      : " or ",
             *choice);
  return text;
}

static bool check_choice(const GmParam *param, const char *text, GmError *error) {
  char name[OPTION_NAME_SIZE], choices[512];
  for (const char *const *choice = param->choices; *choice; choice++)
    if (strcmp(*choice, text) == 0)
      return true;
  return gm_fail(error, GM_BAD_REQUEST, "--%s takes %s, not '%s'", option_name(param, name),
                 choices_text(param, choices, sizeof choices), text);
}

bool value_check(const GmParam *param, const char *text, GmError *error) {
  if (param->type == GM_PARAM_CHOICE)
    return check_choice(param, text, error);
  if (param->type == GM_PARAM_INTEGER || param->type == GM_PARAM_NUMBER)
    return check_number(param, gm_text_of(text), error);
  for (size_t left = is_list(param) ? list_count(text) : 0; left > 0; left--)
    if (!check_number(param, next_item(&text), error))
      return false;
  return true;
}

void value_write_number(GpumatRequest *request, const char *key, const Number *number) {
  int64_t integer;
  if (number_to_int64(number, &integer))
    gpumat_add_integer(request, key, integer);
  else if (number->is_integer && !number->negative)
    gpumat_add_unsigned(request, key, number->magnitude);
  else
    gpumat_add_real(request, key, number->real);
}

static void write_item(const GmParam *param, GmText item, GpumatRequest *request, const char *key) {
  Number number;
  if (read_number(param, item, &number))
    value_write_number(request, key, &number);
  else
    gpumat_add_nil(request, key);
}

void list_write_names(GpumatRequest *request, const char *list) {
  char name[LONGEST_NAME];
  for (size_t left = list_count(list); left > 0; left--) {
    GmText item = next_item(&list);
    snprintf(name, sizeof name, "%.*s", (int)item.length, item.bytes);
    gpumat_add_text(request, NULL, name);
  }
}

void value_write(const GmParam *param, const char *text, GpumatRequest *request) {
  if (param->type == GM_PARAM_FLAG) {
    gpumat_add_bool(request, param->name, true);
  } else if (param->type == GM_PARAM_INTEGER || param->type == GM_PARAM_NUMBER) {
    write_item(param, gm_text_of(text), request, param->name);
  } else if (is_list(param) || param->type == GM_PARAM_NAMES) {
    gpumat_begin_list(request, param->name, list_count(text));
    if (param->type == GM_PARAM_NAMES)
      list_write_names(request, text);
    for (size_t left = is_list(param) ? list_count(text) : 0; left > 0; left--)
      write_item(param, next_item(&text), request, NULL);
    gpumat_end(request);
  } else {
    gpumat_add_text(request, param->name, text);
  }
}
