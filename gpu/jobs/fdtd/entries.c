// Reads what the maps of a scene have in common: keys, words, fields and cells.
#include "gpu/jobs/fdtd/scene.h"

#include "gpu/jobs/statement/request.h"
#include "protocol/suggest.h"

#include <math.h>
#include <stdio.h>

typedef struct {
  char text[160];
} Listing;

static Listing listed(const char *const *words) {
  Listing listing = {""};
  for (int i = 0, used = 0; words[i]; i++)
    used += snprintf(listing.text + used, sizeof listing.text - (size_t)used, "%s%s",
                     i == 0         ? ""
                     : words[i + 1] ? ", "
                                    : " or ",
                     words[i]);
  return listing;
}

static int find_word(const GmValue *value, const char *const *words) {
  for (int i = 0; words[i]; i++)
    if (gm_text_is(value, words[i]))
      return i;
  return NONE;
}

static bool refuse_key(Job *job, const GmValue *key, const char *what, const char *const *keys) {
  GmSuggestion suggestion = {.typed = gm_text(key)};
  for (const char *const *known = keys; *known; known++)
    gm_suggestion_offer(&suggestion, *known);
  return gm_fail(&job->error, GM_BAD_REQUEST, "%s has no key `%.*s`; the nearest is `%s`, out of %s", what,
                 GM_SHOW(suggestion.typed), suggestion.nearest, listed(keys).text);
}

bool check_keys(Job *job, const GmValue *map, const char *what, const char *const *keys) {
  if (map->type != MSGPACK_OBJECT_MAP)
    return gm_fail(&job->error, GM_BAD_REQUEST, "%s must be a map, not %s", what, gm_kind_of(map));
  unsigned seen = 0;
  for (uint32_t i = 0; i < map->via.map.size; i++) {
    int key = find_word(&map->via.map.ptr[i].key, keys);
    if (key == NONE)
      return refuse_key(job, &map->via.map.ptr[i].key, what, keys);
    if (seen >> key & 1)
      return gm_fail(&job->error, GM_BAD_REQUEST, "%s has `%s` twice", what, keys[key]);
    seen |= 1U << key;
  }
  return true;
}

int read_word(Job *job, const GmValue *value, const char *what, const char *key, const char *const *words) {
  int word = find_word(value, words);
  if (word == NONE && !gm_is_text(value))
    gm_fail(&job->error, GM_BAD_REQUEST, "%s needs a %s: %s", what, key, listed(words).text);
  else if (word == NONE)
    gm_fail(&job->error, GM_BAD_REQUEST, "%s: a %s is %s, not `%.*s`", what, key, listed(words).text,
            GM_SHOW(gm_text(value)));
  return word;
}

bool read_field(Job *job, const Scene *scene, const GmValue *name, const char *what, Field *field) {
  int word = name ? read_word(job, name, what, "field", FIELD_NAMES) : EZ;
  if (word == NONE)
    return false;
  *field = (Field)word;
  return scene->rank > 1 || field_axis(*field) != 0 ||
         gm_fail(&job->error, GM_BAD_REQUEST,
                 "%s: waves in one dimension run along x and have no %s; they have ez and hy, or ey and hz",
                 what, FIELD_NAMES[word]);
}

bool read_cell(Job *job, const Scene *scene, const GmValue *list, const char *what, const char *key,
               int64_t *at) {
  bool fits = gm_count(list) == (size_t)scene->rank;
  for (int axis = 0; fits && axis < scene->rank; axis++)
    fits = gm_is_integer(gm_item(list, (size_t)axis));
  if (!fits)
    return gm_fail(&job->error, GM_BAD_REQUEST, "%s: %s must list one whole number for each axis, %d in all",
                   what, key, scene->rank);
  for (int axis = 0; axis < scene->rank; axis++) {
    long long first = scene->pml[axis], last = scene->shape[axis] - 1 - first;
    at[axis] = gm_integer(gm_item(list, (size_t)axis), 0);
    if (at[axis] < first || at[axis] > last)
      return gm_fail(&job->error, GM_BAD_REQUEST,
                     "%s is %s: on axis %d it has %lld, and may have %lld to %lld", what,
                     at[axis] < 0 || at[axis] >= scene->shape[axis] ? "outside the grid" : "in the PML", axis,
                     (long long)at[axis], first, last);
  }
  return true;
}

bool read_site(Job *job, const Scene *scene, const GmValue *map, const char *what, Site *site) {
  return read_field(job, scene, gm_get(map, "field"), what, &site->field) &&
         read_cell(job, scene, gm_get(map, "at"), what, "`at`", site->at);
}

double *read_series(Job *job, const GmValue *value, const char *what, int64_t *count) {
  Input input = {0};
  if (value && !read_input(job, what, value, &input))
    return NULL;
  if (!input.is_number && (input.rank != 1 || input.offsets || input.shape[0] == 0)) {
    gm_fail(&job->error, GM_BAD_REQUEST, "%s must be given, as a list or an array of one axis", what);
    return NULL;
  }
  *count = input.is_number ? 1 : input.shape[0];
  const void *given = input.is_number ? NULL : job_input_on_host(job, &input.values);
  double *numbers = job_alloc_host(job, *count * (int64_t)sizeof *numbers);
  for (int64_t i = 0; i < *count && job_ok(job); i++)
    if (!isfinite(numbers[i] = given ? gm_load_real(input.dtype, given, i) : gm_real(value, 0)))
      gm_fail(&job->error, GM_BAD_REQUEST, "entry %lld of %s is %g; all must be finite", (long long)i, what,
              numbers[i]);
  return job_ok(job) ? numbers : NULL;
}
