#include "daemon/report.h"

#include "daemon/route.h"
#include "protocol/entries.h"

#include <stdio.h>
#include <unistd.h>

static const char *const states[] = {
    [WORKER_STOPPED] = "stopped",       [WORKER_STARTING] = "starting",       [WORKER_READY] = "ready",
    [WORKER_RESTARTING] = "restarting", [WORKER_UNAVAILABLE] = "unavailable",
};

static void write_condition(GmWriter *writer, GmOpenMap *map, const char *device, const Supervised *worker) {
  entry_string(writer, map, "device", device);
  entry_string(writer, map, "state", states[worker ? worker->state : WORKER_STOPPED]);
  if (worker && worker->problem.code != GM_OK)
    entry_string(writer, map, "problem", worker->problem.message);
}

// ---- status

static bool is_listed(const Supervised *worker) {
  return worker->role == ROLE_SHARED || worker->state != WORKER_STOPPED;
}

static void write_worker(GmWriter *writer, const Supervised *worker) {
  GmOpenMap map = gm_open_map(writer);
  entry_integer(writer, &map, "pid", worker->link ? child_pid(worker->child) : 0);
  write_condition(writer, &map, worker->device, worker);
  entry_integer(writer, &map, "restarts", worker->restarts);
  entry_integer(writer, &map, "running", worker->queue.running_count);
  if (worker->role != ROLE_SHARED)
    entry_bool(writer, &map, worker->role == ROLE_ISOLATED ? "isolated" : "throwaway", true);
  if (worker->spare.is_ready)
    entry_integer(writer, &map, "spare", child_pid(worker->spare.child));
}

bool report_status(Connection *connection, const GmValue *params, GmWriter *writer, GmError *error) {
  (void)params, (void)error;
  const Daemon *daemon = connection->user->daemon;
  const Supervised *usual = supervisor_find(daemon, route_default_device(daemon), ROLE_SHARED);
  int64_t queued = 0, running = 0;
  size_t listed = 0;
  LIST_EACH (node, &daemon->workers) {
    const Supervised *worker = OWNER(node, Supervised, node);
    queued += worker->queue.waiting_count;
    running += worker->queue.running_count;
    listed += is_listed(worker);
  }
  GmOpenMap map = gm_open_map(writer);
  entry_bool(writer, &map, "ready", !daemon->stopping && usual && usual->state == WORKER_READY);
  entry_string(writer, &map, "version", GPUMAT_VERSION);
  entry_integer(writer, &map, "pid", getpid());
  entry_string(writer, &map, "device", route_default_device(daemon));
  if (route_fallback_reason(daemon))
    entry_string(writer, &map, "fallback", route_fallback_reason(daemon));
  entry_integer(writer, &map, "queued", queued);
  entry_integer(writer, &map, "running", running);
  entry_list(writer, &map, "workers", listed);
  LIST_EACH (node, &daemon->workers) {
    if (is_listed(OWNER(node, Supervised, node)))
      write_worker(writer, OWNER(node, Supervised, node));
  }
  return true;
}

// ---- devices

static void write_device(GmWriter *writer, const Daemon *daemon, const char *device) {
  const Supervised *worker = supervisor_find(daemon, device, ROLE_SHARED);
  GmOpenMap map = gm_open_map(writer);
  write_condition(writer, &map, device, worker);
  if (worker && worker->hello)
    entries_except(writer, &map, worker->hello->params, "device");
}

static bool any_is_starting(const Daemon *daemon) {
  LIST_EACH (node, &daemon->workers) {
    if (OWNER(node, Supervised, node)->state == WORKER_STARTING)
      return true;
  }
  return false;
}

void report_devices(Request *request) {
  Daemon *daemon = request->user->daemon;
  if (any_is_starting(daemon)) {
    list_append(&daemon->awaiting_starts, &request->place);
    return;
  }
  int gpus = daemon->gpu_count;
  Parcel parcel = {0};
  gm_write_result_head(&parcel.writer, request->message->id);
  GmOpenMap map = gm_open_map(&parcel.writer);
  entry_list(&parcel.writer, &map, "devices", (size_t)gpus + 1);
  for (int number = 0; number < gpus; number++) {
    char device[24];
    snprintf(device, sizeof device, "cuda:%d", number);
    write_device(&parcel.writer, daemon, device);
  }
  write_device(&parcel.writer, daemon, "cpu");
  request_reply(request, &parcel);
}

// ---- jobs

static void write_job(GmWriter *writer, const Request *request) {
  const Queue *queue = queue_of(request);
  GmOpenMap map = gm_open_map(writer);
  entry_integer(writer, &map, "job", (int64_t)request->job.number);
  entry_string(writer, &map, "method", request->method->name);
  entry_string(writer, &map, "state", request_is_running(request) ? "running" : "queued");
  if (queue)
    entry_string(writer, &map, "device", OWNER(queue, Supervised, queue)->device);
  gm_write_key(writer, &map, "seconds");
  uint64_t ms = (uv_hrtime() - request->arrived_ns) / 1000000;
  gm_write_real(writer, (double)ms / 1000);
  if (request->job.total > 0) {
    entry_integer(writer, &map, "done", request->job.done);
    entry_integer(writer, &map, "total", request->job.total);
  }
}

// With no writer, it only counts them.
static size_t write_jobs(GmWriter *writer, const User *user) {
  size_t count = 0;
  LIST_EACH (each, &user->connections) {
    LIST_EACH (node, &OWNER(each, Connection, node)->requests) {
      const Request *request = OWNER(node, Request, on_connection);
      count += request->method->family != NULL;
      if (writer && request->method->family)
        write_job(writer, request);
    }
  }
  return count;
}

bool report_jobs(Connection *connection, const GmValue *params, GmWriter *writer, GmError *error) {
  (void)params, (void)error;
  GmOpenMap map = gm_open_map(writer);
  entry_list(writer, &map, "jobs", write_jobs(NULL, connection->user));
  write_jobs(writer, connection->user);
  return true;
}

// ---- methods

static void write_param(GmWriter *writer, const GmParam *param) {
  static const char *const types[] = {
      [GM_PARAM_FLAG] = "boolean",    [GM_PARAM_INTEGER] = "integer", [GM_PARAM_NUMBER] = "number",
      [GM_PARAM_TEXT] = "text",       [GM_PARAM_SOURCE] = "text",     [GM_PARAM_CHOICE] = "choice",
      [GM_PARAM_NUMBERS] = "numbers", [GM_PARAM_SHAPE] = "shape",     [GM_PARAM_NAMES] = "names",
      [GM_PARAM_ARRAY] = "array",     [GM_PARAM_INPUTS] = "inputs",   [GM_PARAM_ARGUMENTS] = "arguments",
      [GM_PARAM_CELLS] = "cells",     [GM_PARAM_MAPS] = "maps",       [GM_PARAM_SCENE] = "scene",
  };
  GmOpenMap map = gm_open_map(writer);
  entry_string(writer, &map, "name", param->name);
  entry_string(writer, &map, "type", types[param->type]);
  entry_bool(writer, &map, "required", param->flags & GM_REQUIRED);
  entry_bool(writer, &map, "positional", param->flags & GM_POSITIONAL);
  entry_bool(writer, &map, "wire_only", param->flags & GM_WIRE_ONLY);
  entry_string(writer, &map, "help", param->help);
  if (param->fallback)
    entry_string(writer, &map, "default", param->fallback);
  size_t choices = 0;
  while (param->choices && param->choices[choices])
    choices++;
  if (choices > 0)
    entry_list(writer, &map, "choices", choices);
  for (size_t i = 0; i < choices; i++)
    gm_write_string(writer, param->choices[i]);
}

static void write_method(GmWriter *writer, const GmMethod *method) {
  size_t params = 0, results = 0;
  while (gm_param_at(method, params))
    params++;
  while (method->results[results].name)
    results++;
  GmOpenMap map = gm_open_map(writer);
  entry_string(writer, &map, "name", method->name);
  entry_string(writer, &map, "help", method->help);
  entry_string(writer, &map, "example", method->example);
  entry_bool(writer, &map, "wire_only", method->wire_only);
  entry_list(writer, &map, "parameters", params);
  for (size_t i = 0; i < params; i++)
    write_param(writer, gm_param_at(method, i));
  entry_list(writer, &map, "results", results);
  for (size_t i = 0; i < results; i++) {
    GmOpenMap result = gm_open_map(writer);
    entry_string(writer, &result, "name", method->results[i].name);
    entry_string(writer, &result, "help", method->results[i].help);
  }
}

bool report_methods(Connection *connection, const GmValue *params, GmWriter *writer, GmError *error) {
  (void)connection, (void)params, (void)error;
  size_t count = 0;
  while (gm_method_at(count))
    count++;
  GmOpenMap map = gm_open_map(writer);
  entry_list(writer, &map, "methods", count);
  for (size_t i = 0; i < count; i++)
    write_method(writer, gm_method_at(i));
  return true;
}
