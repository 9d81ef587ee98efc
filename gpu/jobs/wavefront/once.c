#include "gpu/jobs/wavefront/once.h"

bool plan_once(Job *job, Program *program, const Statement *finish, Once *once) {
  Load load = heavier_load(load_of_statements(program, program->setup), load_of_statements(program, finish));
  *once = (Once){
      {job, program, choose_team(job, load, program->request.items, INT64_MAX)}, program->setup, finish};
  return prepare_sweeps(&once->sweeps, once->setup);
}

bool compile_once(Job *job, Once *once, Text *start) {
  print_once_kernel(&once->sweeps, once->setup, "run_setup", start);
  print_once_kernel(&once->sweeps, once->finish, "run_finish", start);
  return (once->module = job_compile(job, start)) && open_meeting(job, &once->sweeps.team, &once->meeting);
}

static void launch(Job *job, Once *once, const Frame *frame, const char *kernel) {
  Work work = {*frame, once->meeting, .end_item = frame->items};
  launch_team(job, &once->sweeps.team, once->module, kernel, &work);
}

void run_setup(Job *job, Once *once, const Frame *frame) {
  if (once->setup)
    launch(job, once, frame, "run_setup");
}

void run_finish(Job *job, Once *once, const Frame *frame) {
  if (once->finish)
    launch(job, once, frame, "run_finish");
}
