// The parameter `force`: "PLAN,KEY=N,...".
#include "gpu/job.h"

#include <stdlib.h>
#include <string.h>

// Takes the next part off the front of `rest`.
static bool next_part(GmText *rest, GmText *part) {
  if (rest->length == 0)
    return false;
  const char *comma = memchr(rest->bytes, ',', rest->length);
  *part = (GmText){rest->bytes, comma ? (size_t)(comma - rest->bytes) : rest->length};
  size_t taken = part->length + (comma != NULL);
  *rest = (GmText){rest->bytes + taken, rest->length - taken};
  return true;
}

static GmText forced_plan(const Job *job) {
  GmText rest = gm_text(gm_get(job->params, "force")), part;
  while (next_part(&rest, &part))
    if (!memchr(part.bytes, '=', part.length))
      return part;
  return (GmText){"", 0};
}

bool job_forces_plan(const Job *job, const char *plan) { return gm_text_equals(forced_plan(job), plan); }

bool job_forces_any_plan(const Job *job) { return forced_plan(job).length > 0; }

int64_t job_forced(const Job *job, const char *key, int64_t fallback) {
  GmText rest = gm_text(gm_get(job->params, "force")), part;
  size_t length = strlen(key);
  while (next_part(&rest, &part)) {
    char digits[24] = "";
    if (part.length <= length + 1 || part.length - length > sizeof digits ||
        memcmp(part.bytes, key, length) != 0 || part.bytes[length] != '=')
      continue;
    memcpy(digits, part.bytes + length + 1, part.length - length - 1);
    char *end;
    int64_t value = strtoll(digits, &end, 10);
    return *end ? fallback : value;
  }
  return fallback;
}

int job_forced_within(const Job *job, const char *key, int64_t fallback, int64_t low, int64_t high) {
  return (int)gm_clamp(job_forced(job, key, fallback), low, high);
}
