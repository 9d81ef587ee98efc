// The registry of job families.
#include "gpu/job.h"

#include <string.h>

extern const JobFamily reduce_family, iterate_family, wavefront_family, dtw_family, edit_family, align_family;
extern const JobFamily solve_family, pagerank_family, sinkhorn_family, fdtd_family, kernel_family,
    occupancy_family, doctor_family;

static const JobFamily *const families[] = {
    &reduce_family,    &iterate_family,
    &solve_family,     &pagerank_family,
    &sinkhorn_family,  &wavefront_family,
    &dtw_family,       &edit_family,
    &align_family,     &kernel_family,
    &occupancy_family, &doctor_family,
    &fdtd_family,      NULL,
};

const JobFamily *job_family_named(const char *name) {
  for (const JobFamily *const *family = families; name && *family; family++)
    if (strcmp((*family)->name, name) == 0)
      return *family;
  return NULL;
}
