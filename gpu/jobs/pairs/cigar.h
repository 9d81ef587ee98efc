// Paths through tables of letters, written as alignments.
#ifndef GPUMAT_GPU_JOBS_PAIRS_CIGAR_H
#define GPUMAT_GPU_JOBS_PAIRS_CIGAR_H

#include "gpu/jobs/pairs/pairs.h"

typedef struct {
  bool ignores_case;
  bool has_free_start;       // the letters before the path are left out, rather than a gap
  bool has_free_end;         // a last gap is left out
  bool has_no_substitutions; // unequal letters are a gap in each sequence
  bool gives_places;         // `start` and `end`
  bool gives_path;           // `path`: the positions that are paired up
} CigarRules;

// Writes `cigar`, and what the rules ask for.
bool write_cigars(Job *job, const Pairs *pairs, CigarRules rules);
bool reserve_cigars(Job *job, const Pairs *pairs, CigarRules rules); // what that takes

#endif
