// The results of a batch's pieces, and how they become the result of the whole.
#ifndef GPUMAT_GPU_RUNTIME_PIECES_H
#define GPUMAT_GPU_RUNTIME_PIECES_H

#include "gpu/job.h"

// One more axis than a batch has, for the winners of a `top` that has only one partner to pick.
enum { MOST_RESULT_AXES = MOST_BATCH_AXES + 1 };

typedef struct {
  int64_t first[MOST_RESULT_AXES], count[MOST_RESULT_AXES];
  const GmValue *result;
} Piece;

// Which of a piece's results, counted row by row.
typedef struct {
  int piece;
  int64_t item;
} Source;

// With `top`, the last axis of `shape`, and of each piece's `count`, is that of the winners.
typedef struct {
  Job *job;
  Piece *pieces;
  int count, rank;
  int64_t shape[MOST_RESULT_AXES];
  Source *winners;  // with `top`: one for each item of the result
  int64_t *columns; // likewise
  int latest;       // the piece that was last found
} Joining;

// Adds the entries of the whole batch to the job's result.
void join_pieces(Job *job, Piece *pieces, int count);

// Sets `winners` and `columns` to the best of those that each piece picked.
bool pick_winners(Joining *joining);

// Where an item of the first `rank` axes lies in the piece, counted row by row; -1 if it lies outside.
int64_t place_in_piece(const Joining *joining, const Piece *piece, int rank, int64_t item);

// False, with no error, if the value is no dense array.
bool read_piece_array(const GmValue *value, GmDense *dense);

#endif
