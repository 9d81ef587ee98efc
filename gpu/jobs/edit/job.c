// Edit distance and the longest common subsequence, as formulas for the wavefront engine.
#include "gpu/jobs/edit/bits.h"
#include "gpu/jobs/pairs/cigar.h"

#include <string.h>

static const char EDIT[] = "edge D = 0; D[i,-1] = i + 1; D[-1,j] = j + 1\n"
                           "D[i,j] = min(D[i-1,j-1] + (a[i] != b[j]), D[i-1,j] + 1, D[i,j-1] + 1)";

static const char LCS[] = "edge L = 0\n"
                          "L[i,j] = max(L[i-1,j-1] + (a[i] == b[j]), L[i-1,j], L[i,j-1])";

static CigarRules cigar_rules(const Editing *editing) {
  return (CigarRules){.has_no_substitutions = editing->is_lcs, .gives_path = true};
}

static bool plan(Job *job, void *state) {
  Editing *editing = state;
  Pairs *pairs = &editing->pairs;
  editing->is_lcs = pairs->is_largest = strcmp(job->method->name, "lcs") == 0;
  if (!pairs_read(job, pairs, "a", "b", 1))
    return false;
  for (const Input *input = pairs->whole.inputs; input < pairs->whole.inputs + 2; input++)
    if (gm_dtype_is_float(input->dtype))
      return gm_fail(&job->error, GM_BAD_REQUEST, "%s is %s, but %s takes letters or integer codes",
                     input->name, gm_dtype_name(input->dtype), job->method->name);
  return consider_bits(job, editing) && pairs_open(job, pairs, editing->is_lcs ? LCS : EDIT, GM_INT64) &&
         (!pairs->has_paths || reserve_cigars(job, pairs, cigar_rules(editing)));
}

static bool finish(Job *job, void *state) {
  const Editing *editing = state;
  return pairs_finish(job, state) &&
         (!editing->pairs.has_paths || write_cigars(job, state, cigar_rules(editing)));
}

const JobFamily edit_family = {"edit", sizeof(Editing),          plan,      pairs_advance,
                               finish, wavefront_describe_fault, pairs_free};
