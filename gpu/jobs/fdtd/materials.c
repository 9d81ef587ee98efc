// Checks a scene's materials, and turns them and its PML into the factors that a step multiplies by.
#include "gpu/jobs/fdtd/scene.h"

#include "gpu/formula/print.h"
#include "gpu/jobs/statement/request.h"

#include <math.h>
#include <string.h>

enum { CELLS_AT_ONCE = 1 << 18, GRADING = 3 };
static const double LEAST_PROPERTY = 1e-12, MOST_PROPERTY = 1e12;

typedef struct {
  Job *job;
  Scene *scene;
  const void *cells[PROPERTIES]; // on the host; NULL for a number
  Material numbers, least, most;
  double least_product;
} Survey;

bool read_properties(Job *job, Scene *scene) {
  static const char *const names[] = {"eps", "mu", "sigma"};
  size_t widest = 0;
  for (Property p = 0; p < PROPERTIES; p++) {
    Input *input = &scene->properties[p];
    const GmValue *value = gm_get(job->params, names[p]);
    if (!value || gm_is_number(value))
      *input = (Input){names[p], .is_number = true, .number.real = gm_real(value, p != SIGMA)};
    else if (!read_input(job, names[p], value, input))
      return false;
    else if (input->offsets)
      return gm_fail(&job->error, GM_BAD_REQUEST, "the rows of %s must have one length", names[p]);
    else if (gm_dtype_is_float(input->dtype) && gm_dtype_size(input->dtype) > widest)
      widest = gm_dtype_size(input->dtype);
  }
  const GmValue *dtype = gm_get(job->params, "dtype");
  scene->dtype = (dtype ? gm_text_is(dtype, "float32") : widest && widest < 8) ? GM_FLOAT32 : GM_FLOAT64;
  return true;
}

// The conduction current is averaged over the step. An infinite conductivity holds E at 0.
double factor_of(const Scene *scene, Material material, Factor factor) {
  double gain = scene->courant / material.of[factor == H_GAIN ? MU : EPS];
  double loss = factor == H_GAIN ? 0 : material.of[SIGMA] * gain / 2;
  double value = isinf(loss)                    ? 0
                 : loss == 0 && factor != DECAY ? gain
                                                : (factor == DECAY ? 1 - loss : gain) / (1 + loss);
  return scene->dtype == GM_FLOAT32 ? (float)value : value;
}

static Material material_at(const Survey *survey, int64_t cell) {
  Material material = survey->numbers;
  for (Property p = 0; p < PROPERTIES; p++)
    if (survey->cells[p])
      material.of[p] = gm_load_real(survey->scene->properties[p].dtype, survey->cells[p], cell);
  return material;
}

static bool are_alike(Material a, Material b) {
  return a.of[EPS] == b.of[EPS] && a.of[MU] == b.of[MU] && a.of[SIGMA] == b.of[SIGMA];
}

static Operand cell_name(const Scene *scene, int64_t cell) {
  long long k = cell % scene->shape[2], j = cell / scene->shape[2] % scene->shape[1];
  long long i = cell / scene->shape[2] / scene->shape[1];
  return scene->rank == 1   ? operand("[%lld]", i)
         : scene->rank == 2 ? operand("[%lld, %lld]", i, j)
                            : operand("[%lld, %lld, %lld]", i, j, k);
}

static bool check_material(Survey *survey, Material material, int64_t cell) {
  for (Property p = 0; p < PROPERTIES; p++) {
    double value = material.of[p];
    if (p == SIGMA ? !(value >= 0) : !(value >= LEAST_PROPERTY && value <= MOST_PROPERTY))
      return gm_fail(&survey->job->error, GM_BAD_REQUEST, "%s%s is %g, which is not physical: %s",
                     survey->scene->properties[p].name,
                     survey->cells[p] ? cell_name(survey->scene, cell).text : "", value,
                     p == SIGMA ? "a conductivity is 0 or more, and inf for a perfect conductor"
                                : "it must be above 0 (from 1e-12 to 1e12), and is 1 in a vacuum");
    survey->least.of[p] = value < survey->least.of[p] ? value : survey->least.of[p];
    survey->most.of[p] = value > survey->most.of[p] ? value : survey->most.of[p];
  }
  survey->least_product = fmin(survey->least_product, material.of[EPS] * material.of[MU]);
  return true;
}

// How many cells from `first` on, up to `most`, have its very bytes in every array.
static int64_t run_length(const Survey *survey, int64_t first, int64_t most) {
  int64_t length = 1;
  bool is_growing = true;
  for (int64_t stride = 1; stride > 0;) {
    bool is_same = length + stride <= most;
    for (Property p = 0; p < PROPERTIES && is_same; p++) {
      int64_t size = (int64_t)gm_dtype_size(survey->scene->properties[p].dtype);
      const char *cells = survey->cells[p];
      is_same = !cells ||
                memcmp(cells + first * size, cells + (first + length) * size, (size_t)(stride * size)) == 0;
    }
    length += is_same ? stride : 0;
    is_growing &= is_same;
    stride = is_growing ? length : stride / 2;
  }
  return length;
}

static void fill_reals(const Scene *scene, char *cells, int64_t count, double value) {
  int64_t size = real_size(scene);
  gm_store_real(scene->dtype, cells, 0, value);
  for (int64_t done = 1; done < count; done *= 2)
    memcpy(cells + done * size, cells, (size_t)((done < count - done ? done : count - done) * size));
}

// Materials come in runs, so each is checked and converted only where it starts.
static void convert_cells(Survey *survey, int64_t first, int64_t count, char *buffer) {
  Scene *scene = survey->scene;
  int64_t size = real_size(scene), part = CELLS_AT_ONCE * size;
  for (int64_t i = 0, length; i < count; i += length) {
    Material material = material_at(survey, first + i);
    if (!check_material(survey, material, first + i))
      return;
    length = run_length(survey, first + i, count - i);
    for (Factor f = 0; f < FACTORS; f++)
      if (scene->factors[f].is_number)
        scene->factors[f].number.real = factor_of(scene, material, f);
      else
        fill_reals(scene, buffer + f * part + i * size, length, factor_of(scene, material, f));
  }
  for (Factor f = 0; f < FACTORS; f++)
    if (!scene->factors[f].is_number)
      job_upload(survey->job, (char *)scene->factors[f].on_device + first * size, buffer + f * part,
                 count * size);
}

static bool check_courant(Survey *survey) {
  Scene *scene = survey->scene;
  scene->least_index = sqrt(survey->least_product);
  scene->contrast =
      fmax(survey->most.of[EPS], survey->most.of[MU]) / fmin(survey->least.of[EPS], survey->least.of[MU]);
  double limit = scene->least_index / sqrt(scene->rank);
  return scene->courant <= limit * (1 + 1e-15) ||
         gm_fail(&survey->job->error, GM_BAD_REQUEST,
                 "courant %g is unstable: the limit is %.6g, for a %d-D grid whose fastest material has the "
                 "refractive index %g",
                 scene->courant, limit, scene->rank, scene->least_index);
}

// The first cell on a face, or just outside it, whose material is not the wave's; or NONE.
static int64_t stranger_on_face(const Survey *survey, const Plane *plane, int axis, int end) {
  int64_t low[AXES], high[AXES], at[AXES];
  memcpy(low, plane->low, sizeof low);
  memcpy(high, plane->high, sizeof high);
  if (end)
    low[axis] = high[axis];
  else
    high[axis] = low[axis]--;
  for (at[0] = low[0]; at[0] <= high[0]; at[0]++)
    for (at[1] = low[1]; at[1] <= high[1]; at[1]++)
      for (at[2] = low[2]; at[2] <= high[2]; at[2]++)
        if (!are_alike(material_at(survey, cell_number(survey->scene, at)), plane->material))
          return cell_number(survey->scene, at);
  return NONE;
}

// The incident wave is that of one material, so a face in any other would radiate. But a box with no sides
// can do without its far face.
static bool check_faces(const Survey *survey, Plane *plane) {
  const Scene *scene = survey->scene;
  int64_t entry = cell_number(scene, plane->sign > 0 ? plane->low : plane->high), stranger;
  int far = plane->sign > 0;
  plane->material = material_at(survey, entry);
  if (isinf(plane->material.of[SIGMA]))
    return gm_fail(&survey->job->error, GM_BAD_REQUEST, "sources[%d] starts in a perfect conductor",
                   plane->number);
  if (!plane->has_face[(plane->axis + 1) % AXES][0] && !plane->has_face[(plane->axis + 2) % AXES][0])
    plane->has_face[plane->axis][far] = stranger_on_face(survey, plane, plane->axis, far) == NONE;
  for (int face = 0; face < 2 * scene->rank; face++)
    if (plane->has_face[face / 2][face % 2] &&
        (stranger = stranger_on_face(survey, plane, face / 2, face % 2)) != NONE)
      return gm_fail(
          &survey->job->error, GM_BAD_REQUEST,
          "the faces of the box of sources[%d] must lie in one material, but cells %s and %s differ; "
          "put the box round the whole object",
          plane->number, cell_name(scene, entry).text, cell_name(scene, stranger).text);
  return true;
}

static void open_factors(Job *job, Scene *scene) {
  static const char *const names[] = {"decay", "e_gain", "h_gain"};
  const Input *given = scene->properties;
  bool is_lossless = given[SIGMA].is_number && given[SIGMA].number.real == 0;
  bool is_uniform = given[EPS].is_number && given[SIGMA].is_number;
  bool are_numbers[FACTORS] = {is_lossless || is_uniform, is_uniform, given[MU].is_number};
  for (Factor f = 0; f < FACTORS; f++) {
    Input *factor = &scene->factors[f];
    *factor = (Input){names[f], are_numbers[f], .dtype = GM_FLOAT64, .batch_axis = NONE};
    if (factor->is_number)
      continue;
    factor->dtype = scene->dtype;
    factor->rank = scene->rank;
    memcpy(factor->shape, scene->shape, sizeof scene->shape);
    factor->on_device = job_alloc(job, scene->cells * real_size(scene));
  }
}

bool load_materials(Job *job, Scene *scene) {
  open_factors(job, scene);
  Survey survey = {job, scene, .least = {{INFINITY, INFINITY}}, .least_product = INFINITY};
  JobMark mark = job_mark(job);
  int64_t cells = 1;
  for (Property p = 0; p < PROPERTIES; p++) {
    const Input *input = &scene->properties[p];
    survey.numbers.of[p] = input->number.real;
    if (!input->is_number && (survey.cells[p] = job_input_on_host(job, &input->values)))
      cells = scene->cells;
  }
  char *buffer = job_alloc_host(job, real_size(scene) * FACTORS * CELLS_AT_ONCE);
  for (int64_t first = 0; first < cells && job_may_go_on(job); first += CELLS_AT_ONCE)
    convert_cells(&survey, first, cells - first < CELLS_AT_ONCE ? cells - first : CELLS_AT_ONCE, buffer);
  bool ok = job_ok(job) && check_courant(&survey);
  for (int i = 0; ok && i < scene->plane_count; i++)
    ok = check_faces(&survey, &scene->planes[i]);
  return ok && job_release_since(job, mark);
}

// The conductivity grows as the cube of the depth, to the value that balances the layer's own echo against
// that of the wall behind it.
double absorption(double depth, double thickness, double speed) {
  return depth > 0 ? expm1(-0.6 * (GRADING + 1) * speed * pow(depth / thickness, GRADING)) : 0;
}

// The layer starts half a cell in, so that the faces of a plane source may lie right against it.
const void *absorption_table(Job *job, const Scene *scene, int axis, bool is_offset) {
  int64_t length = scene->shape[axis], bytes = length * real_size(scene);
  double thickness = (double)scene->pml[axis] - 0.5;
  void *table = job_alloc(job, bytes), *host = job_alloc_host(job, bytes);
  for (int64_t i = 0; i < length && job_ok(job); i++) {
    double place = (double)i + 0.5 * is_offset, depth = thickness - fmin(place, (double)length - place);
    gm_store_real(scene->dtype, host, i, absorption(depth, thickness, scene->courant / scene->least_index));
  }
  return job_upload(job, table, host, bytes) ? table : NULL;
}
