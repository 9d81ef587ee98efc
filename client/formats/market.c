#include "client/formats/market.h"

#include "client/formats/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char BLANKS[] = " \t", BREAKS[] = " \t\r\n";

typedef struct {
  int32_t row, column;
  double value;
} Entry;

typedef struct {
  const Source *source;
  const char *at;
  bool is_array, is_pattern;
  int mirror; // what an entry is multiplied by across the diagonal; 0 for a general matrix
  int64_t rows, columns, declared;
  Entry *entries;
  size_t count, capacity;
} Market;

#define REFUSE(m, ...) source_fail((m)->source, source_line((m)->source, (m)->at), 0, __VA_ARGS__)

// Some programs write one % for the two.
static const char *after_banner(const Source *source) {
  const char *start = source->bytes + strspn(source->bytes, BREAKS), *name = start + strspn(start, "% ");
  return *start == '%' && strncasecmp(name, "MatrixMarket", 12) == 0 ? name + 12 : NULL;
}

bool market_matches(const Source *source) { return after_banner(source) != NULL; }

static int shown_word(const Market *m) {
  size_t length = strcspn(m->at, BREAKS);
  return length < 60 ? (int)length : 60;
}

static bool take_word(Market *m, const char *word) {
  m->at += strspn(m->at, BLANKS);
  if (strcspn(m->at, BREAKS) != strlen(word) || strncasecmp(m->at, word, strlen(word)) != 0)
    return false;
  m->at += strlen(word);
  return true;
}

static bool read_banner(Market *m) {
  if (!take_word(m, "matrix") || !((m->is_array = take_word(m, "array")) || take_word(m, "coordinate")))
    return REFUSE(m, "the banner must go on with 'matrix coordinate' or 'matrix array'");
  if (take_word(m, "complex"))
    return REFUSE(m, "the matrix is complex; only real ones can be read");
  if (!take_word(m, "real") && !take_word(m, "double") && !take_word(m, "integer") &&
      !take_word(m, "unsigned-integer") && (m->is_array || !(m->is_pattern = take_word(m, "pattern"))))
    return REFUSE(m, "the banner has '%.*s' where real, integer or (with coordinate) pattern belongs",
                  shown_word(m), m->at);
  m->mirror = take_word(m, "symmetric") || take_word(m, "hermitian") ? 1
              : take_word(m, "skew-symmetric")                       ? -1
                                                                     : 0;
  if (!m->mirror && !take_word(m, "general"))
    return REFUSE(m, "the banner has '%.*s' where general, symmetric or skew-symmetric belongs",
                  shown_word(m), m->at);
  m->at += strcspn(m->at, "\r\n");
  return true;
}

// Passes blank lines and comments; false at the end of the file.
static bool find_data(Market *m) {
  for (m->at += strspn(m->at, BREAKS); *m->at == '%'; m->at += strspn(m->at, BREAKS))
    m->at += strcspn(m->at, "\r\n");
  return m->at < m->source->bytes + m->source->size;
}

static bool take_number(Market *m, const char *what, Number *number) {
  m->at += strspn(m->at, BLANKS);
  const char *end = number_scan(m->at, '.', number);
  if (end && *end == ',') // from a program that wrote in its locale
    end = number_scan(m->at, ',', number);
  if (!end || !strchr(BREAKS, *end))
    return shown_word(m) ? REFUSE(m, "'%.*s' is not a number", shown_word(m), m->at)
                         : REFUSE(m, "the line lacks its %s", what);
  m->at = end;
  return !number->is_integer || number->magnitude <= UINT64_C(1) << 53 || strcmp(what, "value") != 0 ||
         (number->real < 0x1p64 && (uint64_t)fabs(number->real) == number->magnitude) ||
         REFUSE(m, "float64 would round this whole number; write it with a decimal point if that will do");
}

static bool take_whole(Market *m, const char *what, int64_t least, int64_t most, int64_t *value) {
  Number number;
  if (!take_number(m, what, &number))
    return false;
  if (!(number.real >= (double)least && number.real <= (double)most && number.real == floor(number.real)))
    return REFUSE(m, "the %s is %.15g, but must be a whole number from %" PRId64 " to %" PRId64, what,
                  number.real, least, most);
  *value = (int64_t)number.real;
  return true;
}

static bool end_line(Market *m) {
  m->at += strspn(m->at, BLANKS);
  return strchr("\r\n%", *m->at) ||
         REFUSE(m, "'%.*s' is more than the banner calls for on a line", shown_word(m), m->at);
}

static bool read_size(Market *m) {
  if (!find_data(m))
    return REFUSE(m, "the line with the size is missing");
  if (!take_whole(m, "count of rows", 0, INT32_MAX - 1, &m->rows) ||
      !take_whole(m, "count of columns", 0, INT32_MAX - 1, &m->columns) ||
      (!m->is_array && !take_whole(m, "count of entries", 0, INT32_MAX - 1, &m->declared)) || !end_line(m))
    return false;
  if (m->is_array)
    m->declared = m->mirror ? m->rows * (m->rows + m->mirror) / 2 : m->rows * m->columns;
  return !m->mirror || m->rows == m->columns || REFUSE(m, "a symmetric matrix must be square");
}

static bool refuse_count(const Market *m, int64_t found) {
  return source_fail(m->source, 0, 0, "its size calls for %" PRId64 " entries, but there are %s%" PRId64,
                     m->declared, found > m->declared ? "more than " : "",
                     found > m->declared ? m->declared : found);
}

// ---- Arrays: column by column, and only the lower triangle if symmetric

static bool read_array(Market *m, Input *input) {
  if (m->declared > (int64_t)m->source->size)
    return source_fail(m->source, 0, 0, "it is too short for its %" PRId64 " entries", m->declared);
  double *cells = input->memory = calloc((size_t)(m->rows * m->columns) + 1, sizeof *cells);
  if (!cells)
    return gm_fail_memory(m->source->error);
  input->values = (GmDense){GM_FLOAT64, 2, {m->rows, m->columns}, .data = cells, .fd = -1};
  int64_t found = 0;
  for (int64_t column = 0; column < m->columns && m->rows > 0; column++)
    for (int64_t row = m->mirror ? column + (m->mirror < 0) : 0; row < m->rows; row++, found++) {
      Number number;
      if (!find_data(m))
        return refuse_count(m, found);
      if (!take_number(m, "value", &number))
        return false;
      cells[row * m->columns + column] = number.real;
      if (m->mirror)
        cells[column * m->columns + row] = m->mirror * number.real;
    }
  return !find_data(m) || refuse_count(m, found + 1);
}

// ---- Coordinates

// A symmetric file may list either triangle. With both, each entry would count twice.
static bool check_side(Market *m, Entry entry, int *side) {
  int own = (entry.row > entry.column) - (entry.row < entry.column);
  if (m->mirror < 0 && own == 0 && entry.value != 0)
    return REFUSE(m, "a skew-symmetric matrix has only 0 on its diagonal");
  if (m->mirror && own * *side < 0)
    return REFUSE(m, "a symmetric file lists one triangle, but this has entries in both; if it lists every "
                     "entry, write general in the banner");
  *side = own ? own : *side;
  return true;
}

static bool read_entries(Market *m) {
  int64_t found = 0;
  for (int side = 0; found <= m->declared && find_data(m); found++) {
    int64_t row = 0, column = 0;
    Number number = {.real = 1};
    if (!take_whole(m, "row", 1, m->rows, &row) || !take_whole(m, "column", 1, m->columns, &column) ||
        (!m->is_pattern && !take_number(m, "value", &number)) || !end_line(m))
      return false;
    Entry entry = {(int32_t)row - 1, (int32_t)column - 1, number.real};
    if (!check_side(m, entry, &side) ||
        !source_reserve(m->source, &m->entries, &m->capacity, m->count + 2, sizeof entry))
      return false;
    m->entries[m->count++] = entry;
    if (m->mirror && row != column)
      m->entries[m->count++] = (Entry){entry.column, entry.row, m->mirror * entry.value};
  }
  return found == m->declared || refuse_count(m, found);
}

// The daemon sorts each row, and adds the entries of one cell.
static bool sort_by_row(const Market *m, Input *input) {
  int64_t *starts = input->offsets = calloc((size_t)m->rows + 2, sizeof *starts);
  double *values = input->memory = calloc(m->count + 1, sizeof *values);
  if (!(input->indices = calloc(m->count + 1, sizeof *input->indices)) || !starts || !values)
    return gm_fail_memory(m->source->error);
  for (size_t k = 0; k < m->count; k++)
    starts[m->entries[k].row + 2]++;
  for (int64_t row = 2; row <= m->rows; row++)
    starts[row] += starts[row - 1];
  for (size_t k = 0; k < m->count; k++) {
    int64_t place = starts[m->entries[k].row + 1]++;
    input->indices[place] = m->entries[k].column;
    values[place] = m->entries[k].value;
  }
  input->values = (GmDense){GM_FLOAT64, 1, {(int64_t)m->count}, .data = values, .fd = -1};
  input->row_count = m->rows;
  input->column_count = m->columns;
  return true;
}

static bool spread(const Market *m, Input *input) {
  double *cells = input->memory = calloc((size_t)(m->rows * m->columns) + 1, sizeof *cells);
  if (!cells)
    return gm_fail_memory(m->source->error);
  for (size_t k = 0; k < m->count; k++)
    cells[m->entries[k].row * m->columns + m->entries[k].column] += m->entries[k].value;
  input->values = (GmDense){GM_FLOAT64, 2, {m->rows, m->columns}, .data = cells, .fd = -1};
  return true;
}

bool market_read(Source *source, Input *input) {
  const InputOptions *options = source->options;
  if (options->columns || options->first_line || options->last_line)
    return source_fail(source, 0, 0, "a Matrix Market file is read whole; leave out --columns and --lines");
  Market m = {source, after_banner(source)};
  if (!read_banner(&m) || !read_size(&m))
    return false;
  bool is_vector = !options->two_axes && (m.rows == 1 || m.columns == 1);
  bool done =
      m.is_array ? read_array(&m, input) : read_entries(&m) && (is_vector ? spread : sort_by_row)(&m, input);
  free(m.entries);
  if (done && is_vector) {
    input->values.shape[0] *= input->values.shape[1];
    input->values.rank = 1;
  }
  return done;
}
