#include "client/formats/columns.h"

#include "protocol/suggest.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

bool picks_add(const Source *source, Picks *picks, int64_t column) {
  if (!source_reserve(source, &picks->columns, &picks->capacity, picks->count + 1, sizeof *picks->columns))
    return false;
  picks->columns[picks->count++] = column;
  return true;
}

// How many columns have this name, and the last of them. Case matters only where it tells two apart.
static int64_t count_named(const Heading *heading, GmText name, int64_t *column) {
  int64_t count = 0;
  for (int exact = 1; exact >= 0 && count == 0; exact--)
    for (int64_t k = 0; k < heading->name_count; k++) {
      const char *known = heading->names[k];
      if (name.length && strlen(known) == name.length &&
          (exact ? strncmp : strncasecmp)(known, name.bytes, name.length) == 0) {
        *column = k;
        count++;
      }
    }
  return count;
}

// Leaves *value alone for an empty text. Negative numbers count from the end.
static bool parse_place(const char *start, const char *end, int64_t width, int64_t *value) {
  Number number;
  if (start == end)
    return true;
  if (number_scan(start, '.', &number) != end || !number_to_int64(&number, value))
    return false;
  *value += *value < 0 ? width : 0;
  return true;
}

static bool refuse_name(const Source *source, const Heading *heading, GmText name) {
  GmSuggestion suggestion = {.typed = name};
  for (int64_t k = 0; k < heading->name_count; k++)
    gm_suggestion_offer(&suggestion, heading->names[k]);
  if (!suggestion.nearest)
    return source_fail(source, 0, 0,
                       "it has no header to find '%.*s' in; give --columns numbers from 0, or a "
                       "slice such as 1:",
                       (int)name.length, name.bytes);
  return source_fail(source, 0, 0, "no column is called '%.*s'; the nearest name is '%s'", (int)name.length,
                     name.bytes, suggestion.nearest);
}

static bool pick(const Source *source, const Heading *heading, int64_t width, GmText item, Picks *picks) {
  int64_t from = 0, to = width, named = count_named(heading, item, &from);
  const char *end = item.bytes + item.length, *colon = named ? NULL : memchr(item.bytes, ':', item.length);
  if (named > 1)
    return source_fail(source, 0, 0, "%" PRId64 " columns are called '%.*s'; pick one by its number", named,
                       (int)item.length, item.bytes);
  if (!named && (!item.length || !parse_place(item.bytes, colon ? colon : end, width, &from) ||
                 (colon && !parse_place(colon + 1, end, width, &to))))
    return refuse_name(source, heading, item);
  if (from < 0 || from >= width || (colon && to <= from))
    return source_fail(source, 0, 0,
                       "--columns %.*s picks none of its %" PRId64 " columns, which count from 0",
                       (int)item.length, item.bytes, width);
  to = !colon ? from + 1 : to < width ? to : width;
  while (from < to && picks_add(source, picks, from))
    from++;
  return from == to;
}

// A name may itself hold commas, so the longest run of items that is one wins.
static GmText next_item(const Heading *heading, const char *at) {
  GmText item = {at, strcspn(at, ",")};
  int64_t column;
  for (size_t length = item.length; at[length];) {
    length += 1 + strcspn(at + length + 1, ",");
    if (count_named(heading, (GmText){at, length}, &column))
      item.length = length;
  }
  return item;
}

bool picks_parse(const Source *source, const Heading *heading, int64_t width, Picks *picks) {
  for (const char *at = source->options->columns;; at++) {
    GmText item = next_item(heading, at + strspn(at, " "));
    if (!pick(source, heading, width, item, picks))
      return false;
    at = item.bytes + item.length;
    if (!*at)
      return true;
  }
}
