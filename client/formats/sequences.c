#include "client/formats/sequences.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  const Source *source;
  Input *input;
  const char *next; // the start of the line after this one
  GmText line;      // without its ending; `bytes` is NULL after the last
  int64_t line_number;
  size_t letters, offset_room, label_room;
  bool has_gaps;
} Reader;

static const char *first_word(const Source *source) {
  return source->bytes + strspn(source->bytes, " \t\r\n");
}

// A table's comments may start with ';' or '@' too.
bool sequences_match(const Source *source) {
  const char *start = first_word(source);
  return *start == '>' || (*start == ';' && strstr(start, "\n>")) || (*start == '@' && strstr(start, "\n+"));
}

static void next_line(Reader *reader) {
  const char *start = reader->next, *end = reader->source->bytes + reader->source->size, *stop = start;
  while ((stop += strcspn(stop, "\r\n")) < end && !*stop)
    stop++;
  reader->line = (GmText){start < end ? start : NULL, (size_t)(stop - start)};
  reader->next = stop == end ? end : stop + 1 + (stop[0] == '\r' && stop[1] == '\n');
  reader->line_number++;
}

static bool starts_with(const Reader *reader, char mark) {
  return reader->line.length > 0 && reader->line.bytes[0] == mark;
}

static bool is_blank(const Reader *reader) {
  return strspn(reader->line.bytes, " \t") >= reader->line.length;
}

static bool mark_offset(Reader *reader) {
  Input *input = reader->input;
  if (!source_reserve(reader->source, &input->offsets, &reader->offset_room, (size_t)input->row_count + 1,
                      sizeof *input->offsets))
    return false;
  input->offsets[input->row_count] = (int64_t)reader->letters;
  return true;
}

static bool begin_record(Reader *reader) {
  Input *input = reader->input;
  const char *name = reader->line.bytes + 1 + strspn(reader->line.bytes + 1, " \t");
  size_t length = strcspn(name, " \t\r\n");
  if (!mark_offset(reader) || !source_reserve(reader->source, &input->labels, &reader->label_room,
                                              input->label_bytes + length + 1, 1))
    return false;
  memcpy(input->labels + input->label_bytes, name, length);
  input->label_bytes += length + 1;
  input->labels[input->label_bytes - 1] = '\n';
  input->row_count++;
  return true;
}

static bool add_letters(Reader *reader) {
  char *letters = reader->input->memory;
  size_t count = reader->letters;
  for (size_t at = 0; at < reader->line.length; at++) {
    unsigned char byte = (unsigned char)reader->line.bytes[at], upper = byte & ~0x20U;
    if (upper >= 'A' && upper <= 'Z') {
      letters[count++] = (char)upper;
    } else if (byte == '*' || byte == '-' || byte == '.') {
      letters[count++] = (char)byte;
      reader->has_gaps |= byte != '*';
    } else if (byte != ' ' && byte != '\t') {
      return source_fail(reader->source, reader->line_number, (int64_t)at + 1,
                         "a sequence holds only letters, '*', '-' and '.', not '%c' (byte %d)",
                         byte > ' ' && byte <= '~' ? byte : '?', byte);
    }
  }
  reader->letters = count;
  return true;
}

static bool read_fasta(Reader *reader) {
  for (; reader->line.bytes; next_line(reader)) {
    if (starts_with(reader, ';') || is_blank(reader))
      continue;
    if (!starts_with(reader, '>') && reader->input->row_count == 0)
      return source_fail(reader->source, reader->line_number, 0, "a FASTA record starts with '>'");
    if (!(starts_with(reader, '>') ? begin_record : add_letters)(reader))
      return false;
  }
  return true;
}

// Qualities may start with '@' or '+', so only their number tells where they end.
static bool read_fastq_record(Reader *reader) {
  int64_t heading = reader->line_number;
  size_t start = reader->letters, qualities = 0;
  if (!starts_with(reader, '@'))
    return source_fail(reader->source, heading, 0, "a FASTQ record starts with '@'");
  bool sound = begin_record(reader);
  for (next_line(reader); sound && reader->line.bytes && !starts_with(reader, '+'); next_line(reader))
    sound = add_letters(reader);
  if (!sound || !reader->line.bytes)
    return sound &&
           source_fail(reader->source, heading, 0, "this record has no '+' line; is the file cut short?");
  for (next_line(reader); reader->line.bytes && qualities < reader->letters - start; next_line(reader))
    qualities += reader->line.length;
  return qualities == reader->letters - start ||
         source_fail(reader->source, heading, 0, "this record has %zu letters but %zu qualities",
                     reader->letters - start, qualities);
}

static bool read_fastq(Reader *reader) {
  while (reader->line.bytes)
    if (is_blank(reader))
      next_line(reader);
    else if (!read_fastq_record(reader))
      return false;
  return true;
}

static bool choose_shape(const Reader *reader) {
  Input *input = reader->input;
  const InputOptions *options = reader->source->options;
  int64_t rows = input->row_count, length = input->offsets[1];
  input->values = (GmDense){GM_UINT8, 1, {(int64_t)reader->letters}, input->memory, .fd = -1};
  for (int64_t row = 1; row < rows; row++)
    if (input->offsets[row + 1] - input->offsets[row] != length)
      return options->rows != ROWS_EQUAL ||
             source_fail(
                 reader->source, 0, 0,
                 "its %lld records differ in length, so they make no single array; a formula runs on each "
                 "if --batch names this input",
                 (long long)rows);
  if (rows > 1 || options->two_axes)
    input->values = (GmDense){GM_UINT8, 2, {rows, length}, input->memory, .fd = -1};
  free(input->offsets);
  input->offsets = NULL;
  return true;
}

bool sequences_read(Source *source, Input *input) {
  if (source->options->columns || source->options->first_line || source->options->last_line)
    return source_fail(source, 0, 0, "it holds sequences, to which --columns and --lines do not apply");
  if (!(input->memory = malloc(source->size + 1)))
    return gm_fail_memory(source->error);
  Reader reader = {source, input, source->bytes};
  next_line(&reader);
  if (!(*first_word(source) == '@' ? read_fastq : read_fasta)(&reader) || !mark_offset(&reader))
    return false;
  if (reader.has_gaps)
    source_note(source, "'-' and '.' are kept as letters; remove them if they mark the gaps of an alignment");
  return choose_shape(&reader);
}
