#include "client/formats/source.h"

#include "protocol/value.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { CHUNK = 64 * 1024, HUGE_PAGE_WORTH = 4 << 20, GZIP_WINDOW = 16 + MAX_WBITS };

bool source_fail(const Source *source, int64_t line, int64_t column, const char *format, ...) {
  char text[1024], place[64] = "";
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  if (line)
    snprintf(place, sizeof place, column ? ", line %" PRId64 ", column %" PRId64 : ", line %" PRId64, line,
             column);
  if (source->error->code != GM_OK)
    return false;
  gm_fail(source->error, GM_BAD_FILE, "%s%s: %s", source->name, place, text);
  source->error->line = line <= INT_MAX ? (int)line : 0;
  source->error->column = column <= INT_MAX ? (int)column : 0;
  return false;
}

void source_note(const Source *source, const char *format, ...) {
  if (!source->options->note)
    return;
  char text[1024];
  int length = snprintf(text, sizeof text, "%.400s: ", source->name);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text + length, sizeof text - (size_t)length, format, arguments);
  va_end(arguments);
  source->options->note(source->options->context, text);
}

int64_t source_line(const Source *source, const char *at) {
  int64_t line = 1;
  for (const char *byte = source->bytes; byte < at; byte++)
    line += *byte == '\n' || (*byte == '\r' && byte[1] != '\n');
  return line;
}

// Faulting in small pages can take as long as parsing what fills them. The advice covers whole pages, so that
// the mapping stays in one piece for realloc to move.
static void prefer_huge_pages(char *memory, size_t size) {
  size_t lead = (uintptr_t)memory % (size_t)getpagesize();
  if (size >= HUGE_PAGE_WORTH)
    madvise(memory - lead, size + lead, MADV_HUGEPAGE);
}

bool source_reserve(const Source *source, void *items, size_t *capacity, size_t needed, size_t item_size) {
  if (needed <= *capacity)
    return true;
  size_t grown = needed > 2 * *capacity ? needed : 2 * *capacity;
  void *memory;
  memcpy(&memory, items, sizeof memory);
  memory = reallocarray(memory, grown, item_size);
  if (!memory)
    return gm_fail(source->error, GM_OUT_OF_MEMORY, "%s: there is not enough memory to read it",
                   source->name);
  prefer_huge_pages(memory, grown * item_size);
  memcpy(items, &memory, sizeof memory);
  *capacity = grown;
  return true;
}

bool source_open(Source *source, const char *path, const InputOptions *options, GmError *error) {
  bool standard = strcmp(path, "-") == 0;
  *source = (Source){.name = standard ? "standard input" : path, .options = options, .error = error};
  source->fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
  struct stat status;
  if (source->fd < 0 || fstat(source->fd, &status) != 0)
    return source_fail(source, 0, 0, "%s", strerror(errno));
  source->file_size = S_ISREG(status.st_mode) && lseek(source->fd, 0, SEEK_CUR) == 0 ? status.st_size : -1;
  return true;
}

void source_close(Source *source) {
  if (source->fd >= 0)
    close(source->fd);
  free(source->bytes);
}

static void replace_bytes(Source *source, char *bytes, size_t size) {
  free(source->bytes);
  source->bytes = bytes;
  source->size = size;
  bytes[size] = '\0';
}

static bool read_all(Source *source) {
  size_t capacity = 0, expected = source->file_size > 0 ? (size_t)source->file_size : CHUNK;
  for (;;) {
    size_t needed = (source->size > expected ? source->size : expected) + 2;
    if (!source_reserve(source, &source->bytes, &capacity, needed, 1))
      return false;
    ssize_t got = read(source->fd, source->bytes + source->size, capacity - source->size - 1);
    if (got < 0 && errno != EINTR)
      return source_fail(source, 0, 0, "%s", strerror(errno));
    source->size += got > 0 ? (size_t)got : 0;
    source->bytes[source->size] = '\0';
    if (got == 0)
      return true;
  }
}

static uInt at_most_a_word(size_t count) { return count < UINT_MAX ? (uInt)count : UINT_MAX; }

// A gzip file may hold several members, one after another.
static bool inflate_all(Source *source, z_stream *stream, char **bytes, size_t *size) {
  size_t capacity = 0;
  const Bytef *end = (Bytef *)source->bytes + source->size;
  stream->next_in = (Bytef *)source->bytes;
  while (source_reserve(source, bytes, &capacity, *size + CHUNK, 1)) {
    stream->avail_in = at_most_a_word((size_t)(end - stream->next_in));
    stream->next_out = (Bytef *)*bytes + *size;
    stream->avail_out = at_most_a_word(capacity - *size - 1);
    int status = inflate(stream, Z_NO_FLUSH);
    *size = (size_t)((char *)stream->next_out - *bytes);
    if (status == Z_STREAM_END && stream->next_in == end)
      return true;
    if (status == Z_STREAM_END)
      status = inflateReset(stream);
    if (status != Z_OK)
      return source_fail(source, 0, 0, "the gzip data is damaged (%s)",
                         stream->msg ? stream->msg : "cut short");
  }
  return false;
}

static bool gunzip(Source *source) {
  z_stream stream = {0};
  if (inflateInit2(&stream, GZIP_WINDOW) != Z_OK)
    return gm_fail_memory(source->error);
  char *bytes = NULL;
  size_t size = 0;
  bool done = inflate_all(source, &stream, &bytes, &size);
  inflateEnd(&stream);
  if (done)
    replace_bytes(source, bytes, size);
  else
    free(bytes);
  return done;
}

bool source_load(Source *source) {
  return read_all(source) && (strncmp(source->bytes, "\x1f\x8b", 2) != 0 || gunzip(source));
}

static char *put_utf8(char *to, uint32_t code) {
  int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  *to++ = (char)(more ? (0xff80 >> more) | code >> (6 * more) : code);
  while (more--)
    *to++ = (char)(0x80 | ((code >> (6 * more)) & 0x3f));
  return to;
}

// By hand, since iconv needs conversion modules that small systems leave out.
static bool decode_utf16(Source *source, bool big_endian) {
  if (source->size % 2)
    return source_fail(source, 0, 0, "it starts as UTF-16 text but ends in half a character");
  char *text = malloc(source->size / 2 * 3 + 1), *to = text;
  if (!text)
    return gm_fail_memory(source->error);
  const unsigned char *from = (unsigned char *)source->bytes;
  uint32_t high = 0;
  for (size_t at = 0; at < source->size; at += 2) {
    uint32_t unit = (uint32_t)from[at + !big_endian] << 8 | from[at + big_endian];
    if (unit >> 10 == 0x37)
      to = put_utf8(to, high ? 0x10000 + ((high & 0x3ff) << 10 | (unit & 0x3ff)) : 0xfffd);
    else if (unit >> 10 != 0x36)
      to = put_utf8(to, unit);
    high = unit >> 10 == 0x36 ? unit : 0;
  }
  replace_bytes(source, text, (size_t)(to - text));
  return true;
}

static bool is_utf8(const Source *source) {
  size_t at = 0;
  for (uint64_t word; at + sizeof word <= source->size; at += sizeof word) {
    memcpy(&word, source->bytes + at, sizeof word);
    if (word & 0x8080808080808080)
      break;
  }
  return gm_utf8_prefix((GmText){source->bytes + at, source->size - at}) == source->size - at;
}

// What Excel's plain "CSV" is in the West. It matters for names, and for the space in 1 234,5.
static bool decode_windows_1252(Source *source) {
  static const uint16_t from_128[] =
      u"\u20ac\ufffd\u201a\u0192\u201e\u2026\u2020\u2021\u02c6\u2030\u0160\u2039\u0152\ufffd\u017d\ufffd"
      u"\ufffd\u2018\u2019\u201c\u201d\u2022\u2013\u2014\u02dc\u2122\u0161\u203a\u0153\ufffd\u017e\u0178";
  char *text = malloc(source->size * 3 + 1), *to = text;
  if (!text)
    return gm_fail_memory(source->error);
  for (size_t at = 0; at < source->size; at++) {
    unsigned char byte = (unsigned char)source->bytes[at];
    to = put_utf8(to, byte >= 128 && byte < 160 ? from_128[byte - 128] : byte);
  }
  replace_bytes(source, text, (size_t)(to - text));
  return true;
}

bool source_decode(Source *source) {
  const char *b = source->bytes;
  bool unmarked = source->size >= 4 && !b[0] == !b[2] && !b[1] == !b[3] && !b[0] != !b[1];
  bool big_endian = strncmp(b, "\xfe\xff", 2) == 0 || (unmarked && !b[0]);
  if ((unmarked || big_endian || strncmp(b, "\xff\xfe", 2) == 0) && !decode_utf16(source, big_endian))
    return false;
  if (strncmp(source->bytes, "\xef\xbb\xbf", 3) == 0) {
    source->size -= 3;
    memmove(source->bytes, source->bytes + 3, source->size + 1);
  }
  // DOS programs end a file with Ctrl-Z.
  if (source->size && source->bytes[source->size - 1] == '\x1a')
    source->bytes[--source->size] = '\0';
  return is_utf8(source) || decode_windows_1252(source);
}
