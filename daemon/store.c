#include "daemon/store.h"

#include "daemon/chore.h"
#include "daemon/supervisor.h"
#include "protocol/suggest.h"

#include <stdlib.h>
#include <string.h>

static bool is_good_name(GmText name) {
  for (size_t i = 0; i < name.length; i++)
    if ((unsigned char)name.bytes[i] < ' ' || name.bytes[i] == 0x7f)
      return false;
  return name.length > 0 && name.length <= LONGEST_KEPT_NAME && gm_utf8_prefix(name) == name.length;
}

Kept *store_promise(Connection *connection, GmText name, GmError *error) {
  User *user = connection->user;
  if (!is_good_name(name)) {
    gm_fail(error, GM_BAD_REQUEST, "a kept array's name must be 1 to %d bytes of printable UTF-8",
            LONGEST_KEPT_NAME);
    return NULL;
  }
  if (!user_has_room(user, QUOTA_KEPT_ARRAYS, 1, error))
    return NULL;
  Kept *kept = malloc(sizeof *kept);
  if (!kept) {
    gm_fail_memory(error);
    return NULL;
  }
  *kept = (Kept){.user = user, .promiser = connection, .holders = 2}; // the caller and the list
  kept->array.values.fd = kept->array.offsets.fd = kept->array.indices.fd = kept->labels.fd = -1;
  memcpy(kept->name, name.bytes, name.length);
  list_init(&kept->node);
  list_init(&kept->waiters);
  list_append(&user->kept, &kept->node);
  user_charge(user, QUOTA_KEPT_ARRAYS, 1);
  return kept;
}

static bool is_visible(const Kept *kept, const Connection *connection) {
  return kept->state == KEPT_READY || kept->promiser == connection;
}

static bool refuse_name(const Connection *connection, GmText name, GmError *error) {
  GmSuggestion suggestion = {.typed = name};
  LIST_EACH (node, &connection->user->kept) {
    if (is_visible(OWNER(node, Kept, node), connection))
      gm_suggestion_offer(&suggestion, OWNER(node, Kept, node)->name);
  }
  if (gm_suggestion_is_close(&suggestion))
    return gm_fail(error, GM_NOT_FOUND, "no array is kept as `%.*s`; did you mean `%s`?", GM_SHOW(name),
                   suggestion.nearest);
  return gm_fail(error, GM_NOT_FOUND, "no array is kept as `%.*s`; `list` shows yours", GM_SHOW(name));
}

Kept *store_find(const Connection *connection, GmText name, GmError *error) {
  const List *all = &connection->user->kept;
  for (List *node = all->previous; node != all; node = node->previous) {
    Kept *kept = OWNER(node, Kept, node);
    if (is_visible(kept, connection) && gm_text_equals(name, kept->name)) {
      kept->holders++;
      return kept;
    }
  }
  refuse_name(connection, name, error);
  return NULL;
}

void store_release(Kept *kept) {
  if (!kept || --kept->holders > 0)
    return;
  GmDense *parts[3];
  for (int i = gm_array_parts(&kept->array, parts); i-- > 0;) {
    if (parts[i]->kept)
      supervisor_forget_kept(kept->user->daemon, parts[i]->kept);
    if (parts[i]->fd >= 0)
      close_off_loop(kept->user, parts[i]->fd);
  }
  if (kept->labels.fd >= 0)
    close_off_loop(kept->user, kept->labels.fd);
  user_charge(kept->user, QUOTA_KEPT_ARRAYS, -1);
  user_charge(kept->user, QUOTA_KEPT_BYTES, -kept->load.bytes);
  user_charge(kept->user, QUOTA_DESCRIPTORS, -kept->load.fds);
  free(kept);
}

bool store_reserve(Kept *kept, GmArray *source, const GmDense *labels, GmError *error) {
  GmDense *parts[3];
  Load load = {.fds = gm_array_parts(source, parts)};
  for (int i = 0; i < load.fds; i++)
    load.bytes += gm_dense_bytes(parts[i]);
  load.fds += labels != NULL;
  load.bytes += labels ? gm_dense_bytes(labels) : 0;
  if (!user_has_room(kept->user, QUOTA_KEPT_BYTES, load.bytes, error) ||
      !user_has_room(kept->user, QUOTA_DESCRIPTORS, load.fds, error))
    return false;
  user_charge(kept->user, QUOTA_KEPT_BYTES, load.bytes);
  user_charge(kept->user, QUOTA_DESCRIPTORS, load.fds);
  kept->load = load;
  return true;
}

static void unlist(Kept *kept) {
  if (list_is_empty(&kept->node))
    return;
  list_remove(&kept->node);
  store_release(kept);
}

static void unlist_older_versions(const Kept *kept) {
  LIST_EACH (node, &kept->user->kept) {
    if (node == &kept->node)
      return;
    if (strcmp(OWNER(node, Kept, node)->name, kept->name) == 0)
      unlist(OWNER(node, Kept, node));
  }
}

void store_settle(Kept *kept, KeptState state) {
  Daemon *daemon = kept->user->daemon;
  kept->state = state;
  kept->promiser = NULL;
  list_append_all(&daemon->woken, &kept->waiters);
  if (state == KEPT_FAILED) {
    unlist(kept);
    return;
  }
  GmDense *parts[3];
  for (int i = gm_array_parts(&kept->array, parts); i-- > 0;)
    parts[i]->kept = ++daemon->serial;
  if (!list_is_empty(&kept->node))
    unlist_older_versions(kept);
}

bool store_drop(const Connection *connection, GmText name, int64_t *bytes, GmError *error) {
  bool found = false;
  *bytes = 0;
  LIST_EACH (node, &connection->user->kept) {
    Kept *kept = OWNER(node, Kept, node);
    if (is_visible(kept, connection) && gm_text_equals(name, kept->name)) {
      found = true;
      *bytes = kept->state == KEPT_READY ? kept->load.bytes : *bytes;
      unlist(kept);
    }
  }
  return found || refuse_name(connection, name, error);
}

void store_drop_all(User *user) {
  LIST_EACH (node, &user->kept) {
    unlist(OWNER(node, Kept, node));
  }
}
