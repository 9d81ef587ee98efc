#include "gpu/runtime/turns.h"

void turns_init(Turns *turns) { *turns = (Turns){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL}; }

static Ticket **link_to(Turns *turns, const Ticket *ticket) {
  Ticket **link = &turns->queue;
  while (*link != ticket)
    link = &(*link)->next;
  return link;
}

bool turn_begin(Turns *turns, Ticket *ticket, const atomic_bool *cancelled, GmError *error) {
  pthread_mutex_lock(&turns->mutex);
  ticket->next = NULL;
  *link_to(turns, NULL) = ticket;
  while (turns->queue != ticket && still_wanted(cancelled, error))
    wait_briefly(&turns->changed, &turns->mutex);
  bool granted = turns->queue == ticket;
  if (!granted)
    *link_to(turns, ticket) = ticket->next;
  pthread_mutex_unlock(&turns->mutex);
  return granted;
}

void turn_end(Turns *turns, const Ticket *ticket) {
  pthread_mutex_lock(&turns->mutex);
  turns->queue = ticket->next;
  pthread_cond_broadcast(&turns->changed);
  pthread_mutex_unlock(&turns->mutex);
}
