#include "daemon/chore.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_HELPERS_FOR_A_USER = 32, QUICKLY_FREED_BYTES = 1 << 20 };

typedef struct Helpers {
  uv_async_t wake;
  pthread_mutex_t lock;
  List finished; // under the lock
  int running;
} Helpers;

static void *run_chore(void *argument) {
  Chore *chore = argument;
  Helpers *helpers = chore->user->daemon->helpers;
  chore->work(chore);
  pthread_mutex_lock(&helpers->lock);
  list_append(&helpers->finished, &chore->node);
  pthread_mutex_unlock(&helpers->lock);
  uv_async_send(&helpers->wake);
  return NULL;
}

static void start_waiting_chores(User *user) {
  for (List *node; user->helpers < MOST_HELPERS_FOR_A_USER && (node = list_pop(&user->chores));) {
    Chore *chore = OWNER(node, Chore, node);
    user->helpers++;
    user->daemon->helpers->running++;
    chore->has_thread = pthread_create(&chore->thread, NULL, run_chore, chore) == 0;
    if (!chore->has_thread)
      run_chore(chore);
  }
}

static List *take_finished(Helpers *helpers) {
  pthread_mutex_lock(&helpers->lock);
  List *node = list_pop(&helpers->finished);
  pthread_mutex_unlock(&helpers->lock);
  return node;
}

static void on_wake(uv_async_t *wake) {
  Helpers *helpers = wake->data;
  for (List *node; (node = take_finished(helpers));) {
    Chore *chore = OWNER(node, Chore, node);
    User *user = chore->user;
    if (chore->has_thread)
      pthread_join(chore->thread, NULL);
    user->helpers--;
    helpers->running--;
    chore->done(chore);
    start_waiting_chores(user);
  }
}

bool chores_open(Daemon *daemon) {
  Helpers *helpers = calloc(1, sizeof *helpers);
  if (!helpers || uv_async_init(&daemon->loop, &helpers->wake, on_wake) != 0) {
    free(helpers);
    return false;
  }
  helpers->wake.data = helpers;
  pthread_mutex_init(&helpers->lock, NULL);
  list_init(&helpers->finished);
  daemon->helpers = helpers;
  return true;
}

bool chores_are_running(const Daemon *daemon) { return daemon->helpers->running > 0; }

static void free_helpers(uv_handle_t *wake) { free(wake->data); }

void chores_close(Daemon *daemon) {
  pthread_mutex_destroy(&daemon->helpers->lock);
  uv_close((uv_handle_t *)&daemon->helpers->wake, free_helpers);
}

void chore_start(Chore *chore, User *user, void (*work)(Chore *), void (*done)(Chore *)) {
  *chore = (Chore){.user = user, .work = work, .done = done};
  list_init(&chore->node);
  list_append(&user->chores, &chore->node);
  start_waiting_chores(user);
}

// ---- Closing

typedef struct {
  Chore chore;
  int fd;
} Closing;

bool is_memory_file(int fd) { return fcntl(fd, F_GET_SEALS) >= 0; }

static bool closes_quickly(int fd) {
  struct stat facts;
  return is_memory_file(fd) && fstat(fd, &facts) == 0 && facts.st_size <= QUICKLY_FREED_BYTES;
}

static void close_it(Chore *chore) { close(OWNER(chore, Closing, chore)->fd); }

static void after_closing(Chore *chore) {
  user_charge(chore->user, QUOTA_DESCRIPTORS, -1);
  free(OWNER(chore, Closing, chore));
}

void close_off_loop(User *user, int fd) {
  Closing *closing = closes_quickly(fd) ? NULL : malloc(sizeof *closing);
  if (!closing) {
    close(fd);
    return;
  }
  closing->fd = fd;
  user_charge(user, QUOTA_DESCRIPTORS, 1);
  chore_start(&closing->chore, user, close_it, after_closing);
}

typedef struct {
  Chore chore;
  GmMessage *message;
} Freeing;

static void free_it(Chore *chore) { gm_message_free(OWNER(chore, Freeing, chore)->message); }
static void after_freeing(Chore *chore) { free(OWNER(chore, Freeing, chore)); }

void free_message_off_loop(User *user, GmMessage *message) {
  while (message && message->fd_count > 0)
    close_off_loop(user, message->fds[--message->fd_count]);
  Freeing *freeing =
      message && message->frame_size > 16 * (size_t)QUICKLY_FREED_BYTES ? malloc(sizeof *freeing) : NULL;
  if (!freeing) {
    gm_message_free(message);
    return;
  }
  freeing->message = message;
  chore_start(&freeing->chore, user, free_it, after_freeing);
}
