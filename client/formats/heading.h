// Finds where a table's data begins, below its titles and its header, and what its columns are called.
#ifndef GPUMAT_CLIENT_FORMATS_HEADING_H
#define GPUMAT_CLIENT_FORMATS_HEADING_H

#include "client/formats/cells.h"
#include "client/formats/source.h"

typedef struct {
  int64_t width; // the usual number of cells in a row
  char **names;  // NULL if there is no header; free it with names_free
  int64_t name_count;
} Heading;

// Leaves the cursor before the first row of data.
bool heading_read(const Source *source, Cursor *cursor, Heading *heading);
void names_free(char **names, int64_t count);

#endif
