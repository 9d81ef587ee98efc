// The arguments of path kernels. Compiled into the worker and into those kernels.
//
// Each pair is along the outer loop (rows), then the inner (columns). A place counts cells in the loops'
// order from the margin before the table, so the table itself starts at place 1.
#ifndef GPUMAT_GPU_JOBS_PATH_ARGUMENTS_H
#define GPUMAT_GPU_JOBS_PATH_ARGUMENTS_H

enum { MAX_GATHERED = 16 };

// A rectangle of tiles, and where one pass over it leaves its results. A line holds what each tile of one row
// or column of tiles needs from those before it.
typedef struct {
  long long first[2], count[2]; // of the tiles that are computed
  long long room[2];            // the most tiles that its memory is laid out for
  long long every;              // tiles between the lines that are kept; line 0 serves all others in turn
  long long line_count[2];
  char *lines[2];  // for each item
  char *inputs[2]; // the lines before its first tiles
  int keeps_tiles;
} Level;

typedef struct {
  PathStep at; // the next step; once it is done, the origin
  int is_done;
  long long count; // of its steps so far
  long long start; // where they go when they are packed
} Walker;

typedef struct {
  Work work;                       // its items are the tiles of one diagonal, of all slots
  const long long *items;          // in the order of tracing; NULL if that is their own
  long long first_position, slots; // the items at hand
  long long tile[2];
  long long narrow_limit; // a plain tile whose borders are all smaller is computed in 32 bits
  Level level;
  char *tiles;                   // the level's, or one for each team
  long long diagonal, first_row; // in tiles, within the level
  // Where checkpoints are used, the cells that `return` reads are gathered first.
  char *gathered[MAX_GATHERED];
  long long gather_first[2], gather_count[2];
  char *gather_to;
  const long long *coords;
  Walker *walkers;
  PathStep *steps;      // last to first: by step, then by slot
  PathStep *packed;     // first to last: path after path
  long long most_steps; // that a walker has when this launch ends
  int is_start;
} Tracing;

#endif
