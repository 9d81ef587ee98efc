#include "protocol/message.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void gm_message_free(GmMessage *message) {
  if (!message)
    return;
  for (int i = 0; i < message->fd_count; i++)
    if (message->fds[i] >= 0)
      close(message->fds[i]);
  if (message->zone)
    msgpack_zone_destroy(message->zone);
  free(message->fds);
  if (!message->frame_follows)
    free(message->frame);
  free(message);
}

static void copy_text(const GmValue *value, char *to, size_t size) {
  GmText text = gm_text(value);
  snprintf(to, size, "%.*s", (int)(text.length < size ? text.length : size), text.bytes);
}

void gm_error_read(const GmValue *failure, GmError *error) {
  char code[32], message[sizeof error->message];
  copy_text(gm_get(failure, "code"), code, sizeof code);
  copy_text(gm_is_text(failure) ? failure : gm_get(failure, "message"), message, sizeof message);
  *error = (GmError){0};
  gm_fail(error, gm_code_named(code), "%s", *message ? message : "an error came with no message");
  error->retry = gm_bool(gm_get(failure, "retry"), error->retry);
  error->line = (int)gm_integer(gm_get(failure, "line"), 0);
  error->column = (int)gm_integer(gm_get(failure, "column"), 0);
  error->step = gm_integer(gm_get(failure, "step"), 0);

  const GmValue *cuda = gm_get(failure, "cuda");
  copy_text(gm_get(cuda, "launch"), error->cuda.launch, sizeof error->cuda.launch);
  copy_text(gm_get(cuda, "sync"), error->cuda.sync, sizeof error->cuda.sync);
  copy_text(gm_get(cuda, "kernel"), error->cuda.kernel, sizeof error->cuda.kernel);
  error->cuda.number = (int)gm_integer(gm_get(cuda, "number"), 0);
  error->cuda.sticky = gm_bool(gm_get(cuda, "sticky"), false);
}
