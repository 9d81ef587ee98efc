// The gpumat command: one request, from its arguments to its exit status.
#include "client/cli/doctor.h"
#include "client/cli/help.h"
#include "client/cli/job_list.h"
#include "client/cli/json.h"
#include "client/cli/labels.h"
#include "client/cli/progress.h"
#include "client/cli/report.h"
#include "client/cli/result.h"
#include "client/cli/show.h"
#include "client/lib/internal.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

typedef enum {
  STATUS_DONE = 0,
  STATUS_FAILED = 1,
  STATUS_USAGE = 2,
  STATUS_NO_DAEMON = 3,
  STATUS_NOT_CONVERGED = 4,
  STATUS_INTERRUPTED = 130
} Status;

enum { POLL_MILLISECONDS = 100, CANCEL_MILLISECONDS = 2000 };

// Global, since the signal handler needs them.
static Saves saves;
static volatile sig_atomic_t job_is_running, interrupted;

// The first Ctrl-C during a job lets the daemon stop it; any other signal ends the command at once.
static void on_signal(int number) {
  if (number == SIGINT && job_is_running && !interrupted) {
    interrupted = 1;
    return;
  }
  saves_abandon(&saves);
  _exit(128 + number);
}

static void handle_signals(void (*handler)(int)) {
  static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
  for (size_t k = 0; k < sizeof numbers / sizeof *numbers; k++) {
    struct sigaction before;
    // Under nohup, a hangup stays ignored.
    if (sigaction(numbers[k], NULL, &before) == 0 && (before.sa_handler != SIG_IGN || numbers[k] != SIGHUP))
      sigaction(numbers[k], &(struct sigaction){.sa_handler = handler}, NULL);
  }
}

static Status fail(const Command *command, const GpumatError *error, Status status) {
  report_error(error);
  if (command->options[OPTION_JSON])
    json_write_error(stdout, error);
  return status;
}

static Status fail_here(const Command *command, const GmError *error) {
  GpumatError exported;
  gm_error_export(error, &exported);
  return fail(command, &exported,
              error->code == GM_BAD_REQUEST || error->code == GM_BAD_FILE ? STATUS_USAGE : STATUS_FAILED);
}

static GpumatReply *wait_or_cancel(GpumatClient *client, uint32_t id, Progress *progress,
                                   GpumatError *error) {
  job_is_running = 1;
  while (!interrupted && !gpumat_ready(client, id, POLL_MILLISECONDS))
    progress_tick(progress);
  progress_end(progress);
  job_is_running = 0;
  if (!interrupted)
    return gpumat_wait(client, id, error);
  if (gpumat_cancel(client, id, NULL))
    gpumat_ready(client, id, CANCEL_MILLISECONDS);
  GmError failure = {0};
  gm_fail(&failure, GM_CANCELLED, "interrupted");
  gm_error_export(&failure, error);
  return NULL;
}

// Foreign source code is run only by the user's own daemon.
static unsigned connect_flags(const Command *command) {
  return command->options[OPTION_PRIVATE] || command_setting(command, "source") ? GPUMAT_PRIVATE : 0;
}

// Gives the job's own reply back, unless the user interrupts.
static GpumatReply *fetch_backdrop(const Job *job, GpumatClient *client, GpumatReply *reply,
                                   GpumatError *error) {
  GpumatRequest *request = backdrop_request(&saves.backdrop, job, reply, client);
  if (!request)
    return reply;
  Progress progress = progress_start(job->command);
  gpumat_on_progress(client, progress_report, &progress);
  uint32_t id = gpumat_send(request, error);
  GpumatReply *table = id ? wait_or_cancel(client, id, &progress, error) : NULL;
  if (table || !interrupted) {
    backdrop_accept(&saves.backdrop, table, error);
    return reply;
  }
  gpumat_reply_free(reply);
  return NULL;
}

static GpumatReply *call(Job *job, GpumatError *error) {
  const Command *command = job->command;
  GpumatClient *client = gpumat_connect(command->options[OPTION_SOCKET], connect_flags(command), error);
  if (!client)
    return NULL;
  gm_client_peer(client, job->socket, sizeof job->socket);
  if (!command->options[OPTION_JSON] || command->options[OPTION_NAMES])
    labels_fetch(job, client);
  Progress progress = progress_start(command);
  gpumat_on_progress(client, progress_report, &progress);
  GpumatRequest *request = gpumat_request(client, command->method->name);
  job_write(job, request, (const char *const[]){"outputs", NULL});
  saves_ask(&saves, command, scene_outputs(job->scene), request);
  if (progress.on_terminal && command_param(command, "progress") && !command_setting(command, "progress"))
    gpumat_add_bool(request, "progress", true);
  uint32_t id = gpumat_send(request, error);
  GpumatReply *reply = id ? wait_or_cancel(client, id, &progress, error) : NULL;
  if (reply && saves_show_way(&saves, reply))
    reply = fetch_backdrop(job, client, reply, error);
  gpumat_close(client);
  return reply;
}

static bool is_healthy(const GpumatReply *reply) {
  const GpumatValue *healthy = gpumat_get(gpumat_result(reply), "healthy");
  return !healthy || gpumat_bool(healthy);
}

// In a batch, each item has its own answer.
static bool has_converged(GpumatReply *reply) {
  GpumatArray flags;
  GmDense dense;
  if (!gpumat_array(reply, gpumat_get(gpumat_result(reply), "converged"), &flags, NULL) ||
      !gm_array_import(&flags, &dense, &(GmError){0}))
    return true;
  for (int64_t k = 0; k < gm_dense_count(&dense); k++)
    if (gm_load_real(dense.dtype, dense.data, k) == 0)
      return false;
  return true;
}

static void pass_on_warning(GpumatReply *reply) {
  GmText warning = result_text(gpumat_get(gpumat_get(gpumat_result(reply), "run"), "warning"));
  if (warning.length > 0)
    report_warning(warning);
}

static Status present_diagnosis(const Job *job, GpumatReply *reply) {
  doctor_print(job->socket, gpumat_result(reply));
  return is_healthy(reply) ? STATUS_DONE : STATUS_FAILED;
}

static Status present(const Job *job, GpumatReply *reply) {
  const Command *command = job->command;
  GmError error = {0};
  pass_on_warning(reply);
  if (!saves_write(&saves, job, reply, &error))
    return fail_here(command, &error);
  if (strcmp(command->method->name, "doctor") == 0 && !command->options[OPTION_JSON])
    return present_diagnosis(job, reply);
  if (strcmp(command->method->name, "jobs") == 0 && !command->options[OPTION_JSON])
    return job_list_print(gpumat_result(reply), &error) ? STATUS_DONE : fail_here(command, &error);
  if (command->options[OPTION_JSON]
          ? json_write_value(stdout, reply, gpumat_result(reply), &error) && putchar('\n')
          : show_result(reply, job, &saves, &error)) {
    if (has_converged(reply))
      return is_healthy(reply) ? STATUS_DONE : STATUS_FAILED;
    fflush(stdout);
    report_note("not converged: the steps ran out first; --steps allows more");
    return STATUS_NOT_CONVERGED;
  }
  return fail_here(command, &error);
}

static Status run_job(Job *job) {
  GpumatError error;
  GpumatReply *reply = call(job, &error);
  if (!reply)
    return fail(job->command, &error,
                interrupted                                 ? STATUS_INTERRUPTED
                : gm_code_named(error.code) == GM_NO_DAEMON ? STATUS_NO_DAEMON
                                                            : STATUS_FAILED);
  Status status = present(job, reply);
  gpumat_reply_free(reply);
  return status;
}

static Status run_method(const Command *command) {
  GmError error = {0};
  Job job = {0};
  bool prepared = saves_prepare(&saves, command, &error);
  handle_signals(on_signal);
  Status status = prepared && job_load(&job, command, &error) ? run_job(&job) : fail_here(command, &error);
  handle_signals(SIG_DFL);
  job_free(&job);
  saves_free(&saves);
  return status;
}

// Clients in other languages find the daemon through this, and so share the private one.
static Status print_socket(const Command *command) {
  GpumatError error;
  GpumatClient *client = gpumat_connect(command->options[OPTION_SOCKET], connect_flags(command), &error);
  if (!client)
    return fail(command, &error, STATUS_NO_DAEMON);
  Job job = {0};
  gm_client_peer(client, job.socket, sizeof job.socket);
  gpumat_close(client);
  puts(job.socket);
  return STATUS_DONE;
}

static Status run(const Command *command) {
  if (command->options[OPTION_PRINT_SOCKET])
    return print_socket(command);
  if (command->options[OPTION_VERSION])
    puts("gpumat " GPUMAT_VERSION);
  else if (command->page)
    command->page(stdout);
  else if (command->options[OPTION_HELP] && command->method)
    help_method(stdout, command->method);
  else if (command->method)
    return run_method(command);
  else
    help_overview(command->options[OPTION_HELP] ? stdout : stderr);
  return command->options[OPTION_VERSION] || command->options[OPTION_HELP] ? STATUS_DONE : STATUS_USAGE;
}

int main(int argc, char **argv) {
  setvbuf(stderr, NULL, _IOLBF, 0);
  signal(SIGXFSZ, SIG_IGN); // a file that grows past its limit is then an ordinary error
  Command command;
  GmError error = {0};
  Status status =
      command_parse(&command, argc - 1, argv + 1, &error) ? run(&command) : fail_here(&command, &error);
  command_free(&command);
  if (fflush(stdout) != 0 || ferror(stdout)) {
    fprintf(stderr, "gpumat: cannot write to standard output: %s\n", strerror(errno));
    return STATUS_USAGE;
  }
  return (int)status;
}
