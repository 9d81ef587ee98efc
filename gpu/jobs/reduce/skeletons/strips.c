// The CPU's reduction. A unit is `piece_rows` rows of up to `across` columns, and belongs to one thread. Its
// summaries lie field by field in a strip, so that the loop over them vectorises. Where the columns are few
// (a row or a whole array has one), `down` rows, which are contiguous, are laid side by side in the strip.

#define DECLARE_ARRAY(Type, name) Type name[STRIP_CELLS];
typedef struct {
  SUMMARY_FIELDS(DECLARE_ARRAY)
} Strip;

INLINE Summary get_summary(const Strip *strip, int cell) {
  Summary summary;
#define GET_FIELD(Type, name) summary.name = strip->name[cell];
  SUMMARY_FIELDS(GET_FIELD)
  return summary;
}

INLINE void put_summary(Strip *strip, int cell, Summary summary) {
#define PUT_FIELD(Type, name) strip->name[cell] = summary.name;
  SUMMARY_FIELDS(PUT_FIELD)
}

INLINE Summary add_cell_at(const ReduceArgs *args, Summary summary, i64 flat, Index row) {
  return add_cell(args, summary, ((const Stored *)args->x)[flat],
                  MASKED ? ((const Mask *)args->mask)[flat] : 0, row);
}

// The strip's cells were all told the first of the rows that lie side by side.
INLINE Summary lowered(Summary summary, int rows) {
  IF_LEAST(summary.least_at += rows;)
  IF_GREATEST(summary.greatest_at += rows;)
  return summary;
}

INLINE Tally fold_unit(const ReduceArgs *args, i64 unit, Strip *RESTRICT strip, Tally tally) {
  i64 left = unit % args->tiles * args->across, piece = unit / args->tiles % args->pieces;
  i64 outer = unit / args->tiles / args->pieces, top = piece * args->piece_rows;
  i64 end = args->length - top < args->piece_rows ? args->length : top + args->piece_rows;
  int width = args->inner - left < args->across ? (int)(args->inner - left) : args->across;
  for (int cell = 0; cell < width * args->down; cell++)
    put_summary(strip, cell, no_cells());
  for (i64 row = top; row < end && !(COSTLY_WHERE && is_stopped(args->status)); row += args->down) {
    i64 first = (outer * args->length + row) * args->inner + left;
    int cells = width * (end - row < args->down ? (int)(end - row) : args->down);
    for (int cell = 0; cell < cells; cell++)
      put_summary(strip, cell, add_cell_at(args, get_summary(strip, cell), first + cell, (Index)row));
  }
  for (int column = 0; column < width; column++) {
    Summary summary = settle(get_summary(strip, column));
    for (int level = 1; level < args->down; level++)
      summary = merge_summaries(summary, lowered(settle(get_summary(strip, level * width + column)), level));
    tally = write_piece(args, piece, outer * args->inner + left + column, summary, tally);
  }
  return tally;
}

// Too short to repay a strip.
INLINE Tally fold_short_row(const ReduceArgs *args, i64 row, Tally tally) {
  Summary summary = no_cells();
  for (Index at = 0; at < args->length; at++)
    summary = add_cell_at(args, summary, row * args->length + at, at);
  return write_results(args, row, settle(summary), tally);
}

INLINE i64 share_start(i64 first, i64 end, int rank, const Threads *threads) {
  return first + (end - first) * rank / threads->count;
}

void strips(const ReduceArgs *given, const Threads *threads) {
  const ReduceArgs args = *given; // a copy, which no store can be thought to change
  Strip strip;
  Tally tally = args.tallies[threads->rank];
  bool short_rows = args.inner == 1 && args.down == 1 && args.pieces == 1;
  i64 end = share_start(args.first_unit, args.end_unit, threads->rank + 1, threads);
  for (i64 unit = share_start(args.first_unit, args.end_unit, threads->rank, threads);
       unit < end && !is_stopped(args.status); unit++)
    tally = short_rows ? fold_short_row(&args, unit, tally) : fold_unit(&args, unit, &strip, tally);
  args.tallies[threads->rank] = tally;
}

void merge(const ReduceArgs *args, const Threads *threads) {
  Tally tally = args->tallies[threads->rank];
  i64 outputs = args->outer * args->inner, end = share_start(0, outputs, threads->rank + 1, threads);
  for (i64 output = share_start(0, outputs, threads->rank, threads); output < end; output++) {
    Summary summary = no_cells();
    for (i64 piece = 0; piece < args->pieces; piece++)
      summary = merge_summaries(summary, *partial(args, piece, output));
    tally = write_results(args, output, summary, tally);
  }
  args->tallies[threads->rank] = tally;
}
