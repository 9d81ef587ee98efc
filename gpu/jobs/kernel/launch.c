#include "gpu/jobs/kernel/launch.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_BLOCK_THREADS = 1024, MOST_BLOCK_DEPTH = 64, MOST_GRID_HEIGHT = 65535 };
enum {
  ILLEGAL_ADDRESS = 700,
  ASSERTION = 710,
  ILLEGAL_INSTRUCTION = 715,
  MISALIGNED_ADDRESS = 716,
  WRONG_ADDRESS_SPACE = 717,
  LAUNCH_FAILURE = 719
};

void error_append(GmError *error, const char *format, ...) {
  size_t used = strlen(error->message);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error->message + used, sizeof error->message - used, format, arguments);
  va_end(arguments);
  error->message[gm_utf8_prefix(gm_text_of(error->message))] = '\0';
}

static void explain_refusal(Job *job, const Function *function, Geometry geometry) {
  GmError *error = &job->error;
  long long threads = axes_product(geometry.block), room = job->device->shared_bytes_per_block;
  if (threads > MOST_BLOCK_THREADS)
    error_append(error, "\nA block has %lld threads, and the most is %d; use more blocks instead.", threads,
                 MOST_BLOCK_THREADS);
  else if (geometry.block[2] > MOST_BLOCK_DEPTH)
    error_append(error, "\nA block has %u threads along z, and the most is %d.", geometry.block[2],
                 MOST_BLOCK_DEPTH);
  else if (threads > function->most_threads)
    error_append(error,
                 "\nA block has %lld threads, but this kernel's %d registers a thread, or its "
                 "__launch_bounds__, allow %d.",
                 threads, function->registers, function->most_threads);
  if (geometry.grid[0] > INT32_MAX || geometry.grid[1] > MOST_GRID_HEIGHT ||
      geometry.grid[2] > MOST_GRID_HEIGHT)
    error_append(error, "\nA grid may have %d blocks along x, but only %d along y or z.", INT32_MAX,
                 MOST_GRID_HEIGHT);
  if (function->shared_bytes + geometry.shared_bytes > (size_t)room)
    error_append(error, "\nA block asks for %zu bytes of shared memory, and the most is %lld.",
                 function->shared_bytes + geometry.shared_bytes, room);
}

static void explain_stray_access(GmError *error, Geometry geometry, const Arguments *arguments) {
  error_append(
      error,
      "\nThe likely cause is an index that is not checked against its array's length: %.0f threads ran",
      (double)axes_product(geometry.grid) * (double)axes_product(geometry.block));
  const Argument *shortest = NULL;
  for (const Argument *argument = arguments->items; argument < arguments->items + arguments->count;
       argument++)
    if (argument_is_array(argument) &&
        (!shortest || gm_dense_count(&argument->array) < gm_dense_count(&shortest->array)))
      shortest = argument;
  if (shortest)
    error_append(error, ", and argument %d has %lld elements", (int)(shortest - arguments->items),
                 (long long)gm_dense_count(&shortest->array));
  error_append(error, ". Dynamic shared memory has %zu bytes.", geometry.shared_bytes);
}

void explain_failed_launch(Job *job, const Function *function, Geometry geometry,
                           const Arguments *arguments) {
  GmError *error = &job->error;
  int number = error->cuda.number;
  if (!error->cuda.sticky)
    explain_refusal(job, function, geometry);
  else if (number == ILLEGAL_ADDRESS || number == WRONG_ADDRESS_SPACE || number == LAUNCH_FAILURE)
    explain_stray_access(error, geometry, arguments);
  else if (number == MISALIGNED_ADDRESS)
    error_append(error,
                 "\nThe likely cause is a pointer cast to a wider type, such as float4, at an odd element.");
  else if (number == ILLEGAL_INSTRUCTION)
    error_append(error, "\nThe likely cause is a barrier or shuffle that only some of its threads reach.");
  if (error->cuda.sticky && number != ASSERTION && !gm_bool(gm_get(job->params, "sanitize"), false))
    error_append(error, " `sanitize` finds the line.");
}
