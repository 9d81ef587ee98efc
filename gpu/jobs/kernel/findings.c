// A report is a heading and indented details, each behind a row of equals signs:
//
//   ========= Invalid __global__ read of size 8 bytes
//   =========     at slope+0x90 in kernel.cu:7
//   =========     by thread (231,0,0) in block (3,0,0)
//   =========     Address 0x7f0000001f40 is out of bounds
#include "gpu/jobs/kernel/findings.h"

#include "protocol/entries.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char MARGIN[] = "========= ", FILE_MARK[] = "kernel.cu:";

static const char *after(const char *text, const char *mark) {
  const char *at = strcasestr(text, mark);
  return at ? at + strlen(mark) : NULL;
}

static bool read_triple(const char *text, int64_t triple[3]) {
  for (int axis = 0; text && axis < 3; axis++) {
    char *end;
    triple[axis] = strtoll(text, &end, 10);
    text = end > text && *end ? end + 1 : NULL;
  }
  return text != NULL;
}

static void add(Findings *findings, Finding finding) {
  const char *line = after(finding.message, FILE_MARK), *other = line ? after(line, FILE_MARK) : NULL;
  const char *address = after(finding.message, " 0x"); // the offset of an instruction follows a plus sign
  finding.line = line ? (int)strtol(line, NULL, 10) : 0;
  finding.other_line = other ? (int)strtol(other, NULL, 10) : 0;
  finding.has_thread = read_triple(after(finding.message, "thread ("), finding.thread);
  finding.has_block = read_triple(after(finding.message, "block ("), finding.block);
  finding.has_address = address != NULL;
  finding.address = address ? strtoull(address, NULL, 16) : 0;
  // What concerns the whole process, such as the summary, names no place in a kernel.
  if (!finding.line && !finding.has_block)
    return;
  for (const Finding *known = findings->items; known < findings->items + findings->count; known++)
    if (known->kind == finding.kind && known->line == finding.line && known->other_line == finding.other_line)
      return;
  if (findings->count < MOST_FINDINGS)
    findings->items[findings->count++] = finding;
}

static void append(Finding *finding, const char *text, size_t length) {
  size_t used = strlen(finding->message);
  while (length > 0 && (text[length - 1] == ' ' || text[length - 1] == ':'))
    length--;
  snprintf(finding->message + used, sizeof finding->message - used, "%s%.*s", used ? "; " : "", (int)length,
           text);
  finding->message[gm_utf8_prefix(gm_text_of(finding->message))] = '\0';
}

void findings_read(Findings *findings, const char *kind, const char *log) {
  Finding finding = {kind};
  for (const char *line = log, *end; *line; line = end + (*end != '\0')) {
    end = line + strcspn(line, "\n");
    if (strncmp(line, MARGIN, strlen(MARGIN)) != 0)
      continue;
    const char *text = line + strlen(MARGIN);
    if (*text != ' ') {
      add(findings, finding);
      finding = (Finding){kind};
    }
    text += strspn(text, " ");
    append(&finding, text, (size_t)(end - text));
  }
  add(findings, finding);
}

static void write_triple(GmWriter *writer, GmOpenMap *map, const char *key, const int64_t triple[3]) {
  entry_list(writer, map, key, 3);
  for (int axis = 0; axis < 3; axis++)
    gm_write_integer(writer, triple[axis]);
}

void findings_write(const Findings *findings, GmWriter *writer) {
  gm_write_list(writer, (size_t)findings->count);
  for (const Finding *finding = findings->items; finding < findings->items + findings->count; finding++) {
    GmOpenMap map = gm_open_map(writer);
    entry_string(writer, &map, "kind", finding->kind);
    entry_string(writer, &map, "message", finding->message);
    if (finding->line)
      entry_integer(writer, &map, "line", finding->line);
    if (finding->other_line)
      entry_integer(writer, &map, "other_line", finding->other_line);
    if (finding->has_thread)
      write_triple(writer, &map, "thread", finding->thread);
    if (finding->has_block)
      write_triple(writer, &map, "block", finding->block);
    if (finding->has_address) {
      gm_write_key(writer, &map, "address");
      gm_write_unsigned(writer, finding->address);
    }
  }
}
