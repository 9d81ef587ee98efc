#include "gpu/jobs/wavefront/trapezoids.h"

#include "gpu/formula/analyse.h"

enum { THREADS = 256, OVERLAP = 32, NEAR_ROWS = 4, MOST_TABLES = 4, FARTHEST = 8 };
enum { LEAST_COLUMNS = 768, MOST_INSTRUCTIONS = 300, COLUMNS_TO_BEAT_A_BLOCK = 512 };

// A grid takes the items one after another, while a block for each would take them side by side.
static bool repays(const Job *job, const Program *program) {
  int64_t columns = table_axis(program, !program->order.outer)->size;
  return columns >= LEAST_COLUMNS &&
         columns / COLUMNS_TO_BEAT_A_BLOCK >= job_planned_items(job, program->request.items) &&
         load_of_cell(program).instructions <= MOST_INSTRUCTIONS;
}

Trapezoids plan_trapezoids(const Job *job, const Program *program, int64_t rows_back, int64_t sideways) {
  if (job->executor != EXECUTOR_CUDA || program->window != NONE || rows_back >= NEAR_ROWS ||
      sideways > FARTHEST || table_number(program, program->array_count) > MOST_TABLES ||
      (job_forces_any_plan(job) ? !job_forces_plan(job, "trapezoids") : !repays(job, program)))
    return (Trapezoids){0};
  int rows = OVERLAP;
  while (rows * sideways > OVERLAP)
    rows /= 2;
  int64_t owned = THREADS - 2 * sideways * rows, most = 8LL * job->device->processors;
  int64_t blocks = (table_axis(program, !program->order.outer)->size + 2 + owned - 1) / owned;
  blocks = blocks < most ? blocks : most;
  return (Trapezoids){rows, (int)rows_back, (int)sideways, {TEAM_GRID, THREADS, blocks, blocks * THREADS, 1}};
}

Operand near_element(const Program *program, const Statement *statement, const Expr *read) {
  Reach reach = read_reach(program->order, statement, read);
  return operand("NEAR(%d, %d, %d)", table_number(program, read->array), (int)reach.back[0],
                 (int)reach.back[1]);
}

static bool is_own_index(const Expr *index) {
  return index->op == OP_VARIABLE && index->variables->slot < MAX_AXES;
}

// Loads each input that has a new element for every cell, or for every row.
static bool print_touch(const Expr *read, void *context) {
  Printer *printer = context;
  bool suits = read->op == OP_READ && printer->program->arrays[read->array].storage == ARRAY_INPUT &&
               expr_index_mask(read) >> printer->program->order.outer & 1;
  for (int axis = 0; suits && axis < read->count / 2; axis++)
    suits = is_own_index(read->args[axis]) && index_is_inside(printer->program, read, axis);
  if (suits) {
    Operand element = print_expr(printer, read);
    text_add(printer->out, "sum += (f32)%s;\n", element.text);
  }
  return false;
}

void print_trapezoid_layout(const Program *program, const Trapezoids *trapezoids, const int *scratch,
                            Text *out) {
  text_add(out,
           "typedef %s Value;\n#define FRONTS_AT_ONCE %d\n#define NEAR_ROWS %d\n#define ROWS_BACK "
           "%d\n#define SIDEWAYS %d\n"
           "#define NEAR_LINE (BLOCK_THREADS + 2 * SIDEWAYS)\n#define NEAR_TABLES %d\n"
           "#define NEAR(table, up, left) near[((table) * NEAR_ROWS + ((int)row - (up) & NEAR_ROWS - 1)) * "
           "NEAR_LINE - (left)]\n",
           storage_name(program->dtype), trapezoids->rows ? trapezoids->rows : 1, NEAR_ROWS,
           trapezoids->rows_back, trapezoids->sideways, table_number(program, program->array_count));
  if (!trapezoids->rows)
    return;
  text_append(out,
              "INLINE void load_near(Item *it, i64 row, i64 column, Value *near) {\nINDICES(row, column)\n");
  for (int table = 0; table < program->array_count; table++)
    if (program->arrays[table].is_table)
      text_add(out, "NEAR(%d, 0, 0) = it->a%d[scratch_place(it, i0, i1)];\n", table_number(program, table),
               scratch[table]);
  text_append(
      out,
      "}\nINLINE f32 touch_inputs(Item *it, i64 row, i64 column) {\nINDICES(row, column)\nf32 sum = 0;\n");
  Printer printer = {program, out};
  for (const Statement *s = program->body; s; s = s->next)
    if (statement_is_general(s))
      expr_find(s->value, print_touch, &printer);
  text_append(out, "return sum;\n}\n");
}
