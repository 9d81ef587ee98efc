// Reads a scene's sources and their pulses.
#include "gpu/jobs/fdtd/scene.h"

#include <math.h>
#include <stdio.h>

// Beyond this many widths a pulse is under 1e-35 of its peak, and would soon be subnormal in float32.
static const double PULSE_WIDTHS = 9;

double pulse_at(const Pulse *pulse, int64_t step) {
  if (pulse->kind == PULSE_SAMPLES)
    return step < pulse->count ? pulse->amplitude * pulse->values[step] : 0;
  if (pulse->kind == PULSE_SINE)
    return pulse->amplitude * sin(2 * M_PI * fmod((double)step, pulse->period) / pulse->period);
  double s = ((double)step - pulse->delay) / pulse->width;
  if (fabs(s) > PULSE_WIDTHS)
    return 0;
  return pulse->amplitude * (pulse->kind == PULSE_RICKER ? 1 - 2 * s * s : 1) * exp(-s * s);
}

static bool read_number(Job *job, const GmValue *map, const char *what, const char *key, double above,
                        double *number) {
  *number = gm_real(gm_get(map, key), NAN);
  return (isfinite(*number) && *number > above) ||
         gm_fail(&job->error, GM_BAD_REQUEST, "%s needs `%s`: a finite number%s", what, key,
                 above == 0 ? " of steps, above 0" : "");
}

// A shorter sine would be sampled as another, or as 0.
static bool read_period(Job *job, const GmValue *map, const char *what, double *period) {
  return read_number(job, map, what, "period", 0, period) &&
         (*period > 2 || gm_fail(&job->error, GM_BAD_REQUEST,
                                 "%s: a `period` is in steps, more than 2, so %g cannot be sampled; for a "
                                 "frequency, give its inverse",
                                 what, *period));
}

static bool read_pulse(Job *job, const GmValue *source, const char *source_name, Pulse *pulse) {
  static const char *const kinds[] = {"gaussian", "ricker", "sine", "samples", NULL};
  const GmValue *map = gm_get(source, "pulse");
  char what[2 * WHAT_SIZE], values[3 * WHAT_SIZE];
  snprintf(what, sizeof what, "%s.pulse", source_name);
  snprintf(values, sizeof values, "%s.values", what);
  if (!map)
    return gm_fail(&job->error, GM_BAD_REQUEST,
                   "%s needs a `pulse`, such as {\"kind\": \"gaussian\", \"delay\": 60, \"width\": 15}",
                   source_name);
  if (!check_keys(job, map, what, (const char *[]){"kind", "delay", "width", "period", "values", NULL}))
    return false;
  int kind = read_word(job, gm_get(map, "kind"), what, "kind", kinds);
  *pulse = (Pulse){(PulseKind)kind, 1};
  if (kind == NONE || (gm_get(source, "amplitude") &&
                       !read_number(job, source, source_name, "amplitude", -INFINITY, &pulse->amplitude)))
    return false;
  if (kind == PULSE_SAMPLES)
    return check_keys(job, map, what, (const char *[]){"kind", "values", NULL}) &&
           (pulse->values = read_series(job, gm_get(map, "values"), values, &pulse->count));
  if (kind == PULSE_SINE)
    return check_keys(job, map, what, (const char *[]){"kind", "period", NULL}) &&
           read_period(job, map, what, &pulse->period);
  return check_keys(job, map, what, (const char *[]){"kind", "delay", "width", NULL}) &&
         read_number(job, map, what, "delay", -INFINITY, &pulse->delay) &&
         read_number(job, map, what, "width", 0, &pulse->width);
}

static bool read_point(Job *job, Scene *scene, const GmValue *map, const char *what) {
  Point *point = &scene->points[scene->point_count++];
  if (!check_keys(job, map, what, (const char *[]){"kind", "at", "field", "pulse", "amplitude", NULL}) ||
      !read_site(job, scene, map, what, &point->site) || !read_pulse(job, map, what, &point->pulse))
    return false;
  for (int axis = 0; axis < scene->rank; axis++)
    if (scene->walls[axis] == WALL_CONDUCTING && point->site.at[axis] == 0 &&
        !is_offset(point->site.field, axis))
      return gm_fail(&job->error, GM_BAD_REQUEST,
                     "%s is on the conducting wall of axis %d, where %s is always 0; move it a cell in", what,
                     axis, FIELD_NAMES[point->site.field]);
  bring_to_life(scene, point->site.field);
  return true;
}

static bool read_direction(Job *job, const Scene *scene, const GmValue *map, const char *what, Plane *plane) {
  const char *directions[] = {"+x", "-x", "+y", "-y", "+z", "-z", NULL};
  directions[2 * (size_t)scene->rank] = NULL;
  const GmValue *given = gm_get(map, "direction");
  int direction = given ? read_word(job, given, what, "direction", directions) : 0;
  if (direction == NONE || !read_field(job, scene, gm_get(map, "field"), what, &plane->named))
    return false;
  plane->axis = direction / 2;
  plane->sign = direction % 2 ? -1 : 1;
  if (field_axis(plane->named) == plane->axis)
    return gm_fail(&job->error, GM_BAD_REQUEST,
                   "%s runs along %s, so it has no %s; give it a `field` across its direction, such as %s",
                   what, directions[direction], FIELD_NAMES[plane->named],
                   FIELD_NAMES[(plane->axis + 1) % AXES]);
  Field other = term_along(plane->named, plane->axis).of;
  plane->electric = is_magnetic(other) ? plane->named : other;
  plane->magnetic = is_magnetic(other) ? other : plane->named;
  return true;
}

// A box may reach from wall to wall, with no faces there, if a plane wave can run between those walls.
static bool find_faces(Job *job, const Scene *scene, const char *what, Plane *plane, int axis) {
  bool may_span =
      axis != plane->axis && (scene->walls[axis] == WALL_PERIODIC || axis == field_axis(plane->electric));
  bool spans = may_span && plane->low[axis] == 0 && plane->high[axis] == scene->shape[axis] - 1;
  plane->has_face[axis][0] = plane->has_face[axis][1] = !spans;
  if (!spans && plane->low[axis] >= plane->high[axis])
    return gm_fail(&job->error, GM_BAD_REQUEST,
                   "%s: on axis %d the box must end above where it starts; it is [[low...], [high...]]", what,
                   axis);
  return spans || plane->low[axis] > 0 ||
         gm_fail(&job->error, GM_BAD_REQUEST,
                 "%s: on axis %d the box touches the wall; start it at 1 or more%s", what, axis,
                 may_span ? ", or let it reach the last cell too" : "");
}

static bool read_plane(Job *job, Scene *scene, const GmValue *map, const char *what, int number) {
  if (scene->plane_count == MOST_PLANES)
    return gm_fail(&job->error, GM_TOO_LARGE, "a scene has %d plane sources at most", MOST_PLANES);
  Plane *plane = &scene->planes[scene->plane_count++];
  const GmValue *box = gm_get(map, "box");
  plane->number = number;
  if (!check_keys(job, map, what,
                  (const char *[]){"kind", "box", "direction", "field", "pulse", "amplitude", NULL}))
    return false;
  if (gm_count(box) != 2)
    return gm_fail(&job->error, GM_BAD_REQUEST, "%s needs a `box`: [[low...], [high...]]", what);
  if (!read_cell(job, scene, gm_item(box, 0), what, "each corner of `box`", plane->low) ||
      !read_cell(job, scene, gm_item(box, 1), what, "each corner of `box`", plane->high) ||
      !read_direction(job, scene, map, what, plane) || !read_pulse(job, map, what, &plane->pulse))
    return false;
  for (int axis = 0; axis < scene->rank; axis++)
    if (!find_faces(job, scene, what, plane, axis))
      return false;
  bring_to_life(scene, plane->electric);
  return true;
}

bool read_sources(Job *job, Scene *scene) {
  static const char *const keys[] = {"kind", "at", "box", "direction", "field", "pulse", "amplitude", NULL};
  const GmValue *sources = gm_get(job->params, "sources");
  scene->points = job_alloc_host(job, (int64_t)(gm_count(sources) * sizeof(Point)));
  for (size_t i = 0; i < gm_count(sources) && job_ok(job); i++) {
    const GmValue *map = gm_item(sources, i);
    char what[WHAT_SIZE];
    snprintf(what, sizeof what, "sources[%zu]", i);
    if (!check_keys(job, map, what, keys))
      return false;
    int kind = read_word(job, gm_get(map, "kind"), what, "kind", (const char *[]){"point", "plane", NULL});
    if (kind == 0)
      read_point(job, scene, map, what);
    else if (kind == 1)
      read_plane(job, scene, map, what, (int)i);
  }
  return job_ok(job);
}
