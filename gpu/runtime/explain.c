// A job's `explain`: its launches, where its data sat, and its source.
#include "gpu/occupancy.h"
#include "gpu/runtime/runtime.h"
#include "protocol/entries.h"

void job_explain_winners(Job *job, GmDense blocks, GmDense threads) {
  job->own->winning_blocks = blocks;
  job->own->winning_threads = threads;
}

static void explain_kernel(Job *job, const LaunchRecord *record) {
  GmWriter *writer = &job->reply;
  const Function *function = &record->kernel->function;
  Launch launch = record->first;
  GmOpenMap map = gm_open_map(writer);
  entry_string(writer, &map, "name", function->name);
  entry_integer(writer, &map, "launches", record->count);
  if (job->executor != EXECUTOR_CUDA) {
    entry_integer(writer, &map, "threads", launch.blocks);
    return;
  }
  entry_integer(writer, &map, "blocks", launch.blocks);
  entry_integer(writer, &map, "threads", launch.threads);
  entry_integer(writer, &map, "registers", function->registers);
  entry_integer(writer, &map, "shared", (int64_t)(function->shared_bytes + launch.shared_bytes));
  entry_integer(writer, &map, "local", (int64_t)function->local_bytes);
  BlockNeeds needs = {launch.threads, function->registers,
                      (int64_t)(function->shared_bytes + launch.shared_bytes)};
  int room = job_resident_blocks(job, record->kernel, launch.threads, launch.shared_bytes);
  Occupancy occupancy =
      occupancy_measured(architecture_near(job->device->architecture), needs, room / job->device->processors);
  occupancy_write(&occupancy, job->device->processors, launch.blocks, writer, &map);
}

// On the chip, it is the most that any of the job's kernels held in all of its resident blocks.
static void explain_data(Job *job, GmOpenMap *explanation) {
  const struct JobPrivate *own = job->own;
  GmWriter *writer = &job->reply;
  gm_write_key(writer, explanation, "data");
  GmOpenMap map = gm_open_map(writer);
  entry_integer(writer, &map, "host", own->host_bytes);
  if (job->executor != EXECUTOR_CUDA)
    return;
  int64_t registers = 0, shared = 0, local = 0;
  for (const LaunchRecord *record = own->launches; record < own->launches + own->kernel_count; record++) {
    const Function *function = &record->kernel->function;
    Launch launch = record->first;
    int64_t room = job_resident_blocks(job, record->kernel, launch.threads, launch.shared_bytes);
    int64_t blocks = launch.blocks < room ? launch.blocks : room, threads = blocks * launch.threads;
    registers = gm_max(registers, threads * function->registers * (int64_t)sizeof(uint32_t));
    shared = gm_max(shared, blocks * (int64_t)(function->shared_bytes + launch.shared_bytes));
    local = gm_max(local, threads * (int64_t)function->local_bytes);
  }
  entry_integer(writer, &map, "global", own->device_bytes);
  entry_integer(writer, &map, "shared", shared);
  entry_integer(writer, &map, "registers", registers);
  entry_integer(writer, &map, "local", local);
}

static void explain_winner(Job *job, GmOpenMap *explanation) {
  GmWriter *writer = &job->reply;
  gm_write_key(writer, explanation, "winner");
  GmOpenMap map = gm_open_map(writer);
  gm_write_key(writer, &map, "block");
  job_write_host_array(job, &job->own->winning_blocks);
  gm_write_key(writer, &map, "thread");
  job_write_host_array(job, &job->own->winning_threads);
}

// Holdings are listed newest first.
static void append_sources(Text *all, const Holding *newest) {
  for (const Holding *done = NULL; done != newest;) {
    const Holding *holding = newest;
    while (holding->next != done)
      holding = holding->next;
    if (holding->kind == HOLDS_MODULE)
      text_append(all, module_source(holding->entry->value));
    done = holding;
  }
}

void write_explanation(Job *job) {
  const struct JobPrivate *own = job->own;
  GmWriter *writer = job_result(job, "explain");
  GmOpenMap map = gm_open_map(writer);
  write_plan(job, &map);
  gm_write_key(writer, &map, "kernels");
  gm_write_list(writer, (size_t)own->kernel_count);
  for (int i = 0; i < own->kernel_count; i++)
    explain_kernel(job, &own->launches[i]);
  explain_data(job, &map);
  entry_integer(writer, &map, "uploaded_bytes", own->uploaded_bytes);
  if (own->winning_blocks.data)
    explain_winner(job, &map);
  Text source = {0};
  append_sources(&source, own->holdings);
  if (source.failed)
    gm_fail_memory(&job->error);
  entry_string(writer, &map, "source", source.bytes ? source.bytes : "");
  text_free(&source);
}
