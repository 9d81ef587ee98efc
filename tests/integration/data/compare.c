#include "compare.h"

#include "fixture.h"

#include <stdio.h>

void assert_same_result(const GmValue *got, const GmValue *wanted) {
  assert_int_equal(got->via.map.size, wanted->via.map.size);
  for (uint32_t i = 0; i < got->via.map.size; i++) {
    const msgpack_object_kv *a = &got->via.map.ptr[i], *b = &wanted->via.map.ptr[i];
    assert_true(msgpack_object_equal(a->key, b->key));
    if (gm_text_is(&a->key, "run") || gm_text_is(&a->key, "explain"))
      continue;
    GmWriter left = {0}, right = {0};
    gm_write_value(&left, &a->val);
    gm_write_value(&right, &b->val);
    bool same = left.size == right.size && memcmp(left.bytes, right.bytes, left.size) == 0;
    gm_writer_free(&left);
    gm_writer_free(&right);
    if (!same)
      fail_msg("`%.*s` differs under the plan: %s", GM_SHOW(gm_text(&a->key)), test_string(got, "run.plan"));
  }
}

TestExecutor with_device_bytes(const TestExecutor *on, const char *bytes) {
  if (!on->is_cuda || on->options.wrapper)
    skip();
  char config[64];
  snprintf(config, sizeof config, "[limits]\ndevice_bytes = %s\n", bytes);
  TestExecutor second = *on;
  TestDaemonOptions options = on->options;
  options.config = config;
  second.daemon = test_daemon_start(options);
  second.client = test_client_open(second.daemon);
  return second;
}

void stop_second(TestExecutor second) { finish((Fixture){second.daemon, second.client}); }
