// What the daemon's tests share.
#ifndef GPUMAT_TESTS_DAEMON_FIXTURE_H
#define GPUMAT_TESTS_DAEMON_FIXTURE_H

#include "support/client.h"

// Jobs for scripted_worker.c.
#define HELD "{x: [5], force: 'hold'}"

typedef struct {
  TestDaemon *daemon;
  TestClient *client;
} Fixture;

Fixture start_scripted(const char *device, const char *config);
Fixture start_with_file(const char *file, const char *device, const char *config); // does not wait for it
void finish(Fixture fixture);

const char *path_in(const TestDaemon *daemon, const char *name); // valid until the next call
void make_file(const TestDaemon *daemon, const char *name);
void remove_file(const TestDaemon *daemon, const char *name);

void await_status(TestClient *client, const char *path, int64_t wanted);
void await_ready(TestClient *client);
int64_t await_spare(TestClient *client); // gives its pid
void kill_worker(TestClient *client);
void assert_still_serves(TestClient *client);

// Needs root, and `socket_mode = 0666`.
TestClient *connect_as_other_user(const TestDaemon *daemon);
void skip_unless_root(void);

GmDense make_bytes(int64_t count, int seed); // free its data with free_bytes
void free_bytes(GmDense dense);
void assert_same_array(GmDense got, GmDense wanted);

int bind_to(const char *path, int type); // and listens, if it is a stream
void send_raw(TestClient *client, const void *bytes, size_t size);
int count_descriptors(const TestDaemon *daemon);
void await_descriptors(const TestDaemon *daemon, int wanted);

#endif
