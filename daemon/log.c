#include "daemon/log.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

enum { LINE_SIZE = 1024, FIXED_FIELDS = 4 };

// The variable alone proves nothing: a private daemon inherits it, and logs to a file.
static bool logs_to_journal(void) {
  const char *stream = getenv("JOURNAL_STREAM");
  struct stat facts;
  char own[48];
  if (!stream || fstat(STDERR_FILENO, &facts) != 0)
    return false;
  snprintf(own, sizeof own, "%llu:%llu", (unsigned long long)facts.st_dev, (unsigned long long)facts.st_ino);
  return strcmp(stream, own) == 0;
}

typedef struct {
  char texts[FIXED_FIELDS + MOST_LOG_FIELDS][LINE_SIZE];
  struct iovec fields[FIXED_FIELDS + MOST_LOG_FIELDS];
  int count;
} Entry;

static void add_field(Entry *entry, const char *prefix, const char *key, const char *value) {
  char *text = entry->texts[entry->count];
  snprintf(text, LINE_SIZE, "%s%s=%.900s", prefix, key, value);
  entry->fields[entry->count++] = (struct iovec){text, strlen(text)};
}

static bool send_to_journal(const LogEvent *event, const char *message) {
  Entry entry = {0};
  add_field(&entry, "", "MESSAGE", message);
  add_field(&entry, "", "PRIORITY", (char[]){(char)('0' + event->priority), '\0'});
  add_field(&entry, "", "SYSLOG_IDENTIFIER", "gpumatd");
  add_field(&entry, "GPUMAT_", "EVENT", event->name);
  for (int i = 0; i < MOST_LOG_FIELDS && event->fields[i].key; i++)
    add_field(&entry, "GPUMAT_", event->fields[i].key, event->fields[i].value);
  return sd_journal_sendv(entry.fields, entry.count) == 0;
}

void log_event(LogEvent event, const char *format, ...) {
  char line[LINE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  if (!logs_to_journal() || !send_to_journal(&event, line))
    fprintf(stderr, "gpumatd: %s\n", line);
}
