#include "gpu/jobs/pairs/cigar.h"

#include "gpu/jobs/matrix/matrix.h"

typedef struct {
  Job *job;
  const Pairs *pairs;
  CigarRules rules;
  Input sides[2]; // with `top`, the winners' items
  const void *letters[2];
  int64_t *starts, *ends;
  Path *paired;
  PathStep *next_paired;
} Report;

// One alignment, as it is written.
typedef struct {
  Text text;
  char operation; // of the run that is still open
  int64_t run;
  int64_t first[2]; // where the pair's sequences start among their inputs' letters
  int64_t at[2];    // the letters before these are in the text or the run
} Cigar;

// A batch has millions of runs, and printf would take longer than finding them did.
static void end_run(Cigar *cigar) {
  if (cigar->run == 0)
    return;
  char run[24], *start = run + sizeof run;
  *--start = '\0';
  *--start = cigar->operation;
  for (; cigar->run > 0; cigar->run /= 10)
    *--start = (char)('0' + cigar->run % 10);
  text_append(&cigar->text, start);
}

static void add(Cigar *cigar, char operation, int64_t count) {
  if (count == 0)
    return;
  if (operation != cigar->operation)
    end_run(cigar);
  cigar->operation = operation;
  cigar->run += count;
  cigar->at[0] += operation == 'D' ? 0 : count;
  cigar->at[1] += operation == 'I' ? 0 : count;
}

static void add_gaps_up_to(Cigar *cigar, int64_t i, int64_t j) {
  add(cigar, 'I', i - cigar->at[0]);
  add(cigar, 'D', j - cigar->at[1]);
}

static int64_t first_letter(const Report *report, int side, int64_t pair) {
  const Input *input = &report->sides[side];
  int64_t item = input->batch_axis == NONE ? 0
                 : report->pairs->has_top  ? pair
                                           : item_of_pair(report->pairs, side, pair);
  return item_start(input, item);
}

static int64_t letter(const Report *report, int side, int64_t at) {
  GmDtype dtype = report->sides[side].dtype;
  int64_t value = dtype == GM_UINT8 ? ((const uint8_t *)report->letters[side])[at]
                                    : gm_load_integer(dtype, report->letters[side], at);
  return report->rules.ignores_case ? upper_case((int)value) : value;
}

static void add_move(Report *report, int64_t pair, Cigar *cigar, PathStep from, PathStep to) {
  bool is_diagonal = to.i != from.i && to.j != from.j;
  bool is_equal =
      is_diagonal && letter(report, 0, cigar->first[0] + to.i) == letter(report, 1, cigar->first[1] + to.j);
  if (report->rules.has_no_substitutions && !is_equal)
    return;
  add_gaps_up_to(cigar, to.i + !is_diagonal, to.j + !is_diagonal);
  add(cigar, is_equal ? '=' : 'X', is_diagonal);
  if (is_diagonal && report->rules.gives_path) {
    *report->next_paired++ = to;
    report->paired[pair].count++;
  }
}

// A path that starts inside the table does so at a cell that scores nothing, and is no part of the alignment.
static void follow_path(Report *report, int64_t pair, Cigar *cigar) {
  const Path *path = &pairs_paths(report->pairs)[pair];
  PathStep from = path->origin.table == NONE && path->count > 0 ? path->steps[0] : path->origin;
  int64_t *start = report->starts + 2 * pair;
  if (report->rules.has_free_start) {
    start[0] = cigar->at[0] = from.i + 1;
    start[1] = cigar->at[1] = from.j + 1;
  }
  if (!report->rules.has_no_substitutions)
    add_gaps_up_to(cigar, from.i + 1, from.j + 1);
  report->paired[pair].steps = report->next_paired;
  for (int64_t at = 0; at < path->count; from = path->steps[at++])
    add_move(report, pair, cigar, from, path->steps[at]);
  add_gaps_up_to(cigar, from.i + 1, from.j + 1);
}

static void write_cigar(Report *report, int64_t pair) {
  Cigar cigar = {.first = {first_letter(report, 0, pair), first_letter(report, 1, pair)}};
  follow_path(report, pair, &cigar);
  if (report->rules.has_free_end && (cigar.operation == 'I' || cigar.operation == 'D')) {
    cigar.at[cigar.operation == 'D'] -= cigar.run;
    cigar.run = 0;
  }
  end_run(&cigar);
  for (int side = 0; side < 2; side++)
    if (cigar.text.length > 0)
      report->ends[2 * pair + side] = cigar.at[side];
    else
      report->starts[2 * pair + side] = 0;
  if (cigar.text.failed)
    gm_fail_memory(&report->job->error);
  gm_write_string(&report->job->reply, cigar.text.length > 0 ? cigar.text.bytes : "");
  text_free(&cigar.text);
}

static void write_nested(Report *report, int rank, const int64_t *shape, int64_t *pair) {
  if (rank == 0) {
    write_cigar(report, (*pair)++);
    return;
  }
  gm_write_list(&report->job->reply, (size_t)shape[0]);
  for (int64_t at = 0; at < shape[0]; at++)
    write_nested(report, rank - 1, shape + 1, pair);
}

static bool fetch_letters(Report *report, int side) {
  Input *input = &report->sides[side];
  *input = report->pairs->given[side];
  if (report->pairs->has_top && !take_winners(report->job, report->pairs, side, input))
    return false;
  report->letters[side] = job_downloaded(report->job, input->on_device, gm_dense_bytes(&input->values));
  return job_ok(report->job);
}

// A run of one letter takes two characters.
bool reserve_cigars(Job *job, const Pairs *pairs, CigarRules rules) {
  double count = (double)pairs_result_count(pairs), steps = path_reckoned_steps(pairs->tracer);
  double place_bytes = count * 2 * 8;
  for (const Input *input = pairs->given; input < pairs->given + 2; input++)
    if (!pairs->has_top)
      job_reserve(job, 0, (double)gm_dense_bytes(&input->values));
    else if (reserve_winners(job, pairs, input))
      job_reserve(job, 0, winners_bytes(pairs, input));
  job_reserve(job, 0, 2 * place_bytes + count * sizeof(Path) + 2 * steps);
  for (int place = 0; place < 2 && rules.gives_places; place++)
    job_reserve_result(job, place_bytes);
  if (rules.gives_path && job_reserve(job, 0, steps * sizeof(PathStep)))
    reserve_written_paths(job, pairs->tracer);
  return job_ok(job);
}

bool write_cigars(Job *job, const Pairs *pairs, CigarRules rules) {
  GmDense shape = pairs_result_shape(pairs);
  int64_t count = gm_dense_count(&shape), steps = 0;
  for (int64_t pair = 0; rules.gives_path && pair < count; pair++)
    steps += pairs_paths(pairs)[pair].count;
  Report report = {job,
                   pairs,
                   rules,
                   .starts = job_alloc_host(job, count * 2 * 8),
                   .ends = job_alloc_host(job, count * 2 * 8),
                   .paired = job_alloc_host(job, count * (int64_t)sizeof(Path)),
                   .next_paired = job_alloc_host(job, steps * (int64_t)sizeof(PathStep))};
  if (!fetch_letters(&report, 0) || !fetch_letters(&report, 1))
    return false;
  job_result(job, "cigar");
  write_nested(&report, shape.rank, shape.shape, &(int64_t){0});
  if (rules.gives_places) {
    write_for_each_pair(job, pairs, "start", report.starts, 2);
    write_for_each_pair(job, pairs, "end", report.ends, 2);
  }
  if (rules.gives_path && job_result(job, "path"))
    write_paths(job, report.paired, shape.rank, shape.shape);
  return job_ok(job);
}
