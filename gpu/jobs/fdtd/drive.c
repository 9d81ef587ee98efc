#include "gpu/jobs/fdtd/drive.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_PML = 32 };
static const double NEGLIGIBLE = 1e-200; // far above the subnormals, which are slow

// In one dimension the line is as long as the grid, so the GPU waits for it.
// The loader picks a clone before ThreadSanitizer has started, which crashes it.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define WIDEST_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define WIDEST_VECTORS
#endif

static int compare_sites(const void *left, const void *right) {
  const Site *a = left, *b = right;
  for (int axis = 0; axis < AXES && a->field == b->field; axis++)
    if (a->at[axis] != b->at[axis])
      return a->at[axis] < b->at[axis] ? -1 : 1;
  return (int)a->field - (int)b->field;
}

static bool list_sites(Job *job, Drive *drive) {
  const Scene *scene = drive->scene;
  Site *sites = drive->sites = job_alloc_host(job, scene->point_count * (int64_t)sizeof(Site));
  if (!(drive->column_of = job_alloc_host(job, scene->point_count * (int64_t)sizeof(int64_t))))
    return false;
  for (int64_t i = 0; i < scene->point_count; i++)
    sites[i] = scene->points[i].site;
  qsort(sites, (size_t)scene->point_count, sizeof *sites, compare_sites);
  for (int64_t i = 0; i < scene->point_count; i++)
    if (i == 0 || compare_sites(&sites[i], &sites[drive->site_count - 1]) != 0)
      sites[drive->site_count++] = sites[i];
  for (int64_t i = 0; i < scene->point_count; i++)
    drive->column_of[i] = (Site *)bsearch(&scene->points[i].site, sites, (size_t)drive->site_count,
                                          sizeof *sites, compare_sites) -
                          sites;
  drive->columns = drive->site_count;
  return true;
}

static bool has_sides(const Plane *plane) {
  return plane->has_face[(plane->axis + 1) % AXES][0] || plane->has_face[(plane->axis + 2) % AXES][0];
}

// On the line, E gains the derivative of H and H that of E; a wave that runs up it has H = -E / impedance.
static bool open_line(Job *job, Drive *drive, const Plane *plane, Line *line) {
  const Scene *scene = drive->scene;
  const double *of = plane->material.of;
  bool needs_far_end = has_sides(plane) || plane->has_face[plane->axis][plane->sign > 0];
  *line =
      (Line){plane, needs_far_end ? plane->high[plane->axis] - plane->low[plane->axis] : 1, drive->columns};
  line->places = has_sides(plane) ? line->length + 2 : 2;
  drive->columns += 2 * line->places;
  int64_t nodes = line->length + 2 + LINE_PML;
  if (!(line->e = job_alloc_host(job, 2 * (nodes + 2LL * LINE_PML) * (int64_t)sizeof(double))))
    return false;
  line->h = line->e + nodes;
  line->stored = line->h + nodes;
  line->loss = line->stored + 2LL * LINE_PML;
  for (int k = 0; k < 2 * LINE_PML; k++)
    line->loss[k] = absorption(k % LINE_PML + 0.5 * (k < LINE_PML), LINE_PML,
                               scene->courant / sqrt(of[EPS] * of[MU]) / 2);
  for (Factor f = 0; f < FACTORS; f++)
    line->factors[f] = factor_of(scene, plane->material, f);
  line->signs[0] = 1;
  line->signs[1] = plane->sign * term_along(plane->electric, plane->axis).sign;
  line->scale = is_magnetic(plane->named) ? -line->signs[1] * sqrt(of[MU] / of[EPS]) : 1;
  return true;
}

bool open_drive(Job *job, const Scene *scene, Drive *drive) {
  drive->scene = scene;
  bool ok = list_sites(job, drive);
  for (int i = 0; ok && i < scene->plane_count; i++)
    ok = open_line(job, drive, &scene->planes[i], &drive->lines[i]);
  return ok && (drive->row = job_alloc_host(job, drive->columns * (int64_t)sizeof(double)));
}

int64_t incident_column(const Line *line, Field field, int64_t index) {
  int64_t low = line->plane->low[line->plane->axis];
  int64_t place = has_sides(line->plane) ? index - low + is_magnetic(field) : index > low;
  return line->first_column + is_magnetic(field) * line->places + place;
}

static void write_places(const Line *line, bool magnetic, double *row) {
  const double *nodes = magnetic ? line->h : line->e;
  double gain = line->signs[magnetic] * line->factors[magnetic ? E_GAIN : H_GAIN];
  int64_t last = line->length + magnetic, count = has_sides(line->plane) ? last + 1 : 2;
  int64_t stride = line->plane->sign * (has_sides(line->plane) ? 1 : last);
  row += line->first_column + magnetic * line->places;
  nodes += stride < 0 ? last : 0;
  for (int64_t place = 0; place < count; place++)
    row[place] = gain * nodes[place * stride];
}

// Nodes [1, end) of one field, from the differences of the other; those from `layer` on are in the PML.
WIDEST_VECTORS static void advance_nodes(Line *line, bool magnetic, int64_t end) {
  double *restrict nodes = magnetic ? line->h : line->e, *restrict stored =
                                                             line->stored + (int64_t)magnetic * LINE_PML;
  const double *restrict other = magnetic ? line->e : line->h + 1, *restrict loss =
                                                                       line->loss +
                                                                       (int64_t)magnetic * LINE_PML;
  double decay = magnetic ? 1 : line->factors[DECAY], gain = line->factors[magnetic ? H_GAIN : E_GAIN];
  int64_t layer = line->length + 1;
#pragma omp simd
  for (int64_t m = 1; m < end; m++)
    nodes[m] = decay * nodes[m] + gain * (other[m] - other[m - 1]);
#pragma omp simd
  for (int64_t k = 0; k < end - layer; k++) {
    stored[k] += loss[k] * (stored[k] + other[layer + k] - other[layer + k - 1]);
    nodes[layer + k] += gain * stored[k];
  }
}

static void flush_line(Line *line) {
  for (double *node = line->e; node < line->loss; node++)
    *node = fabs(*node) < NEGLIGIBLE ? 0 : *node;
}

// No wave outruns one node a step. The H before node 0 is whatever would have given that node its value.
static double advance_line(Line *line, int64_t step, double *row) {
  int64_t end = line->length + 1 + LINE_PML;
  double pulse = line->scale * pulse_at(&line->plane->pulse, step);
  end = step + 2 < end ? step + 2 : end;
  write_places(line, false, row);
  advance_nodes(line, true, end);
  line->h[0] = line->h[1] - (pulse - line->factors[DECAY] * line->e[0]) / line->factors[E_GAIN];
  write_places(line, true, row);
  advance_nodes(line, false, end);
  line->e[0] = pulse;
  if (step % 64 == 63)
    flush_line(line);
  return pulse;
}

static void fill_row(Drive *drive, int64_t step) {
  const Scene *scene = drive->scene;
  memset(drive->row, 0, (size_t)drive->site_count * sizeof *drive->row);
  for (int64_t i = 0; i < scene->point_count; i++) {
    double pulse = pulse_at(&scene->points[i].pulse, step);
    drive->row[drive->column_of[i]] += pulse;
    drive->total += fabs(pulse);
  }
  for (int i = 0; i < scene->plane_count; i++)
    drive->total += fabs(advance_line(&drive->lines[i], step, drive->row));
}

void fill_drive(Drive *drive, int64_t first_step, int64_t steps, void *table) {
  for (int64_t step = 0; step < steps; step++) {
    fill_row(drive, first_step + step);
    if (drive->scene->dtype == GM_FLOAT64)
      memcpy((double *)table + step * drive->columns, drive->row, (size_t)drive->columns * sizeof(double));
    else
      for (int64_t column = 0; column < drive->columns; column++)
        ((float *)table)[step * drive->columns + column] = (float)drive->row[column];
  }
}
