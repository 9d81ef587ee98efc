#include "client/cli/job_list.h"

#include "client/cli/aligned.h"
#include "client/cli/result.h"

#include <stdio.h>
#include <string.h>

enum { JOB, METHOD, STATE, DEVICE, SECONDS, DONE, COLUMNS };

static GmText cell(const void *jobs, int64_t row, int64_t column, char room[NUMBER_TEXT_SIZE]) {
  static const char *const keys[COLUMNS] = {"job", "method", "state", "device", "seconds", "done"};
  if (row == 0)
    return (GmText){keys[column], strlen(keys[column])};
  const GpumatValue *job = gpumat_item(jobs, (size_t)row - 1), *value = gpumat_get(job, keys[column]);
  if (!value)
    return (GmText){"-", 1};
  if (gpumat_kind(value) == GPUMAT_TEXT)
    return result_text(value);
  if (column == DONE)
    snprintf(room, NUMBER_TEXT_SIZE, "%.0f%%",
             100 * gpumat_real(value) / gpumat_real(gpumat_get(job, "total")));
  else
    snprintf(room, NUMBER_TEXT_SIZE, "%.*f", column == SECONDS, gpumat_real(value));
  return gm_text_of(room);
}

bool job_list_print(const GpumatValue *result, GmError *error) {
  const GpumatValue *jobs = gpumat_get(result, "jobs");
  return aligned_print(&(Aligned){(int64_t)gpumat_count(jobs) + 1, COLUMNS, cell, jobs}, error);
}
