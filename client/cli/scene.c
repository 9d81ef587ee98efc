#include "client/cli/scene.h"

#include "client/cli/job.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct SceneFile {
  const json_t *name;
  Input input;
  struct SceneFile *next;
} SceneFile;

struct Scene {
  json_t *root;
  SceneFile *files;
  char *outputs;
};

typedef struct {
  Scene *scene;
  const char *path;
  const Command *command;
  InputOptions common;
  GmError *error;
} Reader;

static char *path_beside(const char *scene, const char *name) {
  const char *slash = strrchr(scene, '/');
  int folder = slash && *name != '/' ? (int)(slash - scene) + 1 : 0;
  char *path;
  // A file named "-" is not standard input.
  return asprintf(&path, "%.*s%s%s", folder, scene, strcmp(name, "-") == 0 ? "./" : "", name) < 0 ? NULL
                                                                                                  : path;
}

static bool read_array(Reader *reader, const json_t *name, bool two_axes) {
  if (!json_is_string(name))
    return true;
  SceneFile *file = malloc(sizeof *file);
  if (!file)
    return gm_fail_memory(reader->error);
  *file = (SceneFile){name, .input.values.fd = -1, .next = reader->scene->files};
  reader->scene->files = file;
  if (*json_string_value(name) == '@')
    return true;
  char *path = path_beside(reader->path, json_string_value(name));
  InputOptions own = reader->common;
  Input input;
  own.two_axes = two_axes;
  bool is_read = path ? input_read(path, &own, &input, reader->error) : gm_fail_memory(reader->error);
  if (path && is_read)
    file->input = input;
  free(path);
  return is_read;
}

static bool read_arrays_of_map(Reader *reader, const json_t *map) {
  return read_array(reader, json_object_get(map, "frequencies"), false) &&
         read_array(reader, json_object_get(json_object_get(map, "pulse"), "values"), false);
}

static bool join_outputs(Reader *reader, const json_t *names) {
  size_t size, count = json_is_array(names) ? json_array_size(names) : !json_is_null(names);
  if (count == 0)
    return true;
  FILE *joined = open_memstream(&reader->scene->outputs, &size);
  if (!joined)
    return gm_fail_memory(reader->error);
  bool are_names = true;
  for (size_t k = 0; k < count && are_names; k++) {
    const char *name = json_string_value(json_is_array(names) ? json_array_get(names, k) : names);
    if ((are_names = name != NULL))
      fprintf(joined, "%s%s", k ? "," : "", name);
  }
  if (fclose(joined) != 0)
    return gm_fail_memory(reader->error);
  return are_names ||
         gm_fail(reader->error, GM_BAD_FILE, "%s: `outputs` must be a list of names", reader->path);
}

// A key that is no parameter is left for the daemon, which names the nearest.
static bool read_entry(Reader *reader, const char *key, const json_t *value) {
  const GmParam *param = command_param(reader->command, key);
  if (!param)
    return true;
  if (strcmp(key, "outputs") == 0)
    return join_outputs(reader, value);
  if (param->type == GM_PARAM_CELLS)
    return read_array(reader, value, json_array_size(json_object_get(reader->scene->root, "shape")) == 2);
  for (size_t k = 0; param->type == GM_PARAM_MAPS && k < json_array_size(value); k++)
    if (!read_arrays_of_map(reader, json_array_get(value, k)))
      return false;
  return param->type != GM_PARAM_MAPS || read_arrays_of_map(reader, value);
}

static bool parse(Reader *reader) {
  char *text = input_read_text(reader->path, reader->error);
  if (!text)
    return false;
  json_error_t problem;
  json_t *root = reader->scene->root = json_loads(text, JSON_REJECT_DUPLICATES, &problem);
  free(text);
  if (!root)
    return gm_fail(reader->error, GM_BAD_FILE, "%s, line %d, column %d, is not JSON: %s", reader->path,
                   problem.line, problem.column, problem.text);
  if (!json_is_object(root))
    return gm_fail(reader->error, GM_BAD_FILE, "%s must hold one map of parameters, in { }", reader->path);
  for (size_t k = 0; k < reader->command->setting_count; k++)
    if (reader->command->settings[k].param->type != GM_PARAM_SCENE)
      json_object_del(root, reader->command->settings[k].param->name);
  json_object_del(root, "progress"); // the command decides that
  return true;
}

Scene *scene_read(const char *path, const Command *command, InputOptions common, GmError *error) {
  Reader reader = {calloc(1, sizeof(Scene)), path, command, common, error};
  bool is_read = reader.scene ? parse(&reader) : gm_fail_memory(error);
  json_t *root = is_read ? reader.scene->root : NULL;
  for (void *entry = json_object_iter(root); entry && is_read; entry = json_object_iter_next(root, entry))
    is_read = read_entry(&reader, json_object_iter_key(entry), json_object_iter_value(entry));
  if (!is_read) {
    scene_free(reader.scene);
    return NULL;
  }
  json_object_del(root, "outputs");
  return reader.scene;
}

void scene_free(Scene *scene) {
  if (!scene)
    return;
  for (SceneFile *file = scene->files, *next; file; file = next) {
    next = file->next;
    input_free(&file->input);
    free(file);
  }
  json_decref(scene->root);
  free(scene->outputs);
  free(scene);
}

const char *scene_outputs(const Scene *scene) { return scene ? scene->outputs : NULL; }

static void write_text(const Scene *scene, const json_t *text, GpumatRequest *request, const char *key) {
  const SceneFile *file = scene->files;
  while (file && file->name != text)
    file = file->next;
  if (!file)
    gpumat_add_text(request, key, json_string_value(text));
  else if (*json_string_value(text) == '@')
    gpumat_add_kept(request, key, json_string_value(text) + 1);
  else
    job_write_file(&file->input, request, key);
}

static void write_entries(const Scene *scene, json_t *map, GpumatRequest *request);

// JSON does not tell 1e6 or 200.0 from a whole number.
static void write_json(const Scene *scene, json_t *value, GpumatRequest *request, const char *key) {
  double real = json_real_value(value);
  if (json_is_object(value)) {
    gpumat_begin_map(request, key);
    write_entries(scene, value, request);
    gpumat_end(request);
  } else if (json_is_array(value)) {
    gpumat_begin_list(request, key, json_array_size(value));
    for (size_t k = 0; k < json_array_size(value); k++)
      write_json(scene, json_array_get(value, k), request, NULL);
    gpumat_end(request);
  } else if (json_is_string(value)) {
    write_text(scene, value, request, key);
  } else if (json_is_integer(value)) {
    gpumat_add_integer(request, key, json_integer_value(value));
  } else if (json_is_real(value) && real >= -0x1p53 && real <= 0x1p53 && real == (double)(int64_t)real) {
    gpumat_add_integer(request, key, (int64_t)real);
  } else if (json_is_real(value)) {
    gpumat_add_real(request, key, real);
  } else if (json_is_boolean(value)) {
    gpumat_add_bool(request, key, json_is_true(value));
  } else {
    gpumat_add_nil(request, key);
  }
}

static void write_entries(const Scene *scene, json_t *map, GpumatRequest *request) {
  for (void *entry = json_object_iter(map); entry; entry = json_object_iter_next(map, entry))
    write_json(scene, json_object_iter_value(entry), request, json_object_iter_key(entry));
}

void scene_write(const Scene *scene, GpumatRequest *request) { write_entries(scene, scene->root, request); }
