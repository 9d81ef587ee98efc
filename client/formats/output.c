#include "client/formats/output.h"

#include "client/formats/npy.h"
#include "client/formats/number.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const endings[] = {[OUTPUT_NPY] = ".npy", [OUTPUT_CSV] = ".csv",   [OUTPUT_TSV] = ".tsv",
                                      [OUTPUT_TXT] = ".txt", [OUTPUT_JSON] = ".json", [OUTPUT_PNG] = ".png"};

static bool refuse(const Output *output, int number, GmError *error) {
  return gm_fail(error, GM_BAD_FILE, "cannot write %s: %s", output->path, strerror(number));
}

static bool find_format(Output *output, GmError *error) {
  const char *ending = strrchr(output->path, '.');
  for (output->format = 0; output->format <= OUTPUT_PNG; output->format++)
    if (ending && strcasecmp(ending, endings[output->format]) == 0)
      return true;
  return gm_fail(error, GM_BAD_FILE,
                 "cannot write %s: its name must end in .npy, .csv, .tsv, .txt, .json or .png", output->path);
}

// A replaced file keeps its permissions; a new one gets those that the umask leaves.
static mode_t mode_for(const char *path) {
  struct stat status;
  if (stat(path, &status) == 0)
    return status.st_mode & 0777;
  mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

static void discard(Output *output) {
  if (output->file)
    fclose(output->file);
  if (output->temporary[0])
    unlink(output->temporary);
  output->file = NULL;
  output->temporary[0] = '\0';
}

bool output_begin(Output *output, GmError *error) {
  const char *slash = strrchr(output->target, '/');
  int folder = slash ? (int)(slash + 1 - output->target) : 0;
  int length = snprintf(output->temporary, PATH_MAX, "%.*s.gpumat-XXXXXX", folder, output->target);
  errno = ENAMETOOLONG;
  int fd = length < PATH_MAX ? mkostemp(output->temporary, O_CLOEXEC) : -1;
  if (fd < 0) {
    output->temporary[0] = '\0';
    return refuse(output, errno, error);
  }
  (void)fchmod(fd, mode_for(output->target)); // some file systems have no permissions
  if ((output->file = fdopen(fd, "w")))
    return true;
  refuse(output, errno, error);
  close(fd);
  discard(output);
  return false;
}

bool output_prepare(Output *output, const char *path, GmError *error) {
  *output = (Output){.path = path};
  if (!find_format(output, error))
    return false;
  struct stat status;
  if (!realpath(path, output->target)) {
    if (errno != ENOENT)
      return refuse(output, errno, error);
    snprintf(output->target, PATH_MAX, "%s", path);
  } else if (stat(path, &status) != 0 || access(path, W_OK) != 0) {
    return refuse(output, errno, error);
  } else if (!S_ISREG(status.st_mode)) {
    return gm_fail(error, GM_BAD_FILE, "cannot write %s: it is there, and is not a plain file", path);
  }
  bool writable = output_begin(output, error);
  discard(output);
  return writable;
}

bool output_end(Output *output, GmError *error) {
  FILE *file = output->file;
  if (error->code == GM_OK) {
    if (fflush(file) == 0 && !ferror(file) && fdatasync(fileno(file)) == 0 &&
        rename(output->temporary, output->target) == 0)
      output->temporary[0] = '\0';
    else
      refuse(output, errno, error);
  }
  discard(output);
  return error->code == GM_OK;
}

void json_write_text(FILE *file, GmText text) {
  fputc('"', file);
  for (size_t k = 0; k < text.length; k++) {
    unsigned char byte = (unsigned char)text.bytes[k];
    if (byte == '"' || byte == '\\' || byte == '\n')
      fprintf(file, "\\%c", byte == '\n' ? 'n' : byte);
    else if (byte < ' ' || byte == 0x7f)
      fprintf(file, "\\u%04x", byte);
    else
      fputc(byte, file);
  }
  fputc('"', file);
}

// A real keeps a point or an exponent, so that a reader sees its type and the sign of a zero.
static void json_write_real(FILE *file, double value) {
  char text[NUMBER_TEXT_SIZE];
  number_format(value, GM_FLOAT64, text);
  fprintf(file, !isfinite(value) ? "\"%s\"" : strpbrk(text, ".e") ? "%s" : "%s.0", text);
}

// Writes the part of the array that starts at element *next and spans the axes from `axis` on.
static void write_nested(FILE *file, const GmDense *array, int axis, int64_t *next) {
  char text[NUMBER_TEXT_SIZE];
  if (axis < array->rank) {
    fputc('[', file);
    for (int64_t k = 0; k < array->shape[axis]; k++) {
      fputs(k ? ", " : "", file);
      write_nested(file, array, axis + 1, next);
    }
    fputc(']', file);
  } else if (gm_dtype_is_float(array->dtype)) {
    json_write_real(file, gm_load_real(array->dtype, array->data, (*next)++));
  } else if (array->dtype == GM_BOOL) {
    fputs(gm_load_integer(GM_BOOL, array->data, (*next)++) ? "true" : "false", file);
  } else {
    fputs(number_format_element(array->dtype, array->data, (*next)++, text), file);
  }
}

char output_separator(OutputFormat format) {
  return (char)(format == OUTPUT_CSV ? ',' : format == OUTPUT_TSV ? '\t' : ' ');
}

void output_row(FILE *file, OutputFormat format, const GmDense *array, int64_t from, int64_t count) {
  char text[NUMBER_TEXT_SIZE];
  for (int64_t k = 0; k < count; k++) {
    if (k)
      fputc_unlocked(output_separator(format), file);
    fputs_unlocked(number_format_element(array->dtype, array->data, from + k, text), file);
  }
  fputc('\n', file);
}

void output_array(FILE *file, OutputFormat format, const GmDense *array) {
  int64_t next = 0, width = array->rank > 1 ? array->shape[array->rank - 1] : 1;
  if (format == OUTPUT_NPY)
    npy_write(file, array);
  else if (format == OUTPUT_JSON)
    write_nested(file, array, 0, &next);
  else
    for (int64_t count = gm_dense_count(array); next < count && !ferror(file); next += width)
      output_row(file, format, array, next, width);
}
