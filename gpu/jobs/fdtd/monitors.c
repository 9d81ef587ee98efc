#include "gpu/jobs/fdtd/monitors.h"

#include "gpu/formula/print.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "gpu/jobs/fdtd/watch.h"

enum {
  MOST_RECORDED_PROBES = TAPPED_SOURCES, // each has a statement; more are picked out of a film
  SMALL_GRID = 1 << 16,
  TABLE_ENTRIES = 1 << 20,
  GPU_FILM_BYTES = 1 << 27,
  CPU_FILM_BYTES = 1 << 23,
  FEWEST_FILMED_STEPS = 8,
  GRIDS_OF_A_FIELD = 5, // in tiles, at most: itself, its PML's memories, and their spares
  CELLS_FOR_THREADS = 1 << 16
};
static const double FILM_FILLS = 0.75; // of a GPU's memory at most, with the rest of the scene
static const double BLOWN_UP = 1e6;    // times all that the sources could have built up

static int64_t steps_between_checks(const Scene *scene) { return scene->cells <= SMALL_GRID ? 8192 : 1024; }

int64_t steps_until_seen(const Scene *scene, int64_t done) {
  int64_t period = steps_between_checks(scene), every = scene->snapshot_every;
  return gm_min(gm_min(period - done % period, scene->steps - done), every ? every - done % every : period);
}

static double bytes_without_film(const Scene *scene) {
  int64_t snapshots = scene->snapshot_every ? scene->steps / scene->snapshot_every : 0;
  double grids = FACTORS + (double)snapshots * scene->snapshots.count;
  for (Field field = 0; field < FIELDS; field++)
    grids += scene->is_live[field] * GRIDS_OF_A_FIELD;
  double sums = 2 * (double)scene->frequency_count * scene->transformed.count;
  return (double)scene->cells * (grids * (double)real_size(scene) + sums * sizeof(double));
}

// A film lets several steps run between visits. Where a pass runs several steps, even a large one pays.
static int64_t filmed_steps(const Job *job, const SceneFormula *formula) {
  const Scene *scene = formula->scene;
  int64_t bytes = 0;
  for (Field field = 0; field < FIELDS; field++)
    bytes += formula->is_filmed[field] * scene->cells * real_size(scene);
  if (bytes == 0)
    return INT64_MAX;
  int64_t steps = (job->executor == EXECUTOR_CUDA ? GPU_FILM_BYTES : CPU_FILM_BYTES) / bytes;
  if (steps >= FEWEST_FILMED_STEPS)
    return steps;
  if (job->executor != EXECUTOR_CUDA || scene->rank == AXES)
    return 1;
  double room = FILM_FILLS * (double)job_memory_limit(job) - bytes_without_film(scene);
  return (int64_t)fmax(1, fmin(room / (double)bytes, FEWEST_FILMED_STEPS));
}

void plan_records(const Job *job, SceneFormula *formula) {
  const Scene *scene = formula->scene;
  formula->records_probes = scene->probe_count <= MOST_RECORDED_PROBES;
  for (int64_t i = 0; i < scene->probe_count && !formula->records_probes; i++)
    formula->is_filmed[scene->probes[i].field] = true;
  for (int i = 0; i < scene->transformed.count; i++)
    formula->is_filmed[scene->transformed.fields[i]] = true;
  int64_t rows = TABLE_ENTRIES / (formula->drive->columns + scene->frequency_count + 1);
  rows = gm_min(gm_min(rows, steps_between_checks(scene)), gm_min(scene->steps, filmed_steps(job, formula)));
  rows = gm_min(rows, job_forced(job, "stretch", rows));
  formula->rows = rows > 1 ? rows : 1;
  if (formula->rows == 1)
    memset(formula->is_filmed, 0, sizeof formula->is_filmed);
}

// ---- The results

static const void *cells_of(const Monitors *monitors, int array) {
  return array == NONE ? NULL : monitors->frame->data[array];
}

static GmDense with_grid(const Scene *scene, GmDense dense) {
  memcpy(dense.shape + dense.rank, scene->shape, (size_t)scene->rank * sizeof *scene->shape);
  dense.rank += scene->rank;
  dense.fd = -1;
  return dense;
}

static GmDense stack_of(const Scene *scene, const Selection *selection, GmDtype dtype, int64_t count) {
  return with_grid(scene, selection->is_list ? (GmDense){dtype, 2, {selection->count, count}}
                                             : (GmDense){dtype, 1, {count}});
}

static GmDense probes_of(const Monitors *monitors) {
  const Scene *scene = monitors->scene;
  return (GmDense){scene->dtype, 2, {scene->steps, scene->probe_count}, monitors->probes, .fd = -1};
}

static GmDense snapshots_of(const Monitors *monitors) {
  const Scene *scene = monitors->scene;
  GmDense dense = stack_of(scene, &scene->snapshots, scene->dtype,
                           scene->snapshot_every ? scene->steps / scene->snapshot_every : 0);
  dense.data = monitors->snapshots;
  return dense;
}

static GmDense sums_of(const Monitors *monitors) {
  const Scene *scene = monitors->scene;
  GmDense dense = stack_of(scene, &scene->transformed, GM_FLOAT64, scene->frequency_count);
  dense.shape[dense.rank++] = 2;
  dense.data = monitors->sums;
  return dense;
}

static void *result_of_zeros(Job *job, GmDense dense) {
  int64_t bytes;
  if (!gm_shape_bytes(dense.dtype, dense.rank, dense.shape, &bytes))
    bytes = -1;
  void *memory = job_alloc(job, bytes);
  return job_reserve_result(job, (double)bytes) && job_fill(job, memory, 0, bytes) ? memory : NULL;
}

bool reserve_results(Job *job, const SceneFormula *formula, Monitors *monitors) {
  const Scene *scene = monitors->scene = formula->scene;
  int64_t phase_bytes = 2 * formula->rows * scene->frequency_count * (int64_t)sizeof(double);
  monitors->probes = result_of_zeros(job, probes_of(monitors));
  monitors->snapshots = result_of_zeros(job, snapshots_of(monitors));
  monitors->sums = result_of_zeros(job, sums_of(monitors));
  monitors->phases = job_alloc(job, phase_bytes);
  monitors->host_phases = job_alloc_host(job, phase_bytes);
  for (Field field = 0; field < FIELDS; field++)
    if (scene->is_output[field])
      job_reserve_result(job, (double)scene->cells * (double)real_size(scene));
  return job_ok(job);
}

bool write_monitors(Job *job, const Monitors *monitors) {
  const Scene *scene = monitors->scene;
  GmDense probes = probes_of(monitors), snapshots = snapshots_of(monitors), sums = sums_of(monitors);
  job_result(job, "probes");
  job_write_device_array(job, &probes);
  if (gm_get(job->params, "outputs")) {
    GmOpenMap map = gm_open_map(job_result(job, "arrays"));
    for (Field field = 0; field < FIELDS; field++) {
      if (!scene->is_output[field])
        continue;
      GmDense dense =
          with_grid(scene, (GmDense){scene->dtype, .data = cells_of(monitors, monitors->fields[field])});
      gm_write_key(&job->reply, &map, FIELD_NAMES[field]);
      job_write_device_array(job, &dense);
    }
  }
  if (scene->snapshots.count > 0 && job_result(job, "snapshots"))
    job_write_device_array(job, &snapshots);
  if (scene->transformed.count > 0 && job_result(job, "fourier"))
    job_write_device_array(job, &sums);
  return job_ok(job);
}

// ---- Running

static int array_named(const Program *program, Operand name) {
  return program_assigned_array(program, gm_text_of(name.text));
}

bool open_monitors(Job *job, const SceneFormula *formula, const Program *program, const Frame *frame,
                   Monitors *monitors) {
  const Scene *scene = monitors->scene;
  monitors->frame = frame;
  for (int k = 0; k < FIELDS; k++) {
    monitors->fields[k] = array_named(program, operand("%s", FIELD_NAMES[k]));
    monitors->films[k] =
        array_named(program, operand("%s%s", formula->is_filmed[k] ? "film_" : "", FIELD_NAMES[k]));
    monitors->tapped[k] =
        formula->records_probes ? array_named(program, operand("probe_%d", k)) : monitors->films[k];
  }
  int64_t bytes = scene->probe_count * (int64_t)sizeof(Tapping);
  Tapping *tappings = job_alloc_host(job, bytes);
  for (int64_t i = 0; i < scene->probe_count && tappings; i++)
    tappings[i] = formula->records_probes ? (Tapping){i, 0, 1}
                                          : (Tapping){scene->probes[i].field,
                                                      cell_number(scene, scene->probes[i].at), scene->cells};
  monitors->tappings = job_uploaded(job, tappings, bytes);
  if (!monitors->tappings || job->executor != EXECUTOR_CUDA)
    return job_ok(job);
  Text source = {0};
  job_start_source(job, &source);
  text_skeleton(&source, "fdtd/watch.h");
  text_skeleton(&source, "fdtd/skeletons/watch.cuh");
  return (monitors->kernel = job_kernel(job, job_compile(job, &source), "run_watch"));
}

static void watch_on_host(Job *job, const Watch *watch) {
  bool is_sound = true;
  int threads = job->executor == EXECUTOR_CPU && watch->cells * watch->steps > CELLS_FOR_THREADS
                    ? job->device->processors
                    : 1;
#pragma omp parallel for num_threads(threads) reduction(& : is_sound)
  for (long long cell = 0; cell < watch->cells; cell++)
    is_sound &= watch_cell(watch, cell);
  if (!is_sound && __sync_bool_compare_and_swap(&job->status->word, STATUS_RUNNING, STATUS_FAULT))
    job->status->step = watch->steps_run;
}

static void run_watch(Job *job, const Monitors *monitors, Watch watch) {
  watch.is_wide = monitors->scene->dtype == GM_FLOAT64;
  watch.status = job->status;
  for (int k = 0; k < TAPPED_SOURCES; k++)
    watch.sources[k] = cells_of(monitors, monitors->tapped[k]);
  int64_t blocks = gm_min(gm_divide_up(watch.cells, WATCH_THREADS), 8LL * job->device->processors);
  if (!monitors->kernel)
    watch_on_host(job, &watch);
  else if (blocks > 0)
    job_launch(job, monitors->kernel, (Launch){blocks, WATCH_THREADS}, &watch);
}

// H is half a step older than E.
static void transform(Job *job, const Monitors *monitors, int which, int64_t first_step, int64_t steps) {
  const Scene *scene = monitors->scene;
  Field field = scene->transformed.fields[which];
  int64_t count = scene->frequency_count;
  double *phase = monitors->host_phases;
  for (int64_t step = first_step; step < first_step + steps; step++)
    for (int64_t i = 0; i < count; i++) {
      double turns = scene->frequencies[i] * ((double)step - 0.5 * is_magnetic(field));
      *phase++ = cos(2 * M_PI * (turns - floor(turns)));
      *phase++ = -sin(2 * M_PI * (turns - floor(turns)));
    }
  job_upload(job, monitors->phases, monitors->host_phases, 2 * steps * count * (int64_t)sizeof *phase);
  run_watch(job, monitors,
            (Watch){WATCH_TRANSFORM, .cells = scene->cells, steps, count,
                    cells_of(monitors, monitors->films[field]), .phases = monitors->phases,
                    monitors->sums + 2 * count * scene->cells * which});
}

static void take_snapshots(Job *job, const Monitors *monitors, int64_t number) {
  const Scene *scene = monitors->scene;
  int64_t bytes = scene->cells * real_size(scene), count = scene->steps / scene->snapshot_every;
  for (int i = 0; i < scene->snapshots.count; i++)
    job_copy(job, (char *)monitors->snapshots + (i * count + number) * bytes,
             cells_of(monitors, monitors->fields[scene->snapshots.fields[i]]), bytes);
}

// Whatever blows up in H reaches E within the step.
static void check_size(Job *job, const Monitors *monitors, int64_t steps_run, double driven) {
  double limit = fmin(BLOWN_UP * driven * sqrt(monitors->scene->contrast), DBL_MAX);
  for (Field field = EX; field <= EZ; field++)
    if (monitors->fields[field] != NONE)
      run_watch(job, monitors,
                (Watch){WATCH_SIZE, .cells = monitors->scene->cells, 1,
                        .from = cells_of(monitors, monitors->fields[field]), .limit = limit, steps_run});
}

void run_monitors(Job *job, const Monitors *monitors, int64_t first_step, int64_t steps, double driven) {
  const Scene *scene = monitors->scene;
  int64_t done = first_step + steps, probes = scene->probe_count;
  run_watch(job, monitors,
            (Watch){WATCH_PROBES, .cells = steps * probes, 1, probes, monitors->tappings,
                    .to = (char *)monitors->probes + first_step * probes * real_size(scene)});
  for (int i = 0; i < scene->transformed.count; i++)
    transform(job, monitors, i, first_step, steps);
  if (scene->snapshot_every && done % scene->snapshot_every == 0)
    take_snapshots(job, monitors, done / scene->snapshot_every - 1);
  if (done % steps_between_checks(scene) == 0 || done == scene->steps)
    check_size(job, monitors, done, driven);
}
