// A reduction whose array passes through the GPU in windows: because it does not fit, or so that one window
// is folded while the next arrives. The result has the bits that folding the array in place would give.
#ifndef GPUMAT_GPU_JOBS_REDUCE_WINDOWS_H
#define GPUMAT_GPU_JOBS_REDUCE_WINDOWS_H

#include "gpu/jobs/reduce/reduce.h"

typedef struct Windows Windows;

bool windows_repay(const Job *job, const Reduction *reduction);

// Takes the memory for the inputs, the results and the partial results. NULL on failure.
Windows *windows_open(Job *job, const Reduction *reduction, const Plan *plan, ReduceArgs *args,
                      void *results[QUANTITIES]);
bool windows_results_are_on_host(const Windows *windows);

// Each slice calls this first. True if it has only loaded a window, and is to launch nothing.
bool windows_load_first(Job *job, Windows *windows);

// Points the arguments at the window that is loaded. True if it is the last one of its outputs.
bool windows_aim(const Windows *windows, ReduceArgs *args);

// Once its kernels are launched: moves to the next window and loads that. False if there is none.
bool windows_move_on(Job *job, Windows *windows);

// After a slice: if that has finished some outputs, brings them to the results and says so.
bool windows_collect(Job *job, Windows *windows);

#endif
