// The fdtd job. The scene's formula runs in stretches of steps, each counted from t = 0: before one, the host
// writes what the sources add in it; after it, the monitors empty the formula's records.
#include "gpu/jobs/fdtd/monitors.h"
#include "gpu/jobs/fdtd/volume.h"

#include <math.h>

typedef struct {
  Scene scene;
  Drive drive;
  SceneFormula formula;
  Iteration iteration;
  Monitors monitors;
  void *table, *host_table;
  int64_t done, slice; // steps
} Simulation;

static bool open_table(Job *job, Simulation *simulation) {
  SceneFormula *formula = &simulation->formula;
  *formula = (SceneFormula){&simulation->scene, &simulation->drive};
  plan_records(job, formula);
  int64_t bytes = formula->rows * simulation->drive.columns * real_size(&simulation->scene);
  formula->table = simulation->table = job_alloc(job, bytes);
  simulation->host_table = job_alloc_host(job, bytes);
  return job_fill(job, simulation->table, 0, bytes);
}

static bool plan(Job *job, void *state) {
  Simulation *simulation = state;
  Iteration *iteration = &simulation->iteration;
  SceneFormula *formula = &simulation->formula;
  if (!read_scene(job, &simulation->scene) || !open_drive(job, &simulation->scene, &simulation->drive) ||
      !open_table(job, simulation) || !reserve_results(job, formula, &simulation->monitors) ||
      !(iteration->program = write_scene_formula(job, formula)))
    return false;
  iteration->most_steps = simulation->scene.steps;
  iteration->args.every = 1;
  return offer_volume_plan(job, formula, iteration) && iteration_open(job, iteration) &&
         open_monitors(job, formula, iteration->program, &iteration->args.work.frame, &simulation->monitors);
}

static void run_stretch(Job *job, Simulation *simulation, int64_t steps) {
  fill_drive(&simulation->drive, simulation->done, steps, simulation->host_table);
  job_upload(job, simulation->table, simulation->host_table,
             steps * simulation->drive.columns * real_size(&simulation->scene));
  if (iteration_run_afresh(job, &simulation->iteration, steps))
    run_monitors(job, &simulation->monitors, simulation->done, steps, simulation->drive.total);
  simulation->done += steps;
}

static Slice advance(Job *job, void *state) {
  Simulation *simulation = state;
  const Scene *scene = &simulation->scene;
  if (simulation->done > 0)
    job_progress(job, simulation->done, scene->steps, NAN);
  simulation->slice = iteration_next_slice(job, &simulation->iteration, simulation->slice);
  for (int64_t left = simulation->slice; left > 0 && simulation->done < scene->steps && job_may_go_on(job);) {
    int64_t steps = steps_until_seen(scene, simulation->done);
    steps = gm_min(steps, gm_min(left, simulation->formula.rows));
    run_stretch(job, simulation, steps);
    left -= steps;
  }
  return simulation->done < scene->steps ? SLICE_ENQUEUED : SLICE_LAST;
}

static bool finish(Job *job, void *state) {
  const Simulation *simulation = state;
  write_monitors(job, &simulation->monitors);
  gm_write_integer(job_result(job, "steps"), simulation->scene.steps);
  return job_ok(job);
}

// No cell of the formula can fault.
static void describe_fault(Job *job, void *state, const Status *status) {
  const Simulation *simulation = state;
  gm_fail(
      &job->error, GM_DIVERGED,
      "by step %lld the fields had blown up; lower `courant`, which sharp changes of both eps and mu call "
      "for, or the sources' size if they overflow %s",
      status->step, gm_dtype_name(simulation->scene.dtype));
  job->error.step = status->step;
}

static void free_simulation(void *state) {
  Simulation *simulation = state;
  iteration_free(&simulation->iteration);
  text_free(&simulation->formula.text);
}

const JobFamily fdtd_family = {"fdtd", sizeof(Simulation), plan,           advance,
                               finish, describe_fault,     free_simulation};
