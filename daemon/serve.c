#include "daemon/serve.h"

#include "daemon/buffer.h"
#include "daemon/keep.h"
#include "daemon/metrics.h"
#include "daemon/report.h"
#include "daemon/route.h"
#include "daemon/tally.h"
#include "protocol/entries.h"

#include <string.h>

static Request *find_by_id(const Connection *connection, uint64_t id) {
  LIST_EACH (node, &connection->requests) {
    if (OWNER(node, Request, on_connection)->message->id == id)
      return OWNER(node, Request, on_connection);
  }
  return NULL;
}

static Request *find_by_number(const User *user, uint64_t number) {
  LIST_EACH (each, &user->connections) {
    LIST_EACH (node, &OWNER(each, Connection, node)->requests) {
      Request *request = OWNER(node, Request, on_connection);
      if (request->method->family && request->job.number == number)
        return request;
    }
  }
  return NULL;
}

static bool write_cancel(Connection *connection, const GmValue *params, GmWriter *writer, GmError *error) {
  const GmValue *id = gm_get(params, "id"), *job = gm_get(params, "job");
  if (!id == !job)
    return gm_fail(error, GM_BAD_REQUEST,
                   "`cancel` needs either `job`, from `jobs`, or the `id` of a request on this connection");
  Request *request =
      id ? find_by_id(connection, id->via.u64) : find_by_number(connection->user, job->via.u64);
  GmOpenMap map = gm_open_map(writer);
  entry_bool(writer, &map, "cancelled", request != NULL);
  if (request) {
    GmError cancelled = {0};
    gm_fail(&cancelled, GM_CANCELLED, "the job was cancelled");
    request_fail(request, &cancelled);
  }
  return true;
}

// A method is answered at once, and so even when the user's queue is full; or it becomes a request.
typedef struct {
  const char *name;
  bool (*write)(Connection *connection, const GmValue *params, GmWriter *writer, GmError *error);
  void (*proceed)(Request *request);
} Service;

static const Service services[] = {
    {"register", NULL, buffer_serve_register},
    {"unregister", buffer_write_unregister},
    {"put", NULL, keep_serve_put},
    {"get", NULL, keep_serve_get},
    {"drop", keep_write_drop},
    {"list", keep_write_list},
    {"status", report_status},
    {"devices", NULL, report_devices},
    {"jobs", report_jobs},
    {"cancel", write_cancel},
    {"methods", report_methods},
    {"metrics", report_metrics},
};

static const Service *service_for(const GmMethod *method, GmError *error) {
  static const Service job = {.proceed = route_job};
  if (method->family)
    return &job;
  for (size_t i = 0; i < sizeof services / sizeof services[0]; i++)
    if (strcmp(services[i].name, method->name) == 0)
      return &services[i];
  gm_fail(error, GM_INTERNAL, "`%s` is in the method table, but nothing serves it", method->name);
  return NULL;
}

static void answer_at_once(Connection *connection, const GmMessage *message, const Service *service,
                           GmError *error) {
  Parcel parcel = {0};
  gm_write_result_head(&parcel.writer, message->id);
  if (service->write(connection, message->params, &parcel.writer, error))
    connection_reply(connection, message->id, &parcel);
  parcel_free(&parcel);
}

// Stock clients send notifications of their own, which are ignored.
void serve_message(Connection *connection, GmMessage *message) {
  GmError error;
  gm_error_clear(&error);
  const GmMethod *method = message->kind == GM_REQUEST ? gm_method_named(message->method, &error) : NULL;
  const Service *service =
      method && gm_method_check(method, message, &error) ? service_for(method, &error) : NULL;
  if (service && service->proceed) {
    request_start(connection, message, method, service->proceed);
    return;
  }
  if (service)
    answer_at_once(connection, message, service, &error);
  if (error.code != GM_OK) {
    tally_refusal(connection->user, method, error.code);
    connection_refuse(connection, message->id, &error);
  }
  free_message_off_loop(connection->user, message);
}
