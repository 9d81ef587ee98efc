// A program's arrays in device memory, and their way back into the reply.
#ifndef GPUMAT_GPU_JOBS_STATEMENT_STORAGE_H
#define GPUMAT_GPU_JOBS_STATEMENT_STORAGE_H

#include "gpu/formula/program.h"
#include "gpu/job.h"

// The bytes of `copies` items' storage; -1, which job_alloc refuses, if that overflows.
int64_t array_bytes(const Program *program, int index, int64_t copies);

// Fills in the frame, and gives memory to each array that has none yet. Those that the user assigns start as
// zeros, unless an input or a wavefront overwrites them.
bool open_frame(Job *job, const Program *program, int64_t teams, Frame *frame);

// Writes an array of every item: as one array, or as nested lists if their shapes differ.
bool write_array(Job *job, const Program *program, const Frame *frame, int array);
bool reserve_array(Job *job, const Program *program, int array); // what that takes

// The shape of a result that has one number for each item.
GmDense batch_shaped(const Program *program, GmDtype dtype, const void *data);

#endif
