#include "protocol/table/rows.h"

// clang-format off
#define SEQUENCE_PARAMS \
  {"a", GM_PARAM_ARRAY, GM_REQUIRED | GM_POSITIONAL, "a sequence, or one in each row"}, \
  {"b", GM_PARAM_ARRAY, GM_POSITIONAL, "the sequences to compare with", "a"}, \
  {"top", GM_PARAM_INTEGER, GM_POSITIVE, "return only this many best partners of each sequence"}, \
  {"pairs", GM_PARAM_CHOICE, 0, "every row with every row, or row by row", "all", GM_CHOICES("all", "zip")}, \
  {"path", GM_PARAM_FLAG, 0, "also return the alignment"}

#define SEQUENCE_RESULTS \
  {"index", "with `top`: the partners' rows, best first"}, \
  {"cigar", "with `path`: runs of = (same), X (differs), I (only in a) and D (only in b)"}
// clang-format on

static const GmParam plain_params[] = {SEQUENCE_PARAMS, {NULL}};

static const GmParam align_params[] = {
    SEQUENCE_PARAMS,
    {"mode", GM_PARAM_CHOICE, 0, "the best stretches, the whole of both, or the whole with free end gaps",
     "local", GM_CHOICES("local", "global", "semiglobal")},
    {"matrix", GM_PARAM_TEXT, 0,
     "blosum45, 50, 62, 80 or 90; pam30, 70 or 250; or the text of an NCBI matrix file", "blosum62"},
    {"match", GM_PARAM_INTEGER, 0, "in place of a matrix: the score of two equal letters"},
    {"mismatch", GM_PARAM_INTEGER, 0, "the score of two unequal letters, with its sign"},
    {"gap_open", GM_PARAM_INTEGER, GM_NOT_NEGATIVE, "the cost of a gap's first letter", "11"},
    {"gap_extend", GM_PARAM_INTEGER, GM_NOT_NEGATIVE, "the cost of each further letter of a gap", "1"},
    {NULL},
};

static const GmResultKey edit_results[] = {
    {"value", "the fewest insertions, deletions and substitutions"},
    SEQUENCE_RESULTS,
    {"path", "with `path`: the positions that = and X pair up"},
    {NULL},
};

static const GmResultKey lcs_results[] = {
    {"value", "the length of the longest common subsequence"},
    SEQUENCE_RESULTS,
    {"path", "with `path`: the positions of the common letters"},
    {NULL},
};

static const GmResultKey align_results[] = {
    {"value", "the score"},
    SEQUENCE_RESULTS,
    {"start", "with `path`: where the alignment starts, in a and in b"},
    {"end", "with `path`: the positions just after it"},
    {NULL},
};

const GmMethod gm_sequence_methods[] = {
    {"edit", "edit", "Count the edits between sequences (Levenshtein distance)",
     "gpumat edit --text kitten sitting", plain_params, edit_results},
    {"lcs", "edit", "Find the longest common subsequence", "gpumat lcs old.fa new.fa", plain_params,
     lcs_results},
    {"align", "align", "Align sequences, with affine gap costs",
     "gpumat align query.fa proteins.fa --top 10 --path", align_params, align_results},
    {NULL},
};
