// The --columns option: header names, numbers from 0 and a:b slices, separated by commas.
#ifndef GPUMAT_CLIENT_FORMATS_COLUMNS_H
#define GPUMAT_CLIENT_FORMATS_COLUMNS_H

#include "client/formats/heading.h"

typedef struct {
  int64_t *columns; // the caller frees it, even after a failure
  size_t count, capacity;
} Picks;

bool picks_add(const Source *source, Picks *picks, int64_t column);
bool picks_parse(const Source *source, const Heading *heading, int64_t width, Picks *picks);

#endif
