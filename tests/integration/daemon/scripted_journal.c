// Takes the place of libsystemd's function, whose socket has a fixed path: an entry becomes a line of the
// log.
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <stdio.h>
#include <systemd/sd-journal.h>

int sd_journal_sendv(const struct iovec *iov, int n) {
  for (int i = 0; i < n; i++)
    fprintf(stderr, "%.*s%c", (int)iov[i].iov_len, (const char *)iov[i].iov_base, i + 1 < n ? '|' : '\n');
  return 0;
}
