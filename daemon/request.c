#include "daemon/request.h"

#include "daemon/buffer.h"
#include "daemon/inputs.h"
#include "daemon/queue.h"
#include "daemon/tally.h"

#include <math.h>
#include <stdlib.h>

static void charge(Request *request, int64_t sign) {
  user_charge(request->user, QUOTA_QUEUED_JOBS, sign);
  user_charge(request->user, QUOTA_QUEUED_BYTES, sign * request->load.bytes);
  user_charge(request->user, QUOTA_DESCRIPTORS, sign * request->load.fds);
}

static void count_on_connection(const Request *request, int64_t sign) {
  Connection *connection = request->connection;
  connection->request_count += sign;
  connection->request_load.bytes += sign * request->load.bytes;
  connection->request_load.fds += sign * request->load.fds;
}

// ---- Ending

static void free_timer(uv_handle_t *timer) { free(timer); }

static void detach(Request *request) {
  tally_request(request);
  count_on_connection(request, -1);
  list_remove(&request->on_connection);
  link_stir(request->connection->link);
  request->connection = NULL;
  request->unwanted = true;
  if (request->timer)
    uv_close((uv_handle_t *)request->timer, free_timer);
  if (request->output && request->output->state == KEPT_PROMISED)
    store_settle(request->output, KEPT_FAILED);
  queue_withdraw(request);
}

// A client that has its reply reuses the buffer, so a worker must be done with that first.
static bool postpone_error(Request *request, const GmError *error) {
  if (!request->reply_buffer || !request->job.sent)
    return false;
  request->late_error = malloc(sizeof *error);
  if (request->late_error) {
    *request->late_error = *error;
    request->connection->request_count++;
  } else {
    request->connection->link->dead = true;
  }
  return true;
}

static void send_late_error(Request *request) {
  Connection *connection = request->reply_buffer->connection;
  if (connection) {
    connection->request_count--;
    connection_refuse(connection, request->message->id, request->late_error);
  }
  free(request->late_error);
}

void request_end(Request *request) {
  if (request->connection)
    detach(request);
  if (request->job.line || request->in_chore)
    return;
  if (request->late_error)
    send_late_error(request);
  inputs_free(request);
  store_release(request->output);
  free_message_off_loop(request->user, request->message);
  free_message_off_loop(request->user, request->answer);
  charge(request, -1);
  free(request);
}

void request_fail(Request *request, const GmError *error) {
  request->outcome = error->code;
  if (request->connection && !postpone_error(request, error))
    connection_refuse(request->connection, request->message->id, error);
  request_end(request);
}

void request_reply(Request *request, Parcel *parcel) {
  request->outcome = GM_OK;
  if (request->connection)
    connection_reply(request->connection, request->message->id, parcel);
  parcel_free(parcel);
  request_end(request);
}

// ---- Work on a helper

static void work_on_helper(Chore *chore) {
  Request *request = OWNER(chore, Request, chore);
  request->work(request, request->chore_error);
}

static void after_helper(Chore *chore) {
  Request *request = OWNER(chore, Request, chore);
  GmError *error = request->chore_error;
  request->in_chore = false;
  if (request->connection && error->code == GM_OK)
    request->after_chore(request);
  else
    request_fail(request, error);
  free(error);
}

void request_do_off_loop(Request *request, bool (*work)(Request *, GmError *), void (*after)(Request *)) {
  request->chore_error = calloc(1, sizeof *request->chore_error);
  if (!request->chore_error) {
    GmError error = {0};
    gm_fail_memory(&error);
    request_fail(request, &error);
    return;
  }
  request->work = work;
  request->after_chore = after;
  request->in_chore = true;
  chore_start(&request->chore, request->user, work_on_helper, after_helper);
}

// ---- Starting

void request_resume(Request *request) {
  for (int i = 0; i < request->input_count; i++) {
    Input *input = &request->inputs[i];
    if (!input->kept)
      continue;
    if (input->kept->state == KEPT_PROMISED) {
      list_append(&input->kept->waiters, &request->place);
      return;
    }
    if (input->kept->state == KEPT_FAILED) {
      GmError error = {0};
      gm_fail(&error, GM_NOT_FOUND, "the earlier request that was to keep `%s` failed", input->kept->name);
      request_fail(request, &error);
      return;
    }
    input->array = input->kept->array;
  }
  request->proceed(request);
}

static double timeout_of(const Request *request) {
  return gm_real(gm_get(request->message->params, "timeout"), INFINITY);
}

static void on_timeout(uv_timer_t *timer) {
  Request *request = timer->data;
  GmError error = {0};
  gm_fail(&error, GM_TIMEOUT, "the job was still %s after its timeout of %g s",
          request->job.sent ? "running" : "waiting", timeout_of(request));
  request_fail(request, &error);
}

static bool start_timer(Request *request, GmError *error) {
  double ms = ceil(timeout_of(request) * 1000);
  if (ms > 1e15)
    return true;
  request->timer = malloc(sizeof *request->timer);
  if (!request->timer)
    return gm_fail_memory(error);
  uv_timer_init(&request->user->daemon->loop, request->timer);
  request->timer->data = request;
  uv_timer_start(request->timer, on_timeout, (uint64_t)ms, 0);
  return true;
}

// After the inputs are found, so that a job may replace the array that it reads.
static bool promise_output(Request *request, GmError *error) {
  const GmValue *params = request->message->params;
  const GmValue *name = request->method->family ? gm_get(params, "keep")
                        : gm_get(params, "x")   ? gm_get(params, "name")
                                                : NULL;
  return !name || (request->output = store_promise(request->connection, gm_text(name), error));
}

static Request *admit(Connection *connection, GmMessage *message, GmError *error) {
  User *user = connection->user;
  // Each value takes room once unpacked, and again as an element of a converted list, twice over.
  Load load = {
      (int64_t)(sizeof(Request) + message->frame_size + message->value_count * (sizeof(GmValue) + 16)),
      message->fd_count};
  if (user->daemon->stopping)
    gm_fail(error, GM_BUSY, "the daemon is stopping; connect again");
  if (error->code != GM_OK || !user_has_room(user, QUOTA_QUEUED_JOBS, 1, error) ||
      !user_has_room(user, QUOTA_QUEUED_BYTES, load.bytes, error) ||
      (load.fds > 0 && !user_has_room(user, QUOTA_DESCRIPTORS, load.fds, error)))
    return NULL;
  Request *request = malloc(sizeof *request);
  if (!request) {
    gm_fail_memory(error);
    return NULL;
  }
  *request = (Request){
      .user = user, .connection = connection, .message = message, .load = load, .arrived_ns = uv_hrtime()};
  list_init(&request->place);
  list_init(&request->on_connection);
  list_append(&connection->requests, &request->on_connection);
  charge(request, 1);
  count_on_connection(request, 1);
  return request;
}

void request_start(Connection *connection, GmMessage *message, const GmMethod *method,
                   void (*proceed)(Request *)) {
  GmError error;
  gm_error_clear(&error);
  Request *request = admit(connection, message, &error);
  if (!request) {
    tally_refusal(connection->user, method, error.code);
    connection_refuse(connection, message->id, &error);
    free_message_off_loop(connection->user, message);
    return;
  }
  request->method = method;
  request->outcome = GM_CANCELLED;
  request->proceed = proceed;
  if (method->family) {
    request->job.serial = ++request->user->daemon->serial;
    request->job.number = ++request->user->last_job;
  }
  if (inputs_find(request, &error) && promise_output(request, &error) && start_timer(request, &error))
    request_resume(request);
  else
    request_fail(request, &error);
}
