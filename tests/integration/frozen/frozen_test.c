// Replays what clients of earlier releases send, and what they may expect back. Lines may be added to these
// files, but none may change.
//
// A line is a comment (#), a request (>) or its reply (<), in the notation of notation.h. A reply may have
// more keys than its line. '?text', '?integer', '?bool' and '?list' match any value of the kind, and a real
// matches to 12 digits. Each file is replayed with fresh memory filled by two patterns.
// A request that starts with >> bears a memfd of 1 MiB of zeros, sealed against shrinking and growing.
#include "fixture.h"

#include "protocol/memfd.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define EXCHANGES(name, file)                                                                                \
  __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" HERE file "\"\n.byte 0\n.popsection\n");            \
  extern const char name[] // NOLINT(bugprone-macro-parentheses)
EXCHANGES(any_device, "any_device.txt");
EXCHANGES(gpu_only, "gpu_only.txt");

static bool matches(const GmValue *got, const GmValue *wanted);

static bool has_entries(const GmValue *got, const msgpack_object_map *wanted) {
  for (const msgpack_object_kv *entry = wanted->ptr; entry < wanted->ptr + wanted->size; entry++) {
    char key[64];
    snprintf(key, sizeof key, "%.*s", (int)entry->key.via.str.size, entry->key.via.str.ptr);
    const GmValue *value = gm_get(got, key);
    if (!matches(value ? value : &(GmValue){MSGPACK_OBJECT_NIL}, &entry->val))
      return false;
  }
  return true;
}

static bool has_items(const GmValue *got, const GmValue *wanted) {
  for (size_t i = 0; i < gm_count(wanted); i++)
    if (!matches(gm_item(got, i), gm_item(wanted, i)))
      return false;
  return true;
}

static bool matches(const GmValue *got, const GmValue *wanted) {
  if (gm_text_is(wanted, "?text") || gm_text_is(wanted, "?list"))
    return got->type == (gm_text_is(wanted, "?text") ? MSGPACK_OBJECT_STR : MSGPACK_OBJECT_ARRAY);
  if (gm_text_is(wanted, "?integer") || gm_text_is(wanted, "?bool"))
    return gm_text_is(wanted, "?bool") ? got->type == MSGPACK_OBJECT_BOOLEAN : gm_is_integer(got);
  if (got->type != wanted->type)
    return false;
  if (wanted->type == MSGPACK_OBJECT_MAP)
    return has_entries(got, &wanted->via.map);
  if (wanted->type == MSGPACK_OBJECT_ARRAY)
    return gm_count(got) == gm_count(wanted) && has_items(got, wanted);
  if (wanted->type == MSGPACK_OBJECT_FLOAT64 && isfinite(wanted->via.f64))
    return fabs(got->via.f64 - wanted->via.f64) <= 1e-12 * fabs(wanted->via.f64);
  return msgpack_object_equal(*got, *wanted);
}

// Says what is wrong, so that one run shows every difference.
static bool check_reply(TestClient *client, const char *notation) {
  GmWriter writer = {0};
  msgpack_unpacked wanted;
  test_write(&writer, notation);
  msgpack_unpacked_init(&wanted);
  assert_int_equal(msgpack_unpack_next(&wanted, writer.bytes, writer.size, NULL), MSGPACK_UNPACK_SUCCESS);
  const GmMessage *reply = test_wait(client, gm_item(&wanted.data, 1)->via.u64);
  const GmValue *got = reply->failure ? reply->failure : reply->result;
  bool same = matches(got, gm_item(&wanted.data, reply->failure ? 2 : 3));
  if (!same) {
    printf("wanted %s\ngot ", notation);
    msgpack_object_print(stdout, *got);
    putchar('\n');
  }
  msgpack_unpacked_destroy(&wanted);
  gm_writer_free(&writer);
  return same;
}

static void attach_buffer(GmWriter *request) {
  int fd = gm_memfd_create(1 << 20, &(GmError){0});
  assert_int_equal(fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW), 0);
  gm_writer_attach(request, fd);
  close(fd);
}

static int replay_file(TestClient *client, const char *exchanges) {
  char *copy = strdup(exchanges), *rest = copy;
  int replies = 0, wrong = 0;
  for (const char *line; (line = strsep(&rest, "\n"));) {
    GmWriter request = {0};
    if (*line == '>') {
      if (line[1] == '>')
        attach_buffer(&request);
      test_write(&request, line + strspn(line, ">"));
      test_send_writer(client, &request);
    } else if (*line == '<') {
      replies++;
      wrong += !check_reply(client, line + 1);
    }
  }
  free(copy);
  assert_true(replies > 0);
  return wrong;
}

static void replay(const char *program, const char *device) {
  static const char *const POISONS[][2] = {{"GPUMAT_POISON=0xff"}, {"GPUMAT_POISON=0x55"}};
  if (access(test_program_path(program), X_OK) != 0)
    skip();
  for (int i = 0; i < 2; i++) {
    TestDaemon *daemon = test_daemon_start((TestDaemonOptions){program, device, .environment = POISONS[i]});
    Fixture fixture = {daemon, test_client_open(daemon)};
    int wrong = replay_file(fixture.client, any_device);
    if (strcmp(device, "gpu") == 0)
      wrong += replay_file(fixture.client, gpu_only);
    finish(fixture);
    assert_int_equal(wrong, 0);
  }
}

static void on_the_cpu(void **state) {
  (void)state;
  replay("gpumatd", "cpu");
}

static void on_the_double(void **state) {
  (void)state;
#ifdef __SANITIZE_ADDRESS__ // the plain build's run proves the same, and compiles its kernels far sooner
  skip();
#endif
  replay("gpumatd-double", "gpu");
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(on_the_cpu), cmocka_unit_test(on_the_double)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
