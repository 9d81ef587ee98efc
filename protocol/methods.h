// Each method, described once. Validation, --help, `methods` and the reference page all come from this table.
#ifndef GPUMAT_PROTOCOL_METHODS_H
#define GPUMAT_PROTOCOL_METHODS_H

#include "protocol/array.h"

typedef enum {
  GM_PARAM_FLAG,
  GM_PARAM_INTEGER,
  GM_PARAM_NUMBER,
  GM_PARAM_TEXT,
  GM_PARAM_SOURCE, // text that the command may also read from a file, with -f
  GM_PARAM_CHOICE,
  GM_PARAM_NUMBERS, // a number, or a list of them
  GM_PARAM_SHAPE,   // an integer, or a list of integers and nils
  GM_PARAM_NAMES,   // a text, or a list of them
  GM_PARAM_ARRAY,
  GM_PARAM_INPUTS,    // a map from names to arrays or numbers
  GM_PARAM_ARGUMENTS, // a list of arrays and numbers
  GM_PARAM_CELLS,     // a number for all cells, or an array
  GM_PARAM_MAPS,      // a map or a list of them, whose keys the job checks; see gm_array_in_map
  GM_PARAM_SCENE,     // for the command alone: a JSON file of other parameters
} GmParamType;

enum {
  GM_REQUIRED = 1,
  GM_POSITIONAL = 2,   // on the command line
  GM_NOT_NEGATIVE = 4, // nor NaN
  GM_POSITIVE = 8,
  GM_WIRE_ONLY = 16, // no command-line option
};

typedef struct {
  const char *name;
  GmParamType type;
  unsigned flags;
  const char *help;
  const char *fallback;       // the default as the help shows it, or NULL
  const char *const *choices; // ends with NULL
} GmParam;

typedef struct {
  const char *name, *help;
} GmResultKey;

typedef struct {
  const char *name;
  const char *family; // the folder of gpu/jobs that runs it; NULL if the daemon answers it itself
  const char *help;
  const char *example;        // a whole command line
  const GmParam *params;      // its own; ends with a NULL name
  const GmResultKey *results; // the main one first; ends with a NULL name
  bool wire_only;             // of use only to a program that stays connected
} GmMethod;

const GmMethod *gm_method_at(size_t index); // NULL past the last
const GmMethod *gm_method_named(GmText name, GmError *error);

// A method's own parameters, then those that every job or every request takes. NULL past the last.
const GmParam *gm_param_at(const GmMethod *method, size_t index);
const GmParam *gm_param_named(const GmMethod *method, GmText name);

// The array in one map of a GM_PARAM_MAPS, or NULL: its `frequencies`, or the `values` of its `pulse`.
const GmValue *gm_array_in_map(const GmValue *map);

// Refuses unknown, repeated and missing keys, and values of the wrong type or range. Nil counts as absent.
bool gm_method_check(const GmMethod *method, GmMessage *request, GmError *error);

#endif
