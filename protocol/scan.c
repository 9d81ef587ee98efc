#include "protocol/scan.h"

typedef enum { INVALID, SCALAR, BYTES, LIST, MAP } Kind;

typedef struct {
  Kind kind;
  uint8_t length_bytes, fixed_bytes; // both follow the tag
  uint64_t length;
} Head;

// Tags 0xc0 to 0xdf.
static const Head tagged[32] = {
    {SCALAR},       {INVALID},      {SCALAR},       {SCALAR},    // nil, unused, false, true
    {BYTES, 1},     {BYTES, 2},     {BYTES, 4},                  // bin
    {BYTES, 1, 1},  {BYTES, 2, 1},  {BYTES, 4, 1},               // ext
    {SCALAR, 0, 4}, {SCALAR, 0, 8},                              // float
    {SCALAR, 1},    {SCALAR, 2},    {SCALAR, 4},    {SCALAR, 8}, // uint
    {SCALAR, 1},    {SCALAR, 2},    {SCALAR, 4},    {SCALAR, 8}, // int
    {SCALAR, 0, 2}, {SCALAR, 0, 3}, {SCALAR, 0, 5}, {SCALAR, 0, 9}, {SCALAR, 0, 17}, // fixext
    {BYTES, 1},     {BYTES, 2},     {BYTES, 4},                                      // str
    {LIST, 2},      {LIST, 4},      {MAP, 2},       {MAP, 4},
};

// False if the head has not all arrived. A whole number's value comes back as its `length`.
static inline __attribute__((always_inline)) bool read_head(const uint8_t *frame, size_t size, size_t at,
                                                            Head *head) {
  if (at >= size)
    return false;
  uint8_t tag = frame[at];
  if (tag < 0x80 || tag >= 0xe0)
    *head = (Head){SCALAR, .length = tag};
  else if (tag < 0xa0)
    *head = (Head){tag < 0x90 ? MAP : LIST, .length = tag & 0x0f};
  else if (tag < 0xc0)
    *head = (Head){BYTES, .length = tag & 0x1f};
  else
    *head = tagged[tag - 0xc0];
  if (size - at <= head->length_bytes)
    return false;
  for (size_t i = 1; i <= head->length_bytes; i++)
    head->length = head->length << 8 | frame[at + i];
  return true;
}

static size_t span(const Head *head) {
  return 1u + head->length_bytes + head->fixed_bytes + (head->kind == BYTES ? head->length : 0);
}

static bool enter(GmScan *scan, uint64_t count, GmFrameLimits limits, GmError *error) {
  int deepest = limits.depth < GM_MAX_DEPTH ? limits.depth : GM_MAX_DEPTH;
  if (scan->depth >= deepest)
    return gm_fail(error, GM_TOO_LARGE, "a message is nested more than %d deep", deepest);
  scan->values += count;
  if (scan->values > limits.values)
    return gm_fail(error, GM_TOO_LARGE,
                   "a message holds more than %zu values; send a long list as {dtype, shape, data}",
                   limits.values);
  scan->left[scan->depth++] = count;
  return true;
}

static bool step(GmScan *scan, const Head *head, GmFrameLimits limits, GmError *error) {
  if (head->kind == INVALID || (scan->at == 0 && head->kind != LIST))
    return gm_fail(error, GM_BAD_REQUEST,
                   "this is not MessagePack-RPC; a request is [0, id, method, [parameters]]");
  scan->at += span(head);
  if (scan->at > limits.bytes)
    return gm_fail(error, GM_TOO_LARGE, "a message is longer than %zu bytes; send large arrays by descriptor",
                   limits.bytes);
  if (scan->depth > 0)
    scan->left[scan->depth - 1]--;
  if (head->kind >= LIST && !enter(scan, head->length * (head->kind == MAP ? 2 : 1), limits, error))
    return false;
  while (scan->depth > 0 && scan->left[scan->depth - 1] == 0)
    scan->depth--;
  return true;
}

// Most values are short texts and small numbers. This passes a row of them, short of the last in their list.
static void skip_simple_values(GmScan *scan, const uint8_t *frame, size_t size, GmFrameLimits limits) {
  enum { LONGEST = 32 };
  size_t at = scan->at, end = limits.bytes < LONGEST ? 0 : limits.bytes - LONGEST;
  uint64_t left = scan->left[scan->depth - 1];
  for (end = end < size ? end : size; left > 1 && at < end; left--) {
    uint8_t tag = frame[at];
    if ((tag & 0xe0) == 0xa0)
      at += 1u + (tag & 0x1f);
    else if (tag < 0x80 || tag >= 0xe0)
      at++;
    else
      break;
  }
  scan->at = at;
  scan->left[scan->depth - 1] = left;
}

GmScanned gm_scan(GmScan *scan, const uint8_t *frame, size_t size, GmFrameLimits limits, GmError *error) {
  while (scan->at == 0 || scan->depth > 0) {
    if (scan->depth > 0)
      skip_simple_values(scan, frame, size, limits);
    Head head;
    if (!read_head(frame, size, scan->at, &head))
      return GM_SCAN_PARTIAL;
    if (!step(scan, &head, limits, error))
      return GM_SCAN_BROKEN;
  }
  return scan->at <= size ? GM_SCAN_WHOLE : GM_SCAN_PARTIAL;
}

uint64_t gm_scan_id(const uint8_t *frame, size_t size) {
  Head list, kind, id;
  if (!read_head(frame, size, 0, &list) || list.kind != LIST || !read_head(frame, size, span(&list), &kind) ||
      kind.kind != SCALAR || kind.length > GM_REPLY)
    return 0;
  size_t at = span(&list) + span(&kind);
  return read_head(frame, size, at, &id) && id.kind == SCALAR && frame[at] < 0xe0 ? id.length : 0;
}

void gm_scan_id_place(const uint8_t *frame, size_t size, size_t *from, size_t *to) {
  enum { HEADS = 3 }; // of the list, the kind and the id
  Head head;
  *from = *to = 0;
  for (int i = 0; i < HEADS && read_head(frame, size, *to, &head); i++) {
    *from = *to;
    *to += span(&head);
  }
}
