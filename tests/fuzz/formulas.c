// The formula compiler, from text to printed source. A refusal must be explained, and no name of the user's
// may reach the source.
#include "gpu/formula/condition.h"
#include "gpu/formula/print.h"
#include "target.h"

static const int64_t OFFSETS[] = {0, 2, 7};

static const Input INPUTS[] = {
    {"u", .dtype = GM_FLOAT32, .rank = 2, .shape = {5, 7}, .batch_axis = NONE},
    {"x", .dtype = GM_FLOAT64, .rank = 1, .shape = {5}, .batch_axis = NONE},
    {"y", .dtype = GM_INT32, .rank = 1, .shape = {7}, .batch_axis = NONE},
    {"M", .dtype = GM_UINT8, .rank = 2, .shape = {7, 7}, .batch_axis = NONE},
    {"r", .dtype = GM_INT16, .rank = 1, .shape = {5}, .batch_axis = 0, .offsets = OFFSETS, .shortest = 2},
    {"c", .is_number = true, .number.integer = 3, .dtype = GM_INT64, .batch_axis = NONE},
    {"secret", .dtype = GM_FLOAT16, .rank = 1, .shape = {7}, .batch_axis = NONE},
};
enum { INPUT_COUNT = sizeof INPUTS / sizeof *INPUTS };

static bool is_word_byte(char byte) {
  return byte == '_' || (byte >= '0' && byte <= '9') || ((byte | 32) >= 'a' && (byte | 32) <= 'z');
}

// An unused input is an error, so only those that the text names are given.
static bool mentions(GmText text, const char *name) {
  size_t length = strlen(name);
  for (size_t at = 0; at + length <= text.length; at++)
    if (memcmp(text.bytes + at, name, length) == 0 && (at == 0 || !is_word_byte(text.bytes[at - 1])) &&
        (at + length == text.length || !is_word_byte(text.bytes[at + length])))
      return true;
  return false;
}

static void require_explained(const GmError *error) {
  REQUIRE(error->code != GM_OK && error->code != GM_INTERNAL && *error->message);
}

static void require_sound(Text *source) {
  REQUIRE(!source->failed && !strstr(source->bytes, "secret"));
  text_free(source);
}

static void print_program(const Program *program, Sharing sharing) {
  Text source = {0};
  print_preamble(program, &source);
  const Statement *const lists[] = {program->setup, program->body, program->finish};
  for (int i = 0; i < 3; i++) {
    for (const Statement *statement = lists[i]; statement; statement = statement->next) {
      Printer printer = {program, &source, statement->keeps_rim, sharing};
      REQUIRE(*print_expr(&printer, statement->value).text);
    }
  }
  require_sound(&source);
}

static void try_program(GmText text, FormulaKind kind) {
  Input inputs[INPUT_COUNT];
  FormulaRequest request = {kind, text, .inputs = inputs, .items = 1, .record_length = 4};
  for (int i = 0; i < INPUT_COUNT; i++)
    if (mentions(text, INPUTS[i].name))
      inputs[request.input_count++] = INPUTS[i];
  if (mentions(text, "r"))
    request.items = request.batch[request.batch_rank++] = 2;
  GmError error = {0};
  Program *program = program_check(&request, &error);
  if (!program) {
    require_explained(&error);
    return;
  }
  print_program(program, text.length % 2 ? SHARE_WARP : SHARE_NONE);
  program_free(program);
}

static void try_condition(GmText text, GmDtype dtype) {
  GmError error = {0};
  Condition *condition = condition_parse(text, dtype, (FormulaLimits){0}, &error);
  if (!condition) {
    require_explained(&error);
    return;
  }
  Text source = {0};
  condition_print(condition, &source);
  require_sound(&source);
  condition_free(condition);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  GmText text = {(const char *)data, size};
  try_program(text, FORMULA_ITERATE);
  try_program(text, FORMULA_WAVEFRONT);
  try_condition(text, (GmDtype)(size % GM_DTYPE_COUNT));
  return 0;
}
