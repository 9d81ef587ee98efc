// Reads a scene's grid and walls, and what it asks to have back.
#include "gpu/jobs/fdtd/scene.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { DEFAULT_PML = 10, LONGEST_AXIS = 1 << 30, MOST_FREQUENCIES = 4096 };
static const int64_t MOST_CELLS = INT64_C(1) << 40, MOST_STEPS = INT64_C(1) << 40;

static bool read_shape(Job *job, Scene *scene) {
  const GmValue *shape = gm_get(job->params, "shape");
  const Input *array = scene->properties;
  while (array < scene->properties + PROPERTIES && array->is_number)
    array++;
  if (!shape && array == scene->properties + PROPERTIES)
    return gm_fail(&job->error, GM_BAD_REQUEST, "the grid needs a size: give `shape`, or eps as an array");
  scene->rank = shape ? (int)gm_count(shape) : array->rank;
  if (scene->rank < 1 || scene->rank > AXES)
    return gm_fail(&job->error, GM_BAD_REQUEST, "the grid has one to three axes, but %s has %d",
                   shape ? "shape" : array->name, scene->rank);
  scene->cells = 1;
  for (int axis = 0; axis < AXES; axis++) {
    int64_t length = axis >= scene->rank ? 1
                     : shape             ? gm_integer(gm_item(shape, (size_t)axis), 0)
                                         : array->shape[axis];
    if (length < 1)
      return gm_fail(&job->error, GM_BAD_REQUEST, "axis %d of the grid needs a length of 1 or more", axis);
    if (length > LONGEST_AXIS || length > MOST_CELLS / scene->cells)
      return gm_fail(&job->error, GM_TOO_LARGE, "the grid has at most 2^40 cells, and 2^30 along an axis");
    scene->cells *= scene->shape[axis] = length;
  }
  for (; array < scene->properties + PROPERTIES; array++)
    if (!array->is_number && (array->rank != scene->rank ||
                              memcmp(array->shape, scene->shape, (size_t)scene->rank * sizeof(int64_t)) != 0))
      return gm_fail(&job->error, GM_BAD_REQUEST, "%s must be a number, or an array of the grid's shape",
                     array->name);
  return true;
}

// One entry serves every axis.
static const GmValue *entry_for_axis(Job *job, const Scene *scene, const char *name, int axis) {
  const GmValue *list = gm_get(job->params, name);
  if (list && gm_count(list) != 1 && gm_count(list) != (size_t)scene->rank)
    gm_fail(&job->error, GM_BAD_REQUEST, "`%s` has %zu entries; give one, or one for each axis", name,
            gm_count(list));
  return list && job_ok(job) ? gm_item(list, gm_count(list) == 1 ? 0 : (size_t)axis) : NULL;
}

static bool read_walls(Job *job, Scene *scene) {
  static const char *const kinds[] = {"pml", "conducting", "periodic", NULL};
  for (int axis = 0; axis < scene->rank; axis++) {
    const GmValue *kind = entry_for_axis(job, scene, "walls", axis);
    int wall = kind ? read_word(job, kind, "walls", "wall", kinds) : WALL_PML;
    int64_t cells = gm_integer(entry_for_axis(job, scene, "pml", axis), DEFAULT_PML);
    if (!job_ok(job))
      return false;
    scene->walls[axis] = wall == WALL_PML && cells == 0 ? WALL_CONDUCTING : (Wall)wall;
    scene->pml[axis] = wall == WALL_PML ? cells : 0;
    if (scene->pml[axis] > (scene->shape[axis] - 1) / 2)
      return gm_fail(&job->error, GM_BAD_REQUEST,
                     "the PML lies inside the shape, and %lld cells at each end leave none of the %lld on "
                     "axis %d; enlarge the grid, or change `pml` or `walls`",
                     (long long)cells, (long long)scene->shape[axis], axis);
  }
  return true;
}

static bool read_steps(Job *job, Scene *scene) {
  scene->courant = gm_real(gm_get(job->params, "courant"), 0.5);
  if ((scene->steps = gm_integer(gm_get(job->params, "steps"), NONE)) == NONE)
    return gm_fail(&job->error, GM_BAD_REQUEST, "say how long to run: give `steps`");
  return scene->steps <= MOST_STEPS || gm_fail(&job->error, GM_TOO_LARGE, "steps is 2^40 at most");
}

void bring_to_life(Scene *scene, Field field) {
  if (scene->is_live[field])
    return;
  scene->is_live[field] = true;
  for (int which = 0; which < 2; which++)
    if (curl_term(field, which).axis < scene->rank)
      bring_to_life(scene, curl_term(field, which).of);
}

// Zeros from the polarisation that no source drives would look like an answer.
static bool follow_field(Job *job, Scene *scene, Field field, const char *what) {
  if (scene->point_count + scene->plane_count == 0)
    bring_to_life(scene, field);
  return scene->is_live[field] ||
         gm_fail(&job->error, GM_BAD_REQUEST,
                 "%s asks for %s, which is always 0: the sources drive only the other polarisation; name a "
                 "field such as %s",
                 what, FIELD_NAMES[field], scene->is_live[EZ] ? "ez" : "hz");
}

static bool read_probes(Job *job, Scene *scene) {
  const GmValue *probes = gm_get(job->params, "probes");
  scene->probe_count = (int64_t)gm_count(probes);
  scene->probes = job_alloc_host(job, scene->probe_count * (int64_t)sizeof(Site));
  for (int64_t i = 0; i < scene->probe_count && job_ok(job); i++) {
    const GmValue *probe = gm_item(probes, (size_t)i);
    char what[WHAT_SIZE];
    snprintf(what, sizeof what, "probes[%lld]", (long long)i);
    if (check_keys(job, probe, what, (const char *[]){"at", "field", NULL}) &&
        read_site(job, scene, probe, what, &scene->probes[i]))
      follow_field(job, scene, scene->probes[i].field, what);
  }
  return job_ok(job);
}

static bool read_outputs(Job *job, Scene *scene) {
  const GmValue *outputs = gm_get(job->params, "outputs");
  for (size_t i = 0; i < gm_count(outputs); i++) {
    Field field;
    if (!read_field(job, scene, gm_item(outputs, i), "outputs", &field) ||
        !follow_field(job, scene, field, "outputs"))
      return false;
    scene->is_output[field] = true;
  }
  return true;
}

static bool read_selection(Job *job, Scene *scene, const char *what, const char *key, Selection *selection) {
  const GmValue *map = gm_get(job->params, what), *names = gm_get(map, "field");
  if (!check_keys(job, map, what, (const char *[]){key, "field", NULL}))
    return false;
  selection->is_list = names && names->type == MSGPACK_OBJECT_ARRAY;
  if (selection->is_list && (gm_count(names) < 1 || gm_count(names) > FIELDS))
    return gm_fail(&job->error, GM_BAD_REQUEST, "%s: `field` is a name, or a list of one to six", what);
  selection->count = names ? (int)gm_count(names) : 1;
  for (int i = 0; i < selection->count; i++)
    if (!read_field(job, scene, names ? gm_item(names, (size_t)i) : NULL, what, &selection->fields[i]) ||
        !follow_field(job, scene, selection->fields[i], what))
      return false;
  return true;
}

static bool read_snapshots(Job *job, Scene *scene) {
  const GmValue *map = gm_get(job->params, "snapshots");
  if (!map || !read_selection(job, scene, "snapshots", "every", &scene->snapshots))
    return !map;
  scene->snapshot_every = gm_is_integer(gm_get(map, "every")) ? gm_integer(gm_get(map, "every"), 0) : 0;
  return scene->snapshot_every > 0 ||
         gm_fail(&job->error, GM_BAD_REQUEST, "snapshots needs `every`: a whole number of steps, 1 or more");
}

static bool read_fourier(Job *job, Scene *scene) {
  const GmValue *map = gm_get(job->params, "fourier");
  if (!map || !read_selection(job, scene, "fourier", "frequencies", &scene->transformed))
    return !map;
  scene->frequencies =
      read_series(job, gm_get(map, "frequencies"), "fourier's `frequencies`", &scene->frequency_count);
  if (scene->frequency_count > MOST_FREQUENCIES)
    return gm_fail(&job->error, GM_TOO_LARGE, "fourier takes %d frequencies at most", MOST_FREQUENCIES);
  for (int64_t i = 0; i < scene->frequency_count && job_ok(job); i++)
    if (fabs(scene->frequencies[i]) > 0.5)
      gm_fail(&job->error, GM_BAD_REQUEST,
              "a frequency is in cycles a step, 0.5 at most, so %g cannot be sampled; for a period, give its "
              "inverse",
              scene->frequencies[i]);
  return job_ok(job);
}

bool read_scene(Job *job, Scene *scene) {
  if (!read_properties(job, scene) || !read_shape(job, scene) || !read_walls(job, scene) ||
      !read_steps(job, scene) || !read_sources(job, scene) || !read_probes(job, scene) ||
      !read_outputs(job, scene) || !read_snapshots(job, scene) || !read_fourier(job, scene))
    return false;
  if (!scene->is_live[EY])
    bring_to_life(scene, EZ);
  return load_materials(job, scene);
}
