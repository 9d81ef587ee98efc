#include "daemon/inputs.h"

#include "daemon/buffer.h"
#include "protocol/memfd.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool check_size(const Request *request, GmArray *array, GmError *error) {
  int64_t limit = request->user->daemon->config.array_bytes;
  int64_t most_axes = request->user->daemon->config.array_axes;
  int axes = array->form == GM_SPARSE ? 2 : array->values.rank;
  if (axes > most_axes)
    return gm_fail(error, GM_TOO_LARGE, "an array of %d axes is over the limit `array_axes`, %" PRId64, axes,
                   most_axes);
  GmDense *parts[3];
  for (int i = gm_array_parts(array, parts); i-- > 0;)
    if (gm_dense_bytes(parts[i]) > limit)
      return gm_fail(error, GM_TOO_LARGE,
                     "an array of %" PRId64 " bytes is over the limit `array_bytes`, %" PRId64,
                     gm_dense_bytes(parts[i]), limit);
  return true;
}

static Input *add_input(Request *request, const GmValue *value, GmError *error) {
  Input *inputs = realloc(request->inputs, (size_t)(request->input_count + 1) * sizeof *inputs);
  if (!inputs) {
    gm_fail_memory(error);
    return NULL;
  }
  request->inputs = inputs;
  inputs[request->input_count] = (Input){.value = value};
  return &inputs[request->input_count++];
}

static bool add_named(Request *request, const GmValue *name, GmError *error) {
  Input *input = add_input(request, name, error);
  return input && (input->kept = store_find(request->connection, gm_text(name), error));
}

static bool find_buffers(const Request *request, Input *input, GmError *error) {
  GmDense *parts[3];
  for (int i = gm_array_parts(&input->array, parts); i-- > 0;)
    if (parts[i]->buffer && !(input->buffers[i] = buffer_resolve(request->connection, parts[i], error)))
      return false;
  return true;
}

static bool add_array(Request *request, const GmValue *value, GmError *error) {
  Input *input = add_input(request, value, error);
  if (!input || !gm_array_read(request->message, value, "an input", &input->array, error))
    return false;
  if (input->array.form != GM_NAMED)
    return check_size(request, &input->array, error) && find_buffers(request, input, error);
  input->kept = store_find(request->connection, input->array.name, error);
  return input->kept != NULL;
}

static bool add_named_inputs(Request *request, const GmValue *map, GmError *error) {
  for (uint32_t i = 0; i < map->via.map.size; i++)
    if (!gm_is_number(&map->via.map.ptr[i].val) && !gm_matrix_input(&map->via.map.ptr[i].val) &&
        !add_array(request, &map->via.map.ptr[i].val, error))
      return false;
  return true;
}

static bool add_listed_inputs(Request *request, const GmValue *list, GmError *error) {
  for (size_t i = 0; i < gm_count(list); i++)
    if (!gm_is_number(gm_item(list, i)) && !add_array(request, gm_item(list, i), error))
      return false;
  return true;
}

static bool add_mapped_inputs(Request *request, const GmValue *list, GmError *error) {
  for (size_t i = 0; i < gm_count(list); i++) {
    const GmValue *array = gm_array_in_map(gm_item(list, i));
    if (array && !add_array(request, array, error))
      return false;
  }
  return true;
}

static bool add_parameter(Request *request, GmParamType type, const GmValue *value, GmError *error) {
  switch (type) {
  case GM_PARAM_ARRAY:
    return add_array(request, value, error);
  case GM_PARAM_CELLS:
    return gm_is_number(value) || add_array(request, value, error);
  case GM_PARAM_INPUTS:
    return add_named_inputs(request, value, error);
  case GM_PARAM_ARGUMENTS:
    return add_listed_inputs(request, value, error);
  case GM_PARAM_MAPS:
    return add_mapped_inputs(request, value, error);
  default:
    return true;
  }
}

bool inputs_find(Request *request, GmError *error) {
  const GmValue *params = request->message->params;
  if (strcmp(request->method->name, "get") == 0)
    return add_named(request, gm_get(params, "name"), error);
  for (const GmParam *param = request->method->params; param->name; param++) {
    const GmValue *value = gm_get(params, param->name);
    if (value && !add_parameter(request, param->type, value, error))
      return false;
  }
  return buffer_find_reply_room(request, error);
}

void inputs_free(Request *request) {
  for (Input *input = request->inputs; input && input < request->inputs + request->input_count; input++) {
    GmDense *parts[3];
    for (int i = gm_array_parts(&input->array, parts); i-- > 0;)
      if (input->staged & 1u << i)
        close_off_loop(request->user, parts[i]->fd);
    for (int i = 0; i < 3; i++)
      buffer_release(input->buffers[i]);
    store_release(input->kept);
  }
  buffer_release(request->reply_buffer);
  free(request->inputs);
}

static bool needs_staging(const GmDense *part) {
  return part->fd < 0 && gm_dense_bytes(part) > GM_INLINE_BYTES;
}

InputSurvey inputs_survey(Request *request) {
  InputSurvey survey = {.fds = request->reply_buffer != NULL};
  for (int input = 0; input < request->input_count; input++) {
    GmDense *parts[3];
    for (int i = gm_array_parts(&request->inputs[input].array, parts); i-- > 0;) {
      if (__builtin_add_overflow(survey.bytes, gm_dense_bytes(parts[i]), &survey.bytes))
        survey.bytes = INT64_MAX;
      survey.fds += parts[i]->fd >= 0 || needs_staging(parts[i]);
      survey.needs_staging |= needs_staging(parts[i]);
      survey.may_stall |= parts[i]->fd >= 0 && !parts[i]->kept && !is_memory_file(parts[i]->fd);
    }
  }
  return survey;
}

bool inputs_stage(Request *request, GmError *error) {
  for (Input *input = request->inputs; input < request->inputs + request->input_count; input++) {
    GmDense *parts[3];
    for (int i = gm_array_parts(&input->array, parts); i-- > 0 && !request->unwanted;) {
      if (!needs_staging(parts[i]))
        continue;
      parts[i]->fd = gm_memfd_of(parts[i]->data, gm_dense_bytes(parts[i]), error);
      if (parts[i]->fd < 0)
        return false;
      input->staged |= 1u << i;
    }
  }
  return true;
}

static const Input *input_at(const Request *request, const GmValue *value) {
  for (int i = 0; i < request->input_count; i++)
    if (request->inputs[i].value == value)
      return &request->inputs[i];
  return NULL;
}

static void write_parameter(const Request *request, const GmValue *value, GmWriter *writer) {
  const Input *input = input_at(request, value);
  if (input) {
    gm_write_array(writer, &input->array);
  } else if (value->type == MSGPACK_OBJECT_MAP) {
    gm_write_map(writer, value->via.map.size);
    for (uint32_t i = 0; i < value->via.map.size; i++) {
      gm_write_value(writer, &value->via.map.ptr[i].key);
      write_parameter(request, &value->via.map.ptr[i].val, writer);
    }
  } else if (value->type == MSGPACK_OBJECT_ARRAY) {
    gm_write_list(writer, gm_count(value));
    for (size_t i = 0; i < gm_count(value); i++)
      write_parameter(request, gm_item(value, i), writer);
  } else {
    gm_write_value(writer, value);
  }
}

static bool is_for_the_daemon(const GmValue *key) {
  return gm_text_is(key, "keep") || gm_text_is(key, "timeout") || gm_text_is(key, "reply_fds") ||
         gm_text_is(key, "fds") || gm_text_is(key, "reply_buffer");
}

void inputs_write_job(const Request *request, GmWriter *writer) {
  const msgpack_object_map *params = &request->message->params->via.map;
  gm_write_request_head(writer, request->job.serial, request->method->name);
  GmOpenMap map = gm_open_map(writer);
  for (uint32_t i = 0; i < params->size; i++) {
    if (is_for_the_daemon(&params->ptr[i].key))
      continue;
    gm_write_text_key(writer, &map, gm_text(&params->ptr[i].key));
    write_parameter(request, &params->ptr[i].val, writer);
  }
  if (request->job.may_hand_back || request->job.handed_back) {
    gm_write_key(writer, &map, request->job.handed_back ? "handed_back" : "may_hand_back");
    gm_write_bool(writer, true);
  }
  if (request->reply_buffer) {
    gm_write_key(writer, &map, "reply_room");
    gm_write_dense(writer, &request->reply_room);
  }
  gm_write_fd_count(writer, &map);
}
