#include "client/cli/help.h"

#include "client/cli/values.h"

#include <ctype.h>
#include <string.h>

enum { LEFT_WIDTH = 26, RIGHT_WIDTH = 72 };

static const struct {
  const char *placeholder, *words;
} types[] = {
    [GM_PARAM_FLAG] = {"", "flag"},
    [GM_PARAM_INTEGER] = {" N", "integer"},
    [GM_PARAM_NUMBER] = {" X", "number"},
    [GM_PARAM_TEXT] = {" TEXT", "text"},
    [GM_PARAM_SOURCE] = {" TEXT", "text"},
    [GM_PARAM_CHOICE] = {" CHOICE", "text"},
    [GM_PARAM_NUMBERS] = {" X,...", "numbers"},
    [GM_PARAM_SHAPE] = {" N,...", "integers or nils"},
    [GM_PARAM_NAMES] = {" NAME,...", "names"},
    [GM_PARAM_ARRAY] = {" INPUT", "array"},
    [GM_PARAM_INPUTS] = {"", "map"},
    [GM_PARAM_ARGUMENTS] = {"", "list"},
    [GM_PARAM_CELLS] = {" INPUT", "number or array"},
    [GM_PARAM_MAPS] = {"", "maps"},
    [GM_PARAM_SCENE] = {" FILE", "file"},
};

const char *help_param_as_typed(const GmParam *param, char text[HELP_LINE_SIZE]) {
  char name[OPTION_NAME_SIZE];
  if (param->type == GM_PARAM_INPUTS)
    return "NAME=INPUT...";
  if (param->type == GM_PARAM_ARGUMENTS)
    return "INPUT...";
  if (!(param->flags & GM_POSITIONAL)) {
    snprintf(text, HELP_LINE_SIZE, "--%s%s", option_name(param, name), types[param->type].placeholder);
    return text;
  }
  snprintf(text, HELP_LINE_SIZE, "%s", param->name);
  for (char *at = text; *at; at++)
    *at = (char)toupper((unsigned char)*at);
  return text;
}

const char *help_param_meaning(const GmParam *param, char text[HELP_LINE_SIZE]) {
  char choices[HELP_LINE_SIZE / 2];
  snprintf(text, HELP_LINE_SIZE, "%s%s%s", param->help, param->choices ? ": " : "",
           param->choices ? choices_text(param, choices, sizeof choices) : "");
  return text;
}

static void print_usage(FILE *file, const GmMethod *method) {
  char text[HELP_LINE_SIZE];
  fprintf(file, "gpumat %s", method->name);
  for (const GmParam *param = method->params; param->name; param++)
    if (param->flags & (GM_POSITIONAL | GM_REQUIRED))
      fprintf(file, param->flags & GM_REQUIRED ? " %s" : " [%s]", help_param_as_typed(param, text));
  fputs(" [OPTIONS]\n", file);
}

// Two columns, of which the right one wraps between words.
static void print_entry(FILE *file, const char *left, const char *right) {
  do {
    size_t length = strlen(right);
    const char *space = length > RIGHT_WIDTH ? memrchr(right, ' ', RIGHT_WIDTH + 1) : NULL;
    length = space ? (size_t)(space - right) : length;
    fprintf(file, "  %-*s %.*s\n", LEFT_WIDTH - 1, left, (int)length, right);
    left = "";
    right += length + (space != NULL);
  } while (*right);
}

const char *help_option_as_typed(const Option *option, char text[HELP_LINE_SIZE]) {
  char letter[] = {'-', option->letter, ',', ' ', '\0'};
  snprintf(text, HELP_LINE_SIZE, "%s--%s %s", option->letter ? letter : "", option->name,
           option->value ? option->value : "");
  return text;
}

static void print_option(FILE *file, const Option *option) {
  char left[HELP_LINE_SIZE];
  print_entry(file, help_option_as_typed(option, left), option->help);
}

const GmMethod *help_command_at(size_t index) {
  const GmMethod *method;
  for (size_t k = 0; (method = gm_method_at(k)); k++)
    if (!method->wire_only && index-- == 0)
      break;
  return method;
}

void help_overview(FILE *file) {
  const GmMethod *method;
  fputs("Usage: gpumat METHOD [INPUT...] [OPTIONS]\n\n"
        "Runs a matrix job on the GPU, or on the CPU where there is none. An input is a file (.npy, "
        "delimited text\n"
        "or an ESRI grid, gzipped or not), - for standard input, @NAME for a kept array, or a "
        "number.\n\nMethods:\n",
        file);
  for (size_t k = 0; (method = help_command_at(k)); k++)
    fprintf(file, "  %-12s%s\n", method->name, method->help);
  fputs("\nOptions:\n", file);
  for (OptionId id = 0; id < OPTION_COUNT; id++)
    print_option(file, &options[id]);
  fprintf(file,
          "\nExample:\n  %s\n\n`gpumat METHOD --help` describes a method. Exit status: 0 done, 1 the job "
          "failed, 2 wrong usage or a bad\n"
          "file, 3 no daemon, 4 not converged, 130 interrupted.\n",
          gm_method_at(0)->example);
}

void help_method(FILE *file, const GmMethod *method) {
  char left[HELP_LINE_SIZE], right[HELP_LINE_SIZE];
  const GmParam *param;
  fputs("Usage: ", file);
  print_usage(file, method);
  fprintf(file, "\n%s.\n\n", method->help);
  for (size_t k = 0; (param = gm_param_at(method, k)); k++) {
    if (param->flags & GM_WIRE_ONLY)
      continue;
    size_t length = strlen(help_param_meaning(param, right));
    if (param->fallback)
      snprintf(right + length, sizeof right - length, " (default: %s)", param->fallback);
    print_entry(file, help_param_as_typed(param, left), right);
    if (param->type == GM_PARAM_SOURCE)
      print_option(file, &options[OPTION_FILE]);
  }
  print_option(file, &options[OPTION_OUTPUT]);
  print_option(file, &options[OPTION_JSON]);
  fputs("\nResult:\n", file);
  for (const GmResultKey *key = method->results; key->name; key++)
    print_entry(file, key->name, key->help);
  fprintf(file,
          "\nExample:\n  %s\n\n`gpumat --help` lists the options for reading files and choosing a daemon.\n",
          method->example);
}

// ---- The reference page

static void print_cell(FILE *file, const char *text) {
  fputc(' ', file);
  for (; text && *text; text++)
    fprintf(file, *text == '|' ? "\\%c" : "%c", *text);
  fputs(" |", file);
}

size_t help_own_param_count(const GmMethod *method) {
  size_t count = 0;
  while (method->params[count].name)
    count++;
  return count;
}

static void print_param_table(FILE *file, const GmMethod *method, size_t from, size_t to) {
  char text[HELP_LINE_SIZE];
  const GmParam *param;
  if (from < to)
    fputs("\n| Parameter | Command line | Type | Default | Meaning |\n|---|---|---|---|---|\n", file);
  for (size_t k = from; k < to && (param = gm_param_at(method, k)); k++) {
    fprintf(file, param->flags & GM_WIRE_ONLY ? "| `%s` |  |" : "| `%s` | `%s` |", param->name,
            help_param_as_typed(param, text));
    print_cell(file, types[param->type].words);
    print_cell(file, param->flags & GM_REQUIRED ? "required" : param->fallback);
    print_cell(file, help_param_meaning(param, text));
    fputc('\n', file);
  }
}

static void print_section(FILE *file, const GmMethod *method, const GmMethod *previous) {
  fprintf(file, "\n## %s\n\n%s.\n\n```%s\n%s\n```\n", method->name, method->help,
          method->wire_only ? "json" : "sh", method->example);
  if (previous && previous->params == method->params && help_own_param_count(method))
    fprintf(file, "\nThe parameters are those of [%s](#%s).\n", previous->name, previous->name);
  else
    print_param_table(file, method, 0, help_own_param_count(method));
  fputs("\n| Result | Meaning |\n|---|---|\n", file);
  for (const GmResultKey *key = method->results; key->name; key++) {
    fprintf(file, "| `%s` |", key->name);
    print_cell(file, key->help);
    fputc('\n', file);
  }
}

void help_markdown(FILE *file) {
  const GmMethod *method, *described = NULL, *job = gm_method_at(0);
  fputs("# Methods\n\n<!-- Made from the table in protocol/ by `./run generate`. -->\n\n"
        "Indices start at 0, arrays are row-major, and ties go to the lowest index. The first result listed "
        "is the main\n"
        "one, which `-o FILE` writes and `keep` keeps.\n\n| Method | Purpose |\n|---|---|\n",
        file);
  for (size_t k = 0; (method = gm_method_at(k)); k++)
    fprintf(file, "| [%s](#%s) | %s |\n", method->name, method->name, method->help);
  fputs("\n## Every job\n\nEach method that computes also takes these, and its result has `run`: the "
        "`device`, the `plan` in words, and\n"
        "`queue_us`, `compile_us`, `copy_us` and `kernel_us`.\n",
        file);
  print_param_table(file, job, help_own_param_count(job), SIZE_MAX);
  for (size_t k = 0; (method = gm_method_at(k)); k++) {
    print_section(file, method, described);
    described = described && described->params == method->params ? described : method;
  }
}
