#include "gpu/jobs/iterate/stages.h"

#include <limits.h>
#include <string.h>

typedef struct {
  int version, offset;
} Use;

static int list_uses(const Stages *stages, const Stage *stage, Use uses[static MOST_TAPS + 2]) {
  int count = 0;
  for (; count < stage->update->tap_count; count++)
    uses[count] = (Use){stage->sources[count], stages->marches ? stage->update->taps[count].offset[0] : 0};
  if (!stage->update->is_record)
    uses[count++] = (Use){stage->old};
  if (stage->before != NONE)
    uses[count++] = (Use){stage->before};
  return count;
}

int age_of(const Stages *stages, const Stage *stage, int version, int offset) {
  int lag = stages->versions[stage_version(stages, stage)].lag;
  return stages->marches ? lag - stages->versions[version].lag - offset : 0;
}

static bool is_last_assignment(const Stencil *stencil, const Update *update) {
  for (const Update *later = update + 1; later < stencil->updates + stencil->update_count; later++)
    if (later->statement->target->array == update->statement->target->array)
      return false;
  return true;
}

// A stage runs as early as its sources allow.
static void add_stage(Stages *stages, Stage made, const int *visible) {
  Stage *stage = &stages->stages[stages->count++];
  int target = made.update->statement->target->array;
  *stage = made;
  stage->old = visible[target];
  for (int i = 0; i < made.update->tap_count; i++)
    stage->sources[i] = (short)visible[made.update->taps[i].array];
  Version *version = &stages->versions[stages->last[target] = stage_version(stages, stage)];
  *version = (Version){target, 0, !made.update->is_record};
  Use uses[MOST_TAPS + 2];
  for (int i = list_uses(stages, stage, uses) - 1; i >= 0; i--)
    if (stages->versions[uses[i].version].lag + uses[i].offset > version->lag)
      version->lag = stages->versions[uses[i].version].lag + uses[i].offset;
}

static void add_level(Stages *stages, const bool *watched, int level) {
  const Stencil *stencil = stages->stencil;
  int at_start[MAX_ARRAYS], visible[MAX_ARRAYS];
  memcpy(at_start, stages->last, sizeof at_start);
  for (int i = 0; i < stencil->update_count; i++) {
    const Update *update = &stencil->updates[i];
    int target = update->statement->target->array;
    if (i == 0 || update->statement->group != update[-1].statement->group)
      memcpy(visible, stages->last, sizeof visible);
    bool is_measured = watched[target] && is_last_assignment(stencil, update);
    add_stage(stages, (Stage){update, level, .before = is_measured ? at_start[target] : NONE}, visible);
  }
}

// A field is loaded as late as its first use allows, and every version is kept until its last.
static void count_planes(Stages *stages) {
  int youngest[MAX_ARRAYS];
  for (int array = 0; array < MAX_ARRAYS; array++)
    youngest[array] = INT_MAX;
  for (const Stage *stage = stages->stages; stage < stages->stages + stages->count; stage++) {
    Use uses[MOST_TAPS + 2];
    for (int i = list_uses(stages, stage, uses) - 1; i >= 0; i--) {
      int version = uses[i].version, age = age_of(stages, stage, version, uses[i].offset);
      if (age >= stages->versions[version].planes)
        stages->versions[version].planes = age + 1;
      if (version < MAX_ARRAYS && age < youngest[version])
        youngest[version] = age;
    }
  }
  for (int array = 0; array < MAX_ARRAYS; array++)
    if (youngest[array] != INT_MAX) {
      stages->versions[array].lag += youngest[array];
      stages->versions[array].planes -= youngest[array];
    }
}

bool plan_stages(const Stencil *stencil, const bool *watched, int levels, Stages *stages) {
  stages->stencil = stencil;
  stages->marches = levels > 0;
  stages->levels = levels > 0 ? levels : 1;
  stages->count = 0;
  if (stages->levels * stencil->update_count > MOST_STAGES)
    return false;
  memset(stages->versions, 0, sizeof stages->versions);
  for (int array = 0; array < MAX_ARRAYS; array++)
    stages->versions[array].array = stages->last[array] = array;
  for (int level = 0; level < stages->levels; level++)
    add_level(stages, watched, level);
  count_planes(stages);
  return true;
}
