#include "gpu/jobs/wavefront/trapezoids.h"

#include "gpu/formula/analyse.h"
#include "gpu/jobs/wavefront/cell.h"

enum { FEWEST_THREADS = 192, MOST_THREADS = 256, NARROW_OVERLAP = 32, WIDE_OVERLAP = 64 };
enum { NEAR_ROWS = 4, MOST_TABLES = 4, FARTHEST = 8, MOST_PART_WORDS = 4 };
enum { MOST_WORDS_AHEAD = 16, MOST_UNROLLED = 400 };
enum { LEAST_COLUMNS = 768, MOST_INSTRUCTIONS = 300, COLUMNS_TO_BEAT_A_BLOCK = 512 };

// A grid takes the items one after another, while a block for each would take them side by side.
static bool repays(const Job *job, const Program *program) {
  int64_t columns = table_axis(program, !program->order.outer)->size;
  return columns >= LEAST_COLUMNS &&
         columns / COLUMNS_TO_BEAT_A_BLOCK >= job_planned_items(job, program->request.items) &&
         load_of_cell(program).instructions <= MOST_INSTRUCTIONS;
}

// A wider overlap halves the barriers, and costs little while the device has room for all the blocks.
static int rows_at_once(const Job *job, int64_t columns, int64_t sideways) {
  bool has_room = columns <= (int64_t)(MOST_THREADS - 2 * WIDE_OVERLAP) * 4 * job->device->processors;
  int overlap = has_room ? WIDE_OVERLAP : NARROW_OVERLAP, rows = overlap;
  while (rows * sideways > overlap)
    rows /= 2;
  return rows;
}

// A row takes less time in a smaller block, so the columns are spread over all multiprocessors.
static TeamPlan plan_blocks(const Job *job, int64_t columns, int64_t overlap) {
  int64_t processors = job->device->processors;
  int threads = FEWEST_THREADS;
  while (threads < MOST_THREADS && (threads - 2 * overlap) * processors < columns)
    threads += WARP;
  int64_t blocks = gm_min(gm_divide_up(columns, threads - 2 * overlap), 8 * processors);
  return (TeamPlan){TEAM_GRID, threads, blocks, blocks * threads, 1};
}

Trapezoids plan_trapezoids(const Job *job, const Program *program, int64_t rows_back, int64_t sideways) {
  if (job->executor != EXECUTOR_CUDA || program->window != NONE || rows_back >= NEAR_ROWS ||
      sideways > FARTHEST || table_number(program, program->array_count) > MOST_TABLES ||
      (job_forces_any_plan(job) ? !job_forces_plan(job, "trapezoids") : !repays(job, program)))
    return (Trapezoids){0};
  int64_t columns = table_axis(program, !program->order.outer)->size + 2; // with the margins
  int rows = rows_at_once(job, columns, sideways);
  Trapezoids plan = {rows,
                     (int)rows_back,
                     (int)sideways,
                     plan_blocks(job, columns, rows * sideways),
                     find_row_parts(program, MOST_PART_WORDS),
                     rows};
  double size = load_of_cell(program).code_size;
  while (plan.bunch > NEAR_ROWS &&
         (plan.bunch * plan.parts.words > MOST_WORDS_AHEAD || plan.bunch * size > MOST_UNROLLED))
    plan.bunch /= 2;
  return plan;
}

Operand near_element(const Program *program, const Statement *statement, const Expr *read) {
  Reach reach = read_reach(program->order, statement, read);
  return operand("NEAR(%d, %d, %d)", table_number(program, read->array), (int)reach.back[0],
                 (int)reach.back[1]);
}

static void print_load_near(const Program *program, const int *scratch, Text *out) {
  text_append(
      out, "INLINE void load_near(Item *it, i64 row, i64 column, bool is_stored, int turn, Value *near) {\n"
           "INDICES(row, column)\nconst Visit visit = {true, true, true, turn, near};\n");
  Printer printer = {program, out};
  for (int table = 0; table < program->array_count; table++) {
    if (!program->arrays[table].is_table)
      continue;
    Operand edge = print_table_edge(&printer, table);
    text_add(out, "NEAR(%d, 0, 0) = is_stored ? it->a%d[scratch_place(it, i0, i1)] : (Value)%s;\n",
             table_number(program, table), scratch[table], edge.text);
  }
  text_append(out, "}\n");
}

// How many rows at the start of the outer loop, or at its end, reach to the innermost that is singled out.
static int64_t fixed_rows(const Program *program, bool at_start) {
  int outer = program->order.outer;
  IndexBase base = at_start == (program->order.direction[outer] > 0) ? BASE_ZERO : BASE_END;
  int64_t rows = 0;
  for (const Statement *s = program->body; s; s = s->next) {
    IndexForm form = index_form(s->target->args[outer]);
    int64_t depth = 1 + (base == BASE_ZERO ? form.offset : -form.offset);
    rows = form.base == base && depth > rows ? depth : rows;
  }
  return rows;
}

void print_trapezoid_layout(const Program *program, const Trapezoids *trapezoids, const int *scratch,
                            Text *out) {
  text_add(out,
           "enum { NEAR_ROWS = %d, ROWS_BACK = %d, SIDEWAYS = %d, NEAR_TABLES = %d };\n"
           "enum { NEAR_LINE = BLOCK_THREADS + 2 * SIDEWAYS };\n"
           "#define NEAR(table, up, left) "
           "visit.near[((table) * NEAR_ROWS + (visit.turn - (up) & NEAR_ROWS - 1)) * NEAR_LINE - (left)]\n",
           NEAR_ROWS, trapezoids->rows_back, trapezoids->sideways,
           table_number(program, program->array_count));
  text_add(out, "enum { BUNCH = %d };\n#define LEADING_ROWS %lldLL\n#define TRAILING_ROWS %lldLL\n",
           trapezoids->bunch, (long long)fixed_rows(program, true), (long long)fixed_rows(program, false));
  print_load_near(program, scratch, out);
  print_hoisted(program, &trapezoids->parts, PARTS_OF_CELL, out);
}
