// fdtd against what physics says. Scenes that differ only in their materials and pulses share a kernel.
#include "maxwell.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

// Few threads keep the double quick.
static const char *small_force(const TestExecutor *on, int rank) {
  static const char *const forces[] = {"patches,columns=16,wide=32", "patches,rows=4,columns=4,tall=8,wide=8",
                                       "threads=64,chunk=99"};
  return on->is_cuda && !on->is_gpu ? forces[rank - 1] : "";
}

// ---- One dimension: a wave that enters at cell 30 meets another material from cell `from` on

enum { LINE = 500, ENTRY = 30 };

typedef struct {
  double eps, mu, sigma;
  int from;
} HalfSpace;

static const GmValue *run_line(const TestExecutor *on, HalfSpace beyond, int steps, double width,
                               const char *more) {
  double eps[LINE], mu[LINE], sigma[LINE];
  for (int i = 0; i < LINE; i++) {
    eps[i] = i < beyond.from ? 1 : beyond.eps;
    mu[i] = i < beyond.from ? 1 : beyond.mu;
    sigma[i] = i < beyond.from ? 0 : beyond.sigma;
  }
  char params[512];
  snprintf(
      params, sizeof params,
      "{eps: %%A, mu: %%A, sigma: %%A, steps: %%d, probes: [{at: [20]}, {at: [110]}], force: %%s, "
      "sources: [{kind: 'plane', box: [[30], [489]], pulse: {kind: 'gaussian', delay: %%g, width: %%g}}]%s}",
      more);
  return case_call(on, "fdtd", params, TEST_ARRAY(GM_FLOAT64, eps, LINE), TEST_ARRAY(GM_FLOAT64, mu, LINE),
                   TEST_ARRAY(GM_FLOAT64, sigma, LINE), steps, small_force(on, 1), 5 * width, width);
}

static double signed_peak(Cells probes, int column) {
  double found = 0;
  for (int64_t index = column; index < probes.count; index += 2)
    found = fabs(cell(probes, index)) > fabs(found) ? cell(probes, index) : found;
  return found;
}

static void an_interface_reflects_and_transmits_as_fresnel_says(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  const HalfSpace materials[] = {{4, 1, 0, 100}, {1, 2.25, 0, 100}, {1, 1, INFINITY, 100}};
  for (const HalfSpace *material = materials; material < materials + COUNT_OF(materials); material++) {
    double impedance = material->sigma > 0 ? 0 : sqrt(material->mu / material->eps);
    double reflected = (impedance - 1) / (impedance + 1);
    Cells probes = cells_at(on, run_line(on, *material, 600, 40, ""), "probes");
    assert_below(fabs(signed_peak(probes, 0) / reflected - 1), 0.01);
    assert_below(fabs(signed_peak(probes, 1) - (1 + reflected)), 0.01 * (1 + reflected) + 1e-300);
  }
}

// In a poor conductor a wave falls by exp(-sigma / 2) in each cell, and in a vacuum E over H is -1.
static void a_spectrum_shows_the_loss_and_the_impedance(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  const double frequency = 0.01, width = 30, sigma = 0.005;
  const char *fourier = ", fourier: {field: ['ez', 'hy'], frequencies: [0, 0.01]}";
  const GmValue *result = run_line(on, (HalfSpace){1, 1, sigma, 100}, 900, width, fourier);
  assert_shape(on, result, "fourier", GM_FLOAT64, 2, 2, LINE, 2);
  Cells sums = cells_at(on, result, "fourier");
#define PART(field, at, part) cell(sums, 2 * ((2 * (field) + 1) * LINE + (at)) + (part))
#define SIZE(field, at) hypot(PART(field, at, 0), PART(field, at, 1))
  assert_below(fabs(SIZE(0, 300) / SIZE(0, 200) / exp(-100 * sigma / 2) - 1), 0.01);
  sums = cells_at(on, run_line(on, (HalfSpace){2, 2, 0, 489}, 500, width, fourier), "fourier");
  double size = width * sqrt(M_PI) * exp(-pow(M_PI * frequency * width, 2));
  for (int field = 0; field < 2; field++) {
    double phase = -2 * M_PI * frequency * (5 * width + 2 * (10 + 0.5 * field)) + M_PI * field;
    assert_below(
        hypot(PART(field, ENTRY + 10, 0) - size * cos(phase), PART(field, ENTRY + 10, 1) - size * sin(phase)),
        0.002 * size);
  }
}

// The same pulse and the same distance, in ever more cells.
static void the_error_falls_with_the_square_of_the_cell(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  double errors[3] = {0};
  for (int level = 0; level < 3; level++) {
    int width = 14 << level, steps = 11 * width;
    Cells ez =
        cells_at(on, run_line(on, (HalfSpace){2, 2, 0, 489}, steps, width, ", outputs: ['ez']"), "arrays.ez");
    for (int i = ENTRY; i < LINE; i++)
      errors[level] =
          fmax(errors[level], fabs(cell(ez, i) - gaussian(steps - 1 - 2 * (i - ENTRY), 5 * width, width)));
  }
  // Over x cells, a pulse w cells wide is off by (1 - courant^2) / 24 x 3.9 x / w^3.
  assert_below(fabs(errors[2] / (0.75 / 24 * 3.9 * 182 / pow(28, 3)) - 1), 0.1);
  assert_below(fabs(errors[0] / errors[1] - 4), 0.1);
  assert_below(fabs(errors[1] / errors[2] - 4), 0.1);
}

// ---- An empty box

static const char *const REPEATED[] = {"[%d]", "[%d, %d]", "[%d, %d, %d]"};

static void try_empty_box(const TestExecutor *on, int rank, const char *direction, const char *field,
                          int side) {
  char shape[32], low[32], high[32], params[512];
  snprintf(shape, sizeof shape, REPEATED[rank - 1], side, side, side);
  snprintf(low, sizeof low, REPEATED[rank - 1], 2, 2, 2);
  snprintf(high, sizeof high, REPEATED[rank - 1], side - 3, side - 3, side - 3);
  snprintf(params, sizeof params,
           "{shape: %s, pml: 2, eps: 1.1, steps: %%d, dtype: 'float32', snapshots: {field: %%s, every: 3}, "
           "force: %%s, "
           "sources: [{kind: 'plane', box: [%s, %s], direction: %%s, field: %%s, amplitude: 2, "
           "pulse: {kind: 'gaussian', delay: 30, width: 12}}]}",
           shape, low, high);
  Cells film = cells_at(
      on, case_call(on, "fdtd", params, 30 + 2 * side, field, small_force(on, rank), direction, field),
      "snapshots");
  double inside = 0, outside = 0;
  for (int64_t index = 0; index < film.count; index++) {
    bool is_inside = true;
    for (int64_t axis = 0, rest = index; axis < rank; axis++, rest /= side)
      is_inside &= rest % side >= 2 && rest % side <= side - 3;
    *(is_inside ? &inside : &outside) = fmax(is_inside ? inside : outside, fabs(cell(film, index)));
  }
  assert_below(fabs(inside - 2), 0.04);
  assert_below(outside, 2e-5);
}

static void an_empty_box_does_not_leak(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  try_empty_box(on, 2, "-y", "hz", 20);
  try_empty_box(on, 3, "-z", "ex", 8);
}

// Each costs a compile, and they differ only in the formula.
static void no_direction_or_polarisation_leaks(void **state) {
  const TestExecutor *on = *state;
  static const char *const directions[] = {"+x", "-x", "+y", "-y", "+z", "-z"};
  static const char *const fields[] = {"ex", "ey", "ez", "hx", "hy", "hz"};
  if (!is_reference(on))
    skip();
  for (int rank = 1; rank <= 3; rank++)
    for (int direction = 0; direction < 2 * rank; direction++)
      for (int field = 0; field < 6; field++)
        if (field % 3 != direction / 2 && (rank < 3 || field / 3 == direction % 2))
          try_empty_box(on, rank, directions[direction], fields[field], rank < 3 ? 10 : 6);
}

// ---- Walls

enum { MOST_HEARD = 200 };

static double echo_of(Cells probes, const int *shape, const int *probe, double delay, double width) {
  double pulses[MOST_HEARD], heard[MOST_HEARD], echo = 0;
  assert_in_range(probes.count, 1, MOST_HEARD);
  for (int step = 0; step < probes.count; step++)
    pulses[step] = ricker(step, delay, width);
  hear_in_vacuum(shape, probe, pulses, (int)probes.count, heard);
  for (int step = 0; step < probes.count; step++)
    echo = fmax(echo, fabs(cell(probes, step) - heard[step]));
  return echo / peak(probes, 0, 1);
}

// The vacuum is so large that nothing comes round it in time. A thousandth is -60 dB.
static void the_pml_reflects_under_a_thousandth(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  const char *params =
      "{shape: [32, 32], steps: 160, probes: [{at: [21, 19]}], force: %s, "
      "sources: [{kind: 'point', at: [13, 16], pulse: {kind: 'ricker', delay: 40, width: 10}}]}";
  Cells probes = cells_at(on, case_call(on, "fdtd", params, small_force(on, 2)), "probes");
  assert_below(echo_of(probes, (int[]){96, 96, 1}, (int[]){8, 3, 0}, 40, 10), 1e-3);
  if (!on->is_fast)
    return;
  params = "{shape: [25, 24, 24], steps: 80, probes: [{at: [14, 13, 13]}], "
           "sources: [{kind: 'point', at: [10, 11, 11], pulse: {kind: 'ricker', delay: 24, width: 6}}]}";
  probes = cells_at(on, case_call(on, "fdtd", params), "probes");
  assert_below(echo_of(probes, (int[]){44, 44, 44}, (int[]){4, 2, 2}, 24, 6), 1e-3);
}

static void periodic_walls_join_the_ends(void **state) {
  const TestExecutor *on = *state;
  const char *params =
      "{shape: [5, 7, 6], walls: 'periodic', steps: 60, probes: [{at: [1, 2, 1]}], force: %s, "
      "sources: [{kind: 'point', at: [4, 0, 5], pulse: {kind: 'ricker', delay: 24, width: 6}}]}";
  Cells probes = cells_at(on, case_call(on, "fdtd", params, small_force(on, 3)), "probes");
  assert_below(echo_of(probes, (int[]){5, 7, 6}, (int[]){2, 2, 2}, 24, 6), 1e-12);
}

// ---- A closed box

enum { BOX_X = 16, BOX_Y = 12, BOX_Z = 2, BOX_CELLS = BOX_X * BOX_Y * BOX_Z };

#define BOX                                                                                                  \
  "{eps: %A, mu: %A, walls: 'conducting', force: %s, steps: %d, sources: [{kind: 'point', at: [8, 6, 0], "

// What the Yee scheme conserves pairs each E with the H half a step before it and half a step after.
static void a_closed_box_keeps_its_energy(void **state) {
  const TestExecutor *on = *state;
  enum { STEPS = 100 };
  double *eps = whole_numbers(BOX_CELLS, 5, 1), *mu = whole_numbers(BOX_CELLS, 3, 2), first = 0;
  for (int at = 0; at < BOX_CELLS; at++) {
    eps[at]++;
    mu[at]++;
  }
  const GmValue *result =
      case_call(on, "fdtd",
                BOX "pulse: {kind: 'samples', values: [1, 2, -3]}}], "
                    "snapshots: {field: ['ex', 'ey', 'ez', 'hx', 'hy', 'hz'], every: 1}}",
                TEST_ARRAY(GM_FLOAT64, eps, BOX_X, BOX_Y, BOX_Z),
                TEST_ARRAY(GM_FLOAT64, mu, BOX_X, BOX_Y, BOX_Z), small_force(on, 3), STEPS);
  assert_shape(on, result, "snapshots", GM_FLOAT64, 6, STEPS, BOX_X, BOX_Y, BOX_Z);
  Cells film = cells_at(on, result, "snapshots");
  for (int step = 2; step < STEPS - 1; step++) {
    double energy = 0;
    for (int field = 0; field < 6; field++)
      for (int at = 0, start = (field * STEPS + step) * BOX_CELLS; at < BOX_CELLS; at++)
        energy += (field < 3 ? eps : mu)[at] * cell(film, start + at) *
                  cell(film, start + at + field / 3 * BOX_CELLS);
    first = step == 2 ? energy : first;
    assert_below(fabs(energy / first - 1), 1e-12);
  }
  assert_below(0.5, first);
  free(eps);
  free(mu);
}

static void a_cavity_rings_at_its_lowest_mode(void **state) {
  const TestExecutor *on = *state;
  SKIP_SECOND_DOUBLE(on);
  enum { TONES = 41 };
  double ones[BOX_CELLS], frequencies[TONES], loudest = 0, found = 0;
  double expected = 0.5 * hypot(1.0 / BOX_X, 1.0 / BOX_Y) / 2;
  for (int at = 0; at < BOX_CELLS; at++)
    ones[at] = 1;
  for (int tone = 0; tone < TONES; tone++)
    frequencies[tone] = expected * (0.98 + 0.001 * tone);
  const GmDense *vacuum = TEST_ARRAY(GM_FLOAT64, ones, BOX_X, BOX_Y, BOX_Z);
  Cells sums =
      cells_at(on,
               case_call(on, "fdtd",
                         BOX "pulse: {kind: 'ricker', delay: 60, width: 15}}], fourier: {frequencies: %A}}",
                         vacuum, vacuum, small_force(on, 3), 500, TEST_ARRAY(GM_FLOAT64, frequencies, TONES)),
               "fourier");
  for (int tone = 0; tone < TONES; tone++) {
    int at = 2 * (tone * BOX_CELLS + (6 * BOX_Y + 4) * BOX_Z);
    double size = hypot(cell(sums, at), cell(sums, at + 1));
    found = size > loudest ? frequencies[tone] : found;
    loudest = fmax(loudest, size);
  }
  assert_below(fabs(found / expected - 1), 0.005);
}

// Each cell is slow enough, but the small eps of one and the small mu of the next make a faster medium.
static void fields_that_blow_up_have_diverged(void **state) {
  const TestExecutor *on = *state;
  double eps[BOX_CELLS], mu[BOX_CELLS];
  for (int at = 0; at < BOX_CELLS; at++)
    mu[at] = 1 / (eps[at] = at / (BOX_Y * BOX_Z) % 2 ? 4 : 0.25);
  const GmError *error =
      case_refused(on, GM_DIVERGED, "fdtd", BOX "pulse: {kind: 'samples', values: [1]}}]}",
                   TEST_ARRAY(GM_FLOAT64, eps, BOX_X, BOX_Y, BOX_Z),
                   TEST_ARRAY(GM_FLOAT64, mu, BOX_X, BOX_Y, BOX_Z), small_force(on, 3), 40);
  assert_int_equal(error->step, 40);
}

int main(int argc, char **argv) {
  const struct CMUnitTest cases[] = {
      cmocka_unit_test(an_interface_reflects_and_transmits_as_fresnel_says),
      cmocka_unit_test(a_spectrum_shows_the_loss_and_the_impedance),
      cmocka_unit_test(the_error_falls_with_the_square_of_the_cell),
      cmocka_unit_test(an_empty_box_does_not_leak),
      cmocka_unit_test(no_direction_or_polarisation_leaks),
      cmocka_unit_test(the_pml_reflects_under_a_thousandth),
      cmocka_unit_test(periodic_walls_join_the_ends),
      cmocka_unit_test(a_closed_box_keeps_its_energy),
      cmocka_unit_test(a_cavity_rings_at_its_lowest_mode),
      cmocka_unit_test(fields_that_blow_up_have_diverged),
  };
  return run_cases(cases, COUNT_OF(cases), argc, argv);
}
