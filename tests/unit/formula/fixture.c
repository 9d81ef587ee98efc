#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>

// Cuts the word short after its name.
static Input read_word(char *word) {
  Input input = {word, .dtype = GM_FLOAT64, .batch_axis = NONE};
  char *name_end = word + strcspn(word, "[:="), *at = name_end;
  if (*at == '=') {
    input.is_number = true;
    input.dtype = strchr(at, '.') ? GM_FLOAT64 : GM_INT64;
    input.number =
        strchr(at, '.') ? (Number){.real = strtod(at + 1, NULL)} : (Number){strtoll(at + 1, NULL, 10)};
  }
  while (*at == '[' || *at == ',')
    input.shape[input.rank++] = strtoll(at + 1, &at, 10);
  if ((at = strchr(at, ':')))
    assert_true(gm_dtype_named(at + 1, strlen(at + 1), &input.dtype));
  *name_end = '\0';
  return input;
}

Checked *check_formula(const char *text, const char *given) {
  Checked *checked = calloc(1, sizeof *checked);
  assert_non_null(checked);
  snprintf(checked->words, sizeof checked->words, "%s", given);
  FormulaRequest request = {
      FORMULA_ITERATE, {text, strlen(text)}, .inputs = checked->inputs, .items = 1, .record_length = 10};
  for (char *rest = checked->words, *word; (word = strtok_r(rest, " ", &rest));) {
    Input input = read_word(word);
    if (!strcmp(word, "wavefront")) {
      request.kind = FORMULA_WAVEFRONT;
    } else if (!strcmp(word, "dtype")) {
      request.has_dtype = true;
      request.dtype = input.dtype;
    } else if (!strcmp(word, "shape")) {
      request.shape_rank = input.rank;
      memcpy(request.shape, input.shape, sizeof request.shape);
    } else {
      checked->inputs[request.input_count++] = input;
    }
  }
  checked->program = program_check(&request, &checked->error);
  return checked;
}

Checked *accept_formula(const char *text, const char *given) {
  Checked *checked = check_formula(text, given);
  if (!checked->program)
    fail_msg("%s was refused: %s", text, checked->error.message);
  return checked;
}

void checked_free(Checked *checked) {
  program_free(checked->program);
  free(checked);
}
