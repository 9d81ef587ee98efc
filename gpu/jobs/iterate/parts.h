// A list of statements, cut where a multiplier takes a large product.
#ifndef GPUMAT_GPU_JOBS_ITERATE_PARTS_H
#define GPUMAT_GPU_JOBS_ITERATE_PARTS_H

#include "gpu/jobs/iterate/iterate.h"
#include "gpu/jobs/iterate/product.h"

// Statements and then a product. The statements may be none, and only the last part has no product.
typedef struct Part {
  Statement *statements;
  int target; // of the product
  Match match;
  struct Part *next;
} Part;

// Gives each large product in the list a statement of its own, which a multiplier can stand in for.
bool lift_products(Job *job, Iteration *iteration, Statement **list);

// The parts hold copies of the statements, since the list itself must stay whole for error messages.
Part *cut_into_parts(Job *job, const Iteration *iteration, const Statement *list);

Load load_of_parts(const Program *program, const Part *parts); // of the heaviest one's statements
bool prepare_parts(Sweeps *sweeps, const Part *parts);         // see prepare_sweeps

// Once the frame is open.
bool place_parts(Job *job, const Iteration *iteration, Part *parts);

// Enqueues the part's product for each item, but those marked in `skips`, which may be NULL.
bool multiply_items(Job *job, const Iteration *iteration, const Part *part, const unsigned char *skips);

#endif
