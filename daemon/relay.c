#include "daemon/relay.h"

#include "protocol/memfd.h"
#include "protocol/scan.h"

#include <string.h>

enum { MAP32 = 0xdf, SCRAP_BYTES = 32 };

static bool is_small_and_whole(const GmMessage *message) {
  return message->fd_count == 0 && message->frame_size <= GM_INLINE_BYTES;
}

// `id` takes the place of the message's own, and `tail` follows its last byte.
static bool post(Link *link, const GmMessage *message, uint64_t id, GmText tail) {
  char scrap[SCRAP_BYTES];
  GmWriter new_id = {.bytes = scrap, .capacity = sizeof scrap};
  gm_write_unsigned(&new_id, id);
  size_t from, to;
  gm_scan_id_place((const uint8_t *)message->frame, message->frame_size, &from, &to);
  const GmText pieces[] = {{message->frame, from},
                           {new_id.bytes, new_id.size},
                           {message->frame + to, message->frame_size - to},
                           tail};
  return link_post_pieces(link, pieces, sizeof pieces / sizeof *pieces);
}

// A plain list has been converted already, into memory outside the frame, and the worker need not do it
// again.
static bool lies_in_frame(const Input *input, const GmMessage *message) {
  const GmDense *dense = &input->array.values;
  return !input->kept && input->array.form == GM_DENSE && dense->fd < 0 &&
         (uintptr_t)dense->data - (uintptr_t)message->frame <= message->frame_size;
}

// A brief job is never handed back. The worker ignores the parameters that are meant for the daemon.
bool relay_job(const Request *request, Link *worker) {
  if (!request->job.brief || request->reply_buffer || !is_small_and_whole(request->message))
    return false;
  for (int i = 0; i < request->input_count; i++)
    if (!lies_in_frame(&request->inputs[i], request->message))
      return false;
  return post(worker, request->message, request->job.serial, (GmText){"", 0});
}

// Where the count of `run`'s entries is, if that map ends the frame and has the long head of gm_open_map.
static char *count_of_last_run(const GmMessage *answer) {
  const msgpack_object_map *result = &answer->result->via.map;
  const GmValue *key = result->size > 0 ? &result->ptr[result->size - 1].key : NULL;
  if (!gm_text_is(key, "run"))
    return NULL;
  char *head = answer->frame + (gm_text(key).bytes - answer->frame) + gm_text(key).length;
  return (uint8_t)*head == MAP32 ? head + 1 : NULL;
}

bool relay_answer(Request *request) {
  const GmMessage *answer = request->answer;
  char *count = is_small_and_whole(answer) && !request->reply_buffer ? count_of_last_run(answer) : NULL;
  if (!count)
    return false;
  char scrap[SCRAP_BYTES];
  GmWriter tail = {.bytes = scrap, .capacity = sizeof scrap};
  gm_write_string(&tail, "queue_us");
  gm_write_unsigned(&tail, (request->job.sent_ns - request->arrived_ns) / 1000);
  uint32_t entries = __builtin_bswap32(gm_get(answer->result, "run")->via.map.size + 1);
  memcpy(count, &entries, sizeof entries); // the unpacked values do not change with it
  if (!post(request->connection->link, answer, request->message->id, (GmText){tail.bytes, tail.size}))
    return false;
  request->outcome = GM_OK;
  request_end(request);
  return true;
}
