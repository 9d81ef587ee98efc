// An FDTD request, read and checked.
#ifndef GPUMAT_GPU_JOBS_FDTD_SCENE_H
#define GPUMAT_GPU_JOBS_FDTD_SCENE_H

#include "gpu/formula/program.h"
#include "gpu/job.h"
#include "gpu/jobs/fdtd/yee.h"

enum { MOST_PLANES = 8, WHAT_SIZE = 48 };

typedef enum { WALL_PML, WALL_CONDUCTING, WALL_PERIODIC } Wall;
typedef enum { PULSE_GAUSSIAN, PULSE_RICKER, PULSE_SINE, PULSE_SAMPLES } PulseKind;
typedef enum { EPS, MU, SIGMA, PROPERTIES } Property;

typedef struct {
  PulseKind kind;
  double amplitude, delay, width, period;
  const double *values;
  int64_t count;
} Pulse;

// One cell of one field. Axes that the grid lacks have the index 0.
typedef struct {
  Field field;
  int64_t at[AXES];
} Site;

typedef struct {
  Site site;
  Pulse pulse;
} Point;

typedef struct {
  double of[PROPERTIES];
} Material;

// A step multiplies E by `decay`, and adds the curls times the other two.
typedef enum { DECAY, E_GAIN, H_GAIN, FACTORS } Factor;

typedef struct {
  int number;  // among the sources
  Field named; // the field that has the pulse's amplitude
  Field electric, magnetic;
  int axis, sign; // of its direction
  int64_t low[AXES], high[AXES];
  bool has_face[AXES][2];
  Material material; // on its faces
  Pulse pulse;
} Plane;

// What `snapshots` or `fourier` follows.
typedef struct {
  Field fields[FIELDS];
  int count;
  bool is_list;
} Selection;

typedef struct {
  int rank;
  int64_t shape[AXES], cells, steps;
  Wall walls[AXES];
  int64_t pml[AXES]; // 0 for the other walls
  double courant;
  GmDtype dtype;
  bool is_live[FIELDS]; // the others stay 0, and are not stored

  Input properties[PROPERTIES];
  Input factors[FACTORS]; // numbers, or arrays on the device
  double least_index;     // of refraction
  double contrast;        // the largest eps or mu over the smallest

  Point *points;
  int64_t point_count;
  Plane planes[MOST_PLANES];
  int plane_count;

  Site *probes;
  int64_t probe_count;
  bool is_output[FIELDS];
  Selection snapshots, transformed;
  int64_t snapshot_every;
  double *frequencies;
  int64_t frequency_count;
} Scene;

bool read_scene(Job *job, Scene *scene);

static inline int64_t cell_number(const Scene *scene, const int64_t *at) {
  return (at[0] * scene->shape[1] + at[1]) * scene->shape[2] + at[2];
}

static inline int64_t real_size(const Scene *scene) { return (int64_t)gm_dtype_size(scene->dtype); }

static inline bool is_lossy(const Scene *scene) {
  return !scene->factors[DECAY].is_number || scene->factors[DECAY].number.real != 1;
}

// ---- The parts of read_scene. `what` names a map in errors, as in "sources[2]".

bool read_properties(Job *job, Scene *scene);
bool load_materials(Job *job, Scene *scene); // checks them, the Courant number and the plane sources' faces
bool read_sources(Job *job, Scene *scene);

// Refuses all but a map of these keys, each at most once. Lists of words end with NULL.
bool check_keys(Job *job, const GmValue *map, const char *what, const char *const *keys);

// The place of the value among the words; NONE with the error set.
int read_word(Job *job, const GmValue *value, const char *what, const char *key, const char *const *words);

bool read_field(Job *job, const Scene *scene, const GmValue *name, const char *what, Field *field); // or ez
bool read_cell(Job *job, const Scene *scene, const GmValue *list, const char *what, const char *key,
               int64_t *at);
bool read_site(Job *job, const Scene *scene, const GmValue *map, const char *what, Site *site);

// An array of one axis, whose numbers are finite.
double *read_series(Job *job, const GmValue *value, const char *what, int64_t *count);

void bring_to_life(Scene *scene, Field field); // and those that it is coupled to

// ---- Physics

double pulse_at(const Pulse *pulse, int64_t step);

// As the working type holds it.
double factor_of(const Scene *scene, Material material, Factor factor);

// How much of its stored derivative a CPML cell gains in a step: from 0, at this depth or less, towards -1.
// `speed` is the cells that light crosses in a step.
double absorption(double depth, double thickness, double speed);

// That for each cell along an axis, on the device: for the fields that are offset along it, or the others.
const void *absorption_table(Job *job, const Scene *scene, int axis, bool is_offset);

#endif
