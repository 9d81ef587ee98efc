// The log: entries with fields if standard error is systemd's journal, and otherwise a line for each.
// Never give it a user's text.
#ifndef GPUMAT_DAEMON_LOG_H
#define GPUMAT_DAEMON_LOG_H

#include <syslog.h>

enum { MOST_LOG_FIELDS = 8 };

typedef struct {
  int priority;     // LOG_ERR to LOG_INFO
  const char *name; // the field GPUMAT_EVENT
  struct {
    const char *key, *value; // the journal gets GPUMAT_ before the key
  } fields[MOST_LOG_FIELDS];
} LogEvent;

void log_event(LogEvent event, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define daemon_log(...) log_event((LogEvent){LOG_ERR, "error"}, __VA_ARGS__)

#endif
