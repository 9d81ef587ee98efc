// A team is the threads that work on one item of a batch: one thread, one block, or the whole device.
#ifndef GPUMAT_GPU_JOBS_STATEMENT_TEAM_H
#define GPUMAT_GPU_JOBS_STATEMENT_TEAM_H

#include "gpu/formula/program.h"
#include "gpu/job.h"
#include "gpu/jobs/statement/work.h"

typedef enum { TEAM_THREAD, TEAM_BLOCK, TEAM_GRID } TeamKind; // the CPU has no blocks

// One item's work between two points where all of it must be done, such as one step.
typedef struct {
  double instructions;
  double width; // how many threads could be busy at once
  double barriers;
  double code_size; // of the largest cell
} Load;

typedef struct {
  TeamKind kind;
  int threads; // of a block
  int64_t blocks;
  int64_t size;        // threads in one team
  int64_t count;       // teams in one launch, at most
  size_t shared_bytes; // that a block asks for at launch
} TeamPlan;

Load load_of_statements(const Program *program, const Statement *list);
static inline Load heavier_load(Load a, Load b) { return a.instructions > b.instructions ? a : b; }

// Roughly how long a team's threads take over the load of all items, leaving out barriers.
double team_cycles(const Job *job, const TeamPlan *team, Load load, int64_t items);

// `force` may name thread, block or grid. There are never more teams than `most_teams`.
TeamPlan choose_team(const Job *job, Load load, int64_t items, int64_t most_teams);
bool job_forces_team(const Job *job);
const char *describe_team(const Job *job, const TeamPlan *team);

// Starts a source with all that a team kernel needs, up to its statements.
void print_team(const Job *job, const Program *program, const TeamPlan *team, Text *out);

bool open_meeting(Job *job, const TeamPlan *team, Meeting *meeting);
int64_t meeting_bytes(const TeamPlan *team); // what that takes

// `args` starts with a Work, and has `size` bytes.
bool launch_team(Job *job, const TeamPlan *team, Module *module, const char *name, Work *args);

// Roughly how many times this load fits in a short first slice; at least 1.
int64_t first_slice(const Job *job, const TeamPlan *team, Load load, int64_t items);

#endif
