// The command line, sorted by the method table. No value has been converted and no file read yet.
#ifndef GPUMAT_CLIENT_CLI_COMMAND_H
#define GPUMAT_CLIENT_CLI_COMMAND_H

#include "client/cli/pages.h"
#include "protocol/methods.h"

// The command's own options, which are no parameters of a method.
typedef enum {
  OPTION_OUTPUT,
  OPTION_NAMES,
  OPTION_JSON,
  OPTION_FILE,
  OPTION_TEXT,
  OPTION_DTYPE,
  OPTION_COLUMNS,
  OPTION_HEADER,
  OPTION_NO_HEADER,
  OPTION_SEPARATOR,
  OPTION_DECIMAL,
  OPTION_LINES,
  OPTION_SOCKET,
  OPTION_PRIVATE,
  OPTION_PRINT_SOCKET,
  OPTION_HELP,
  OPTION_VERSION,
  OPTION_COUNT
} OptionId;

typedef struct {
  const char *name;
  char letter;       // or 0
  const char *value; // what it takes, as the help shows it; NULL for a flag
  const char *help;
} Option;

extern const Option options[OPTION_COUNT];

typedef struct {
  const GmParam *param;
  const char *text; // "" for a flag; NAME=INPUT for each of a formula's inputs
} Setting;

typedef struct {
  const GmMethod *method;            // NULL if none was named
  PagePrinter *page;                 // for help
  const char *options[OPTION_COUNT]; // NULL if not given; "" for a flag
  Setting *settings;
  size_t setting_count;
  const char **outputs; // what followed each -o
  size_t output_count;
} Command;

bool command_parse(Command *command, int count, char **arguments, GmError *error); // free it either way
void command_free(Command *command);

const GmParam *command_param(const Command *command, const char *name); // NULL if the method has none such
const char *command_setting(const Command *command, const char *name);  // NULL if not given

enum { OPTION_NAME_SIZE = 64 };
const char *option_name(const GmParam *param, char name[OPTION_NAME_SIZE]); // gap_open gives gap-open

size_t identifier_length(const char *text); // of the name that the text starts with, or 0

#endif
