// Parameters that are typed out: flags, numbers, texts and lists.
#ifndef GPUMAT_CLIENT_CLI_VALUES_H
#define GPUMAT_CLIENT_CLI_VALUES_H

#include "client/cli/command.h"
#include "client/formats/number.h"
#include "client/lib/gpumat.h"

bool value_check(const GmParam *param, const char *text, GmError *error);
void value_write(const GmParam *param, const char *text, GpumatRequest *request); // once it has been checked

void value_write_number(GpumatRequest *request, const char *key, const Number *number); // integers stay exact

size_t list_count(const char *list);                             // of its comma-separated items
void list_write_names(GpumatRequest *request, const char *list); // as items of the open list

const char *choices_text(const GmParam *param, char *text, size_t size); // "a, b or c"

#endif
