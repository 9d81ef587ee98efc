// A request that cannot be answered at once: a job, `put`, `get` or `devices`.
//
// It ends when it is answered, cancelled or orphaned, and is freed once no worker or helper has it either.
#ifndef GPUMAT_DAEMON_REQUEST_H
#define GPUMAT_DAEMON_REQUEST_H

#include "daemon/chore.h"
#include "daemon/store.h"
#include "protocol/methods.h"

#include <stdatomic.h>

typedef struct {
  const GmValue *value; // where it stands in the parameters
  GmArray array;
  Kept *kept;
  struct Buffer *buffers[3]; // for each part that lies in one
  unsigned staged;           // a bit for each part whose descriptor is our own copy of inline bytes
} Input;

typedef struct Request Request;

typedef struct {
  uint64_t serial, number; // for the workers, and for the user
  struct Line *line;       // while it is queued or running
  bool running, sent;      // has a lane; the worker has been told
  bool automatic;          // `device` is auto
  bool may_move;           // any GPU will do
  bool may_hand_back;      // a GPU's worker may answer that the CPU's would be faster
  bool handed_back;
  bool brief;       // known to take next to no time
  bool may_stall;   // reads a file that is not in memory
  int kills;        // of workers while it ran, through no fault of its own
  int cancel_ticks; // of the supervisor's clock, since the worker was told to stop it
  uint64_t sent_ns;
  int64_t input_bytes;
  int64_t done, total;
} JobState;

struct Request {
  List on_connection;
  List place; // wherever it waits or runs
  User *user;
  Connection *connection; // NULL once it has ended
  const GmMethod *method;
  GmMessage *message;
  GmMessage *answer;                 // a worker's, while its main result is being kept
  void (*proceed)(Request *request); // called when the arrays that it names are there
  Load load;
  uint64_t arrived_ns;
  GmCode outcome; // `cancelled` until it is answered; a worker's failure is in `answer`
  uv_timer_t *timer;
  Input *inputs;
  int input_count;
  Kept *output;
  GmArray source; // what goes into `output`
  struct Buffer *reply_buffer;
  GmDense reply_room;  // the bytes of that which results may take
  GmError *late_error; // for the client, once no worker can write there any more
  JobState job;

  Chore chore;
  void (*after_chore)(Request *request);
  bool (*work)(Request *request, GmError *error);
  bool in_chore;
  atomic_bool unwanted;
  GmError *chore_error;
};

static inline bool request_is_running(const Request *request) {
  return request->job.running || request->answer;
}

// Takes the message, and sees to the answer whatever happens.
void request_start(Connection *connection, GmMessage *message, const GmMethod *method,
                   void (*proceed)(Request *));
void request_resume(Request *request);

// Runs `work` on a helper; then `after` on the loop, unless the work failed or the request has ended.
void request_do_off_loop(Request *request, bool (*work)(Request *, GmError *), void (*after)(Request *));

// Each of these ends the request, if it has not ended yet, and may free it.
void request_reply(Request *request, Parcel *parcel);
void request_fail(Request *request, const GmError *error);
void request_end(Request *request);

#endif
