#include "gpu/jobs/matrix/matrix.h"

#include "gpu/skeletons.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

// ---- NCBI's format: comments, a line of letters, then a row for each letter, which starts with that letter

typedef struct {
  Job *job;
  const char *at, *end;
  int line;
} Reader;

static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

// Empty at the end of the line.
static GmText next_word(Reader *reader) {
  while (reader->at < reader->end && is_blank(*reader->at))
    reader->at++;
  const char *start = reader->at;
  while (reader->at < reader->end && !is_blank(*reader->at) && *reader->at != '\n')
    reader->at++;
  return (GmText){start, (size_t)(reader->at - start)};
}

// The first word of the next line that is neither empty nor a comment.
static GmText next_line(Reader *reader) {
  for (;;) {
    if (reader->line++ > 0) {
      const char *line_end = memchr(reader->at, '\n', (size_t)(reader->end - reader->at));
      if (!line_end)
        return (GmText){"", 0};
      reader->at = line_end + 1;
    }
    GmText word = next_word(reader);
    if (word.length > 0 && word.bytes[0] != '#')
      return word;
  }
}

static bool refuse(const Reader *reader, const char *wanted, GmText found) {
  return gm_fail(&reader->job->error, GM_BAD_REQUEST, "line %d of `matrix` needs %s, but has %s%.*s%s",
                 reader->line, wanted, found.length ? "`" : "nothing", GM_SHOW(found),
                 found.length ? "`" : "");
}

static int letter_of(GmText word) { return upper_case((unsigned char)word.bytes[0]); }

static bool read_heading(Reader *reader, Matrix *matrix) {
  GmText word = next_line(reader);
  do {
    if (word.length != 1 || matrix->code[letter_of(word)] != NONE)
      return refuse(reader, "a heading of single letters, each once", word);
    matrix->code[letter_of(word)] = matrix->size++;
  } while ((word = next_word(reader)).length > 0);
  return true;
}

static bool read_score(Reader *reader, int32_t *score) {
  GmText word = next_word(reader);
  char digits[16] = "", *rest = digits;
  long value = 0;
  if (word.length < sizeof digits)
    value = strtol(memcpy(digits, word.bytes, word.length), &rest, 10);
  *score = (int32_t)value;
  return (word.length > 0 && rest == digits + word.length && labs(value) <= LARGEST_SCORE) ||
         refuse(reader, "a whole number up to 10^8 for each letter of the heading", word);
}

static bool read_rows(Reader *reader, Matrix *matrix) {
  bool has_row[BYTE_VALUES] = {0};
  for (int rows = 0; rows < matrix->size; rows++) {
    GmText word = next_line(reader);
    int row = word.length == 1 ? matrix->code[letter_of(word)] : NONE;
    if (row == NONE || has_row[row])
      return refuse(reader, "a letter of the heading that has no row yet", word);
    has_row[row] = true;
    for (int column = 0; column < matrix->size; column++)
      if (!read_score(reader, &matrix->scores[row * matrix->size + column]))
        return false;
    if ((word = next_word(reader)).length > 0)
      return refuse(reader, "to end after a score for each letter", word);
  }
  GmText word = next_line(reader);
  return word.length == 0 || refuse(reader, "to be empty, as every letter has its row", word);
}

static void clear(Matrix *matrix) {
  *matrix = (Matrix){0};
  for (int letter = 0; letter < BYTE_VALUES; letter++)
    matrix->code[letter] = NONE;
}

static bool add_scores(Job *job, Matrix *matrix) {
  return (matrix->scores =
              job_alloc_host(job, (int64_t)sizeof *matrix->scores * matrix->size * matrix->size));
}

static const char *built_in(GmText name) {
  static const char folder[] = "matrix/matrices/";
  for (const Skeleton *file = skeletons; file->path; file++)
    if (strncmp(file->path, folder, strlen(folder)) == 0 &&
        strlen(file->path) == strlen(folder) + name.length &&
        strncasecmp(file->path + strlen(folder), name.bytes, name.length) == 0)
      return file->source;
  return NULL;
}

bool read_matrix(Job *job, GmText name_or_text, Matrix *matrix) {
  GmText text = name_or_text;
  if (text.length == 0 || !memchr(text.bytes, '\n', text.length)) {
    if (!(text.bytes = built_in(name_or_text)))
      return gm_fail(
          &job->error, GM_BAD_REQUEST,
          "there is no matrix `%.*s`; give blosum45, blosum50, blosum62, blosum80, blosum90, pam30, "
          "pam70, pam250, or an NCBI matrix file",
          GM_SHOW(name_or_text));
    text.length = strlen(text.bytes);
  }
  Reader reader = {job, text.bytes, text.bytes + text.length};
  clear(matrix);
  if (!read_heading(&reader, matrix) || !add_scores(job, matrix) || !read_rows(&reader, matrix))
    return false;
  for (int letter = 0; letter < BYTE_VALUES; letter++) {
    int code = matrix->code[upper_case(letter)];
    matrix->code[letter] = code == NONE ? matrix->code['X'] : code;
  }
  return true;
}

bool uniform_matrix(Job *job, const uint8_t present[BYTE_VALUES], int32_t match, int32_t mismatch,
                    Matrix *matrix) {
  clear(matrix);
  for (int letter = 0; letter < BYTE_VALUES; letter++) {
    if (present[letter] && matrix->code[upper_case(letter)] == NONE)
      matrix->code[upper_case(letter)] = matrix->size++;
    matrix->code[letter] = matrix->code[upper_case(letter)];
  }
  if (!add_scores(job, matrix))
    return false;
  for (int at = 0; at < matrix->size * matrix->size; at++)
    matrix->scores[at] = at / matrix->size == at % matrix->size ? match : mismatch;
  return true;
}

static GmDtype narrowest_dtype(const Matrix *matrix) {
  for (int at = 0; at < matrix->size * matrix->size; at++)
    if (abs(matrix->scores[at]) > INT8_MAX)
      return GM_INT32;
  return GM_INT8;
}

bool matrix_input(Job *job, const Matrix *matrix, const int *codes, int size, Input *input) {
  GmDense values = {narrowest_dtype(matrix), 2, {size, size}, .fd = -1};
  void *scores = job_alloc_host(job, gm_dense_bytes(&values));
  if (!scores)
    return false;
  for (int at = 0; at < size * size; at++) {
    int row = codes ? codes[at / size] : at / size, column = codes ? codes[at % size] : at % size;
    if (row != NONE && row < matrix->size && column != NONE && column < matrix->size)
      gm_store_integer(values.dtype, scores, at, matrix->scores[row * matrix->size + column]);
  }
  values.data = scores;
  *input = (Input){input->name,           .dtype = values.dtype, .rank = 2,
                   .shape = {size, size}, .batch_axis = NONE,    .values = values};
  return true;
}

bool read_matrix_input(Job *job, GmText name_or_text, Input *input) {
  Matrix matrix;
  if (!read_matrix(job, name_or_text, &matrix))
    return false;
  if (matrix.code['X'] == NONE)
    return gm_fail(&job->error, GM_BAD_REQUEST,
                   "the matrix '%s' needs an X, to score the letters that it lacks; or send it as an array",
                   input->name);
  return matrix_input(job, &matrix, matrix.code, BYTE_VALUES, input);
}
