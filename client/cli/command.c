// Not getopt_long, whose abbreviations would stop working whenever a method gains a parameter.
#include "client/cli/command.h"

#include "client/formats/number.h"
#include "protocol/suggest.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const Option options[OPTION_COUNT] = {
    [OPTION_OUTPUT] =
        {"output", 'o', "[KEY=]FILE",
         "write the main result, or another, as .npy, .csv, .tsv, .txt, .json or a .png picture"},
    [OPTION_NAMES] = {"names", 0, NULL, "give .csv and .tsv results a header, and the names of their rows"},
    [OPTION_JSON] = {"json", 0, NULL, "print the result, or the error, as JSON"},
    [OPTION_FILE] = {"file", 'f', "FILE", "read the formula or source from a file"},
    [OPTION_TEXT] = {"text", 0, NULL, "inputs are sequences as typed, not file names"},
    [OPTION_DTYPE] = {"dtype", 0, "TYPE", "convert float inputs to this type, such as float32"},
    [OPTION_COLUMNS] = {"columns", 0, "LIST", "read only these: names, numbers from 0, or slices such as 1:"},
    [OPTION_HEADER] = {"header", 0, NULL, "a table's first row names its columns"},
    [OPTION_NO_HEADER] = {"no-header", 0, NULL, "a table's first row is data"},
    [OPTION_SEPARATOR] = {"separator", 0, "MARK", "what parts cells: tab, space or a punctuation mark"},
    [OPTION_DECIMAL] = {"decimal", 0, "MARK", "the decimal mark: . or ,"},
    [OPTION_LINES] = {"lines", 0, "FIRST:LAST",
                      "read only these lines of a table, counted from 1; either may be left out"},
    [OPTION_SOCKET] = {"socket", 0, "PATH", "use the daemon that listens here"},
    [OPTION_PRIVATE] = {"private", 0, NULL, "use a private daemon rather than the system service"},
    [OPTION_PRINT_SOCKET] = {"print-socket", 0, NULL,
                             "only say where the daemon listens, starting it if need be"},
    [OPTION_HELP] = {"help", 'h', NULL, "describe the command, or a method"},
    [OPTION_VERSION] = {"version", 0, NULL, "print the version"},
};

typedef struct {
  Command *command;
  char **next, **end;
  const char **words; // those that are no options
  size_t word_count;
  GmError *error;
} Parser;

size_t identifier_length(const char *text) {
  size_t length = 0;
  while (isalpha((unsigned char)text[length]) || text[length] == '_' ||
         (length && isdigit((unsigned char)text[length])))
    length++;
  return length;
}

const char *option_name(const GmParam *param, char name[OPTION_NAME_SIZE]) {
  snprintf(name, OPTION_NAME_SIZE, "%s", param->name);
  for (char *at = name; (at = strchr(at, '_'));)
    *at = '-';
  return name;
}

const GmParam *command_param(const Command *command, const char *name) {
  return command->method ? gm_param_named(command->method, gm_text_of(name)) : NULL;
}

const char *command_setting(const Command *command, const char *name) {
  for (size_t k = 0; k < command->setting_count; k++)
    if (strcmp(command->settings[k].param->name, name) == 0)
      return command->settings[k].text;
  return NULL;
}

static void add_setting(Command *command, const GmParam *param, const char *text) {
  command->settings[command->setting_count++] = (Setting){param, text};
}

static bool takes_many(const GmParam *param) {
  return param->type == GM_PARAM_INPUTS || param->type == GM_PARAM_ARGUMENTS;
}

static bool has_option(const GmParam *param) { return !(param->flags & GM_WIRE_ONLY) && !takes_many(param); }

static const GmParam *find_param(const Command *command, GmText typed) {
  char name[OPTION_NAME_SIZE];
  const GmParam *param;
  for (size_t k = 0; command->method && (param = gm_param_at(command->method, k)); k++)
    if (has_option(param) &&
        (gm_text_equals(typed, option_name(param, name)) || gm_text_equals(typed, param->name)))
      return param;
  return NULL;
}

static OptionId find_option(GmText typed, bool is_letter) {
  OptionId id = 0;
  while (id < OPTION_COUNT &&
         (is_letter ? options[id].letter != *typed.bytes : !gm_text_equals(typed, options[id].name)))
    id++;
  return id;
}

static bool refuse_option(const Parser *parser, const char *word) {
  const GmMethod *method = parser->command->method;
  const char *start = word + strspn(word, "-");
  GmSuggestion suggestion = {.typed = {start, strcspn(start, "=")}};
  const GmParam *param;
  char name[OPTION_NAME_SIZE];
  for (size_t k = 0; method && (param = gm_param_at(method, k)); k++)
    if (has_option(param))
      gm_suggestion_offer(&suggestion, param->name);
  for (OptionId id = 0; id < OPTION_COUNT; id++)
    gm_suggestion_offer(&suggestion, options[id].name);
  if (gm_suggestion_is_close(&suggestion))
    return gm_fail(parser->error, GM_BAD_REQUEST, "there is no option %s; did you mean --%s?", word,
                   option_name(&(GmParam){.name = suggestion.nearest}, name));
  if (!method)
    return gm_fail(parser->error, GM_BAD_REQUEST,
                   "name the method first, before %s; `gpumat --help` lists them", word);
  return gm_fail(parser->error, GM_BAD_REQUEST, "%s has no option %s; `gpumat %s --help` lists them",
                 method->name, word, method->name);
}

// The next word is the value whatever it looks like, so that `--skip -1` works.
static const char *take_value(Parser *parser, const char *word, const char *attached, bool is_flag) {
  if (is_flag && attached)
    gm_fail(parser->error, GM_BAD_REQUEST, "%s: this option takes no value", word);
  else if (is_flag || attached)
    return is_flag ? "" : attached;
  else if (parser->next < parser->end)
    return *parser->next++;
  else
    gm_fail(parser->error, GM_BAD_REQUEST, "%s needs a value", word);
  return NULL;
}

static bool parse_option(Parser *parser, const char *word) {
  Command *command = parser->command;
  bool is_letter = word[1] != '-';
  GmText typed = is_letter ? (GmText){word + 1, 1} : (GmText){word + 2, strcspn(word + 2, "=")};
  const char *rest = typed.bytes + typed.length, *attached = *rest ? rest + !is_letter : NULL;
  const GmParam *param = is_letter ? NULL : find_param(command, typed);
  OptionId id = find_option(typed, is_letter);
  if (!param && id == OPTION_COUNT)
    return refuse_option(parser, word);
  const char *value =
      take_value(parser, word, attached, param ? param->type == GM_PARAM_FLAG : !options[id].value);
  if (!value)
    return false;
  if (param ? command_setting(command, param->name) != NULL
            : id != OPTION_OUTPUT && options[id].value && command->options[id])
    return gm_fail(parser->error, GM_BAD_REQUEST, "%.*s is given twice; a list is written with commas",
                   (int)(rest - word), word);
  if (param)
    add_setting(command, param, value);
  if (id == OPTION_OUTPUT)
    command->outputs[command->output_count++] = value;
  else if (id < OPTION_COUNT)
    command->options[id] = value;
  return true;
}

static bool parse_word(Parser *parser, const char *word) {
  Command *command = parser->command;
  if (command->method)
    parser->words[parser->word_count++] = word;
  else if (strcmp(word, "help") == 0)
    command->options[OPTION_HELP] = "";
  else
    return (command->method = gm_method_named(gm_text_of(word), parser->error)) != NULL;
  return true;
}

static bool parse_arguments(Parser *parser) {
  Command *command = parser->command;
  bool only_words = false, parsed = true;
  while (parsed && parser->next < parser->end) {
    const char *word = *parser->next++;
    Number number;
    if (only_words || word[0] != '-' || !word[1] || number_parse(word, &number))
      parsed = parse_word(parser, word);
    else if (strcmp(word, "--") == 0)
      only_words = true;
    else if (command->options[OPTION_HELP] && page_for_option(word))
      command->page = page_for_option(word);
    else
      parsed = parse_option(parser, word);
  }
  // An error must come as JSON even if it lies before --json.
  for (; parser->next < parser->end; parser->next++)
    if (strcmp(*parser->next, "--json") == 0)
      command->options[OPTION_JSON] = "";
  return parsed;
}

static bool place_words(Parser *parser) {
  Command *command = parser->command;
  const GmMethod *method = command->method;
  const char *file = command->options[OPTION_FILE];
  size_t used = 0;
  const GmParam *param;
  for (size_t k = 0; (param = gm_param_at(method, k)); k++) {
    if (command_setting(command, param->name))
      continue;
    if (file && param->type == GM_PARAM_SOURCE) {
      add_setting(command, param, file);
      file = NULL;
    } else if (param->flags & GM_POSITIONAL) {
      for (bool more = true; more && used < parser->word_count; more = takes_many(param))
        add_setting(command, param, parser->words[used++]);
    }
    if (param->flags & GM_REQUIRED && !command_setting(command, param->name))
      return gm_fail(parser->error, GM_BAD_REQUEST, "%s needs `%s`: %s. For example:\n  %s", method->name,
                     param->name, param->help, method->example);
  }
  if (file)
    return gm_fail(parser->error, GM_BAD_REQUEST, "-f reads a formula, and %s needs no other", method->name);
  return used == parser->word_count ||
         gm_fail(parser->error, GM_BAD_REQUEST, "'%s' is one argument too many. For example:\n  %s",
                 parser->words[used], method->example);
}

bool command_parse(Command *command, int count, char **arguments, GmError *error) {
  size_t room = (size_t)count + 1;
  *command = (Command){.settings = calloc(room, sizeof(Setting)), .outputs = calloc(room, sizeof(char *))};
  Parser parser = {command, arguments, arguments + count, calloc(room, sizeof(char *)), .error = error};
  bool parsed = command->settings && command->outputs && parser.words ? parse_arguments(&parser)
                                                                      : gm_fail_memory(error);
  if (parsed && command->method && !command->options[OPTION_HELP])
    parsed = place_words(&parser);
  free(parser.words);
  return parsed;
}

void command_free(Command *command) {
  free(command->settings);
  free(command->outputs);
}
