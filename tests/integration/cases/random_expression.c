// What random iterations and wavefronts share: types, operators and teams.
#include "trial.h"

#include <stdio.h>

int draw(Trial *trial, int count) { return (int)(next_random(&trial->random) % (uint64_t)count); }

void say(Words *words, const char *format, ...) {
  size_t length = strlen(words->text), room = sizeof words->text - length;
  va_list arguments;
  va_start(arguments, format);
  assert_in_range(vsnprintf(words->text + length, room, format, arguments), 0, room - 1);
  va_end(arguments);
}

void draw_type_and_risk(Trial *trial) {
  trial->dtype = DRAW_NUMBER(trial, GM_FLOAT32, GM_FLOAT32, GM_FLOAT32, GM_FLOAT32, GM_FLOAT64, GM_FLOAT64,
                             GM_INT64, GM_INT64, GM_INT32, GM_INT32, GM_INT16, GM_UINT8, GM_UINT32);
  trial->is_smooth = gm_dtype_is_float(trial->dtype) && one_in(trial, 5);
  trial->risk = one_in(trial, 5) && !trial->is_smooth ? (Risk)(1 + draw(trial, 3)) : RISK_NONE;
  trial->batch_rank = DRAW_NUMBER(trial, 0, 0, 0, 1, 1, 2);
  say(&trial->params, ", dtype: '%s'", gm_dtype_name(trial->dtype));
}

GmDtype draw_input_type(Trial *trial) {
  if (!one_in(trial, 3))
    return trial->dtype;
  if (gm_dtype_is_float(trial->dtype) && one_in(trial, 2))
    return DRAW_NUMBER(trial, GM_FLOAT16, GM_FLOAT32, GM_FLOAT64);
  return DRAW_NUMBER(trial, GM_BOOL, GM_INT8, GM_UINT8, GM_INT16, GM_UINT16, GM_INT32, GM_INT64);
}

void offer_input(Trial *trial, char name, GmDtype dtype, const char *axes, int batch_axis) {
  TrialInput *input = &trial->inputs[trial->input_count++];
  *input = (TrialInput){name, dtype, .batch_axis = batch_axis < trial->batch_rank ? batch_axis : NO_BATCH};
  snprintf(input->axes, sizeof input->axes, "%s", axes);
}

void add_constant(Trial *trial) {
  if (gm_dtype_is_float(trial->dtype) && one_in(trial, 2))
    ADD(trial, "%s", DRAW_WORD(trial, "0.5", "0.1", "-0.75", "1.25", "1e-2"));
  else
    ADD(trial, "%d", draw(trial, 7) - 2);
}

// In a pattern, each @ is an expression.
static const char *draw_pattern(Trial *trial) {
  if (trial->is_smooth)
    return DRAW_WORD(trial, "((@ + @) / 2)", "(0.3 * @ - 0.5 * @)", "tanh(@)", "sin(@)", "cos(@)",
                     "erf(@ / 2)", "exp(-abs(@))", "log1p(abs(@))", "logsumexp(@, @)", "min(@, @)",
                     "atan2(@, 2)");
  if (trial->risk == RISK_DIVISION && one_in(trial, 6))
    return DRAW_WORD(trial, "(@ // (@ + 7))", "(@ + 5 % (i - 20))", "(i == 20 ? @ : 9 // (i - 20))");
  if (!one_in(trial, 4))
    return DRAW_WORD(trial, "(@ + @)", "(@ - @)", "(@ * @)", "(@ * @ + @)", "min(@, @)", "max(@, @)",
                     "min(@, @, @)", "abs(@)", "(-@)", "(@ < @ ? @ : @)");
  if (one_in(trial, 2))
    return DRAW_WORD(trial, "(@)^2", "(@ == @)", "(@ > 0 && @ <= @)", "(@ != 1 || @ >= @)", "(!@)");
  if (gm_dtype_is_float(trial->dtype))
    return DRAW_WORD(trial, "(@ / (abs(@) + 1))", "(@ / 3)", "sqrt(abs(@))", "floor(@)", "round(@)");
  return DRAW_WORD(trial, "(@ // 3)", "(@ % 5)", "(@ // -4)", "(@ % (@ % 3 + 1))", "(@)^3");
}

void add_expression(Trial *trial, int depth) {
  if (depth == 0 || one_in(trial, 6)) {
    trial->add_leaf(trial);
    return;
  }
  for (const char *at = draw_pattern(trial); *at; at++)
    if (*at == '@')
      add_expression(trial, depth - 1);
    else
      ADD(trial, "%c", *at);
}

void draw_team(Trial *trial) {
  Words *force = &trial->force;
  say(force, "%s", DRAW_WORD(trial, "", "thread,", "block,", "block,", "grid,", "grid,"));
  if (!one_in(trial, 4))
    say(force, "threads=%d,", trial->on->is_gpu ? 32 << draw(trial, 4) : 32 << draw(trial, 4) / 2);
  if (!one_in(trial, 4))
    say(force, "blocks=%d,", DRAW_NUMBER(trial, 1, 2, 3, 5));
  if (one_in(trial, 2))
    say(force, "sharing=%d,", draw(trial, 3));
  else if (!one_in(trial, 4))
    say(force, "depth=%d,hoist=1,cell_rows=2,", DRAW_NUMBER(trial, 1, 2, 8, 64));
  if (!one_in(trial, 4))
    say(force, "tile=%d,", DRAW_NUMBER(trial, 0, 1, 2, 3, 4));
  say(force, "slice=%d", DRAW_NUMBER(trial, 0, 1, 2, 3, 7, 40));
}
