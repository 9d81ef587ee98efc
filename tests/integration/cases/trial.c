// Draws a trial's data, runs it on an executor and on the reference, and compares all that they return.
#include "trial.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { DRAWS_OF_DATA = 3, MOST_ITEMS = 70 };

typedef struct {
  GmArray arrays[TRIAL_INPUTS];
  int64_t offsets[TRIAL_AXES][MOST_ITEMS + 1];
  Words batch[2], shapes;
} Data;

static bool is_read(const Trial *trial, const TrialInput *input) {
  return strstr(trial->formula.text, (char[]){input->name, '[', '\0'}) != NULL;
}

static void *draw_cells(Trial *trial, const TrialInput *input, int64_t count) {
  void *cells = calloc((size_t)count + 1, 8);
  assert_non_null(cells);
  bool is_float = gm_dtype_is_float(input->dtype), is_signed = !gm_dtype_is_unsigned(input->dtype);
  bool has_special = is_float && !input->is_whole && !trial->is_smooth && one_in(trial, 12);
  for (int64_t i = 0; i < count; i++) {
    int whole = input->dtype == GM_BOOL ? draw(trial, 2) : draw(trial, 7) - 3 * is_signed;
    if (!is_float)
      gm_store_integer(input->dtype, cells, i, whole);
    else if (has_special && one_in(trial, (int)count))
      gm_store_real(input->dtype, cells, i, (double[]){NAN, INFINITY, -INFINITY}[draw(trial, 3)]);
    else
      gm_store_real(input->dtype, cells, i, input->is_whole ? whole : draw(trial, 4001) / 1000.0 - 2);
  }
  return cells;
}

static GmArray draw_array(Trial *trial, const TrialInput *input, Data *data) {
  GmArray array = {GM_DENSE, {input->dtype, .fd = -1}};
  GmDense *values = &array.values;
  const char *axis = input->axes;
  int64_t items = input->batch_axis == NO_BATCH ? 0 : trial->batch[input->batch_axis];
  if (items && trial->is_ragged[*axis - '0']) {
    int64_t *offsets = data->offsets[*axis++ - '0'];
    array.form = GM_RAGGED;
    array.offsets = *TEST_ARRAY(GM_INT64, offsets, items + 1);
    values->shape[values->rank++] = offsets[items];
  } else if (items) {
    values->shape[values->rank++] = items;
  }
  for (; *axis; axis++)
    values->shape[values->rank++] = trial->lengths[*axis - '0'];
  values->data = draw_cells(trial, input, gm_dense_count(values));
  say(&data->shapes, " %c=%s%s", input->name, array.form == GM_RAGGED ? "ragged " : "",
      gm_dtype_name(input->dtype));
  for (int i = 0; i < values->rank; i++)
    say(&data->shapes, "[%lld]", (long long)values->shape[i]);
  return array;
}

static void draw_data(Trial *trial, Data *data) {
  trial->batch[0] = trial->batch_rank > 0 ? DRAW_NUMBER(trial, 1, 2, 3, 5, 9, 35) : 1;
  trial->batch[1] = trial->batch_rank > 1 ? DRAW_NUMBER(trial, 1, 2, 3) : 1;
  trial->draw_lengths(trial);
  for (int axis = 0; axis < TRIAL_AXES; axis++)
    for (int item = 0; trial->is_ragged[axis] && item < MOST_ITEMS; item++) {
      int64_t longest = trial->lengths[axis], least = longest < 2 ? longest : 2;
      int64_t length = least + draw(trial, (int)(longest - least + 1));
      data->offsets[axis][item + 1] =
          data->offsets[axis][item] + (trial->has_empty_items && one_in(trial, 4) ? 0 : length);
    }
  for (int i = 0; i < trial->input_count; i++) {
    const TrialInput *input = &trial->inputs[i];
    if (!is_read(trial, input))
      continue;
    data->arrays[i] = draw_array(trial, input, data);
    if (input->batch_axis != NO_BATCH)
      say(&data->batch[input->batch_axis], "%s%c", *data->batch[input->batch_axis].text ? "+" : "",
          input->name);
  }
}

static uint64_t send_trial(const Trial *trial, const Data *data, const TestExecutor *to, const char *force) {
  GmWriter writer;
  uint64_t id = test_begin(to->client, &writer, trial->method);
  Words params = {""};
  say(&params, "{device: %%s, formula: %%s, force: %%s%s, batch: [", trial->params.text);
  for (int axis = 0; axis < 2; axis++)
    if (*data->batch[axis].text)
      say(&params, "'%s', ", data->batch[axis].text);
  say(&params, "], inputs: {%s", strstr(trial->formula.text, "gain") ? "gain: 2" : "");
  const GmArray *sent[TRIAL_INPUTS] = {0};
  for (int i = 0, count = 0; i < trial->input_count; i++)
    if (data->arrays[i].values.data) {
      say(&params, ", %c: %%R", trial->inputs[i].name);
      sent[count++] = &data->arrays[i];
    }
  say(&params, "}}");
  test_write(&writer, params.text, to->device, trial->formula.text, force, sent[0], sent[1], sent[2], sent[3],
             sent[4], sent[5], sent[6], sent[7], sent[8], sent[9]);
  test_send_writer(to->client, &writer);
  return id;
}

// ---- Comparing

typedef struct {
  TestClient *client;
  const GmValue *got, *expected;
  double tolerance;
  Words why;
} Comparison;

static void compare_arrays(Comparison *c, const char *path) {
  GmDense got = test_array(c->client, c->got, path), expected = test_array(c->client, c->expected, path);
  if (got.dtype != expected.dtype || got.rank != expected.rank ||
      memcmp(got.shape, expected.shape, (size_t)got.rank * sizeof *got.shape) != 0) {
    say(&c->why, "%s has another type or shape", path);
    return;
  }
  for (int64_t i = 0; i < gm_dense_count(&got) && !*c->why.text; i++) {
    double a = gm_load_real(got.dtype, got.data, i), b = gm_load_real(got.dtype, expected.data, i);
    if (gm_dtype_is_float(got.dtype)
            ? !is_near(a, b, c->tolerance)
            : gm_load_integer(got.dtype, got.data, i) != gm_load_integer(got.dtype, expected.data, i))
      say(&c->why, "cell %lld of %s is %.17g, not %.17g", (long long)i, path, a, b);
  }
}

static void compare_values(Comparison *c, const char *path) {
  const GmValue *got = test_find(c->got, path), *expected = test_find(c->expected, path);
  bool is_list = expected->type == MSGPACK_OBJECT_ARRAY, is_map = expected->type == MSGPACK_OBJECT_MAP;
  if (gm_is_number(expected) || gm_get(expected, "dtype")) {
    compare_arrays(c, path);
  } else if (!got || got->type != expected->type || gm_count(got) != gm_count(expected) ||
             gm_bool(got, false) != gm_bool(expected, false)) {
    say(&c->why, "%s differs", path);
  } else if (is_list || is_map) {
    for (uint32_t i = 0; i < expected->via.array.size && !*c->why.text; i++) {
      char part[128];
      if (is_list)
        snprintf(part, sizeof part, "%s.%u", path, i);
      else
        snprintf(part, sizeof part, "%s%s%.*s", path, *path ? "." : "",
                 GM_SHOW(gm_text(&expected->via.map.ptr[i].key)));
      if (strcmp(part, "run") != 0)
        compare_values(c, part);
    }
  }
}

static const char *outcome(const GmMessage *reply, const char *key) {
  return reply->failure ? test_string(reply->failure, key) : "a result";
}

static bool refuses_force(const GmMessage *reply) { return strstr(outcome(reply, "message"), "force names"); }

// A request that is refused before it runs tests nothing.
static bool is_expected_failure(const Trial *trial, const GmMessage *reply) {
  GmCode code = gm_code_named(outcome(reply, "code"));
  if (code == GM_BAD_FORMULA)
    return trial->risk == RISK_OF_METHOD && strstr(outcome(reply, "message"), "not computed yet");
  return code == GM_DIVERGED ||
         code == (GmCode[]){GM_OK, GM_OUT_OF_BOUNDS, GM_DIVISION_BY_ZERO, GM_EMPTY}[trial->risk];
}

static void compare_once(Trial *trial, const Data *data, Tally *tally) {
  TestClient *client = trial->on->client;
  const GmMessage *expected = test_wait(client, send_trial(trial, data, trial->on->oracle, ""));
  const GmMessage *got = test_wait(client, send_trial(trial, data, trial->on, trial->force.text));
  tally->replanned += refuses_force(got);
  if (refuses_force(got)) // not every tile fits every table
    got = test_wait(client, send_trial(trial, data, trial->on, "slice=3"));
  double tolerance = !trial->is_smooth ? 0 : trial->dtype == GM_FLOAT32 ? 1e-3 : 1e-10;
  Comparison c = {client, got->result, expected->result, tolerance};
  if (strcmp(outcome(got, "code"), outcome(expected, "code")) != 0)
    say(&c.why, "%s\nbut the reference gave: %s", outcome(got, "message"), outcome(expected, "message"));
  else if (!got->failure)
    compare_values(&c, "");
  else if (!is_expected_failure(trial, got))
    say(&c.why, "both refuse a sound formula: %s", outcome(got, "message"));
  *(*c.why.text ? &tally->differed : got->failure ? &tally->failed_alike : &tally->compared) += 1;
  if (*c.why.text)
    printf("---- GPUMAT_TEST_SEED=%llu on %s: %s\n%s\ninputs:%s\nbatch: %s %s%s\nforce: %s\nplan: %s\n",
           (unsigned long long)trial->seed, trial->on->name, c.why.text, trial->formula.text,
           data->shapes.text, data->batch[0].text, data->batch[1].text, trial->params.text, trial->force.text,
           got->failure ? "?" : test_string(got->result, "run.plan"));
  test_client_forget(client);
}

void run_trial(Trial *trial, Tally *tally) {
  for (int round = 0, before = tally->differed; round < DRAWS_OF_DATA && tally->differed == before; round++) {
    Data data = {0};
    draw_data(trial, &data);
    compare_once(trial, &data, tally);
    for (int i = 0; i < trial->input_count; i++)
      free((void *)data.arrays[i].values.data);
  }
}
