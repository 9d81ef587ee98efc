#include "protocol/table/rows.h"

static const GmParam params[] = {
    {"scene", GM_PARAM_SCENE, GM_POSITIONAL,
     "for the command: a JSON file of these parameters, in which an array is a file name; options override "
     "it"},
    {"shape", GM_PARAM_SHAPE, GM_POSITIVE, "the cells along each of one to three axes",
     "that of the materials"},
    {"eps", GM_PARAM_CELLS, 0, "the relative permittivity", "1"},
    {"mu", GM_PARAM_CELLS, 0, "the relative permeability", "1"},
    {"sigma", GM_PARAM_CELLS, 0, "the conductivity; inf is a perfect conductor", "0"},
    {"steps", GM_PARAM_INTEGER, GM_NOT_NEGATIVE, "how many to run; required"},
    {"courant", GM_PARAM_NUMBER, GM_POSITIVE, "the time step: cells that light crosses in it, in a vacuum",
     "0.5"},
    {"walls", GM_PARAM_NAMES, 0, "pml, conducting or periodic: for all axes, or for each", "pml"},
    {"pml", GM_PARAM_SHAPE, GM_NOT_NEGATIVE,
     "absorbing cells at each end, inside the shape: for all axes, or for each", "10"},
    {"sources", GM_PARAM_MAPS, GM_WIRE_ONLY,
     "each has `kind` (point, with `at`; or plane, with `box` and `direction`), `pulse`, `field` and "
     "`amplitude`"},
    {"probes", GM_PARAM_MAPS, GM_WIRE_ONLY, "each has `at` and `field`"},
    {"outputs", GM_PARAM_NAMES, 0, "fields to return as they are at the end, of ex, ey, ez, hx, hy and hz"},
    {"snapshots", GM_PARAM_MAPS, GM_WIRE_ONLY,
     "one map: a copy of `field` is taken after `every` so many steps"},
    {"fourier", GM_PARAM_MAPS, GM_WIRE_ONLY,
     "one map: `field` is transformed at `frequencies`, in cycles a step"},
    {"dtype", GM_PARAM_CHOICE, 0, "the type to work in", "from the materials",
     GM_CHOICES("float32", "float64")},
    {NULL},
};

static const GmResultKey results[] = {
    {"probes", "a row for each step, and a column for each probe"},
    {"arrays", "the fields in `outputs`, by name"},
    {"snapshots", "with `snapshots`: the copies, one after another"},
    {"fourier", "with `fourier`: for each frequency and cell, the real and the imaginary part"},
    {"steps", "steps run"},
    {NULL},
};

const GmMethod gm_fdtd_methods[] = {
    {"fdtd", "fdtd", "Simulate electromagnetic waves on a Yee grid",
     "gpumat fdtd examples/cylinder.json -o probes.csv -o ez=ez.npy", params, results},
    {NULL},
};
