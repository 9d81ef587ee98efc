#include "gpu/jobs/wavefront/front_returns.h"

#include "gpu/jobs/wavefront/cell.h"
#include "gpu/jobs/wavefront/tally.h"

// The fronts never visit the cells outside a window.
static void print_fill(Printer *printer, const Capture *capture) {
  const Program *program = printer->program;
  Operand edge = print_table_edge(printer, capture->read->array);
  bool is_cell = capture->is_fixed[0] && capture->is_fixed[1];
  text_add(printer->out, "FOR_SHARE(team, at, 0, %s) it->a%d[at] = %s;\n",
           is_cell ? "1" : operand("it->n%d", program->table_dimension[capture->is_fixed[0]]).text,
           capture->array, edge.text);
}

void print_front_returns(const Program *program, const Returns *returns, int gathered, Text *out) {
  text_add(out, "typedef struct {\nValue of[%d];\n} Cell;\n#define GATHERED ((Gathered *)it->a%d)\n",
           table_number(program, program->array_count), gathered);
  print_tally(plan_tally(program, returns, program->order.outer, NULL), out);
  text_append(out, "INLINE void fill_captures(Item *it, Team *team) {\n");
  Printer printer = {program, out};
  for (int i = 0; i < returns->capture_count && program->window != NONE; i++)
    print_fill(&printer, &returns->captures[i]);
  text_append(
      out,
      "}\nINLINE void store_captures(Item *it, i64 row, i64 column, Cell cell) {\nINDICES(row, column)\n");
  for (const Capture *capture = returns->captures; capture < returns->captures + returns->capture_count;
       capture++)
    print_capture(program, capture, operand("cell.of[%d]", table_number(program, capture->read->array)).text,
                  out);
  text_append(out, "}\n");
  text_skeleton(out, "wavefront/skeletons/returned.h");
}

void print_keep_returned(const Program *program, Text *out) {
  text_append(out, "const Cell made = {{");
  for (int table = 0; table < program->array_count; table++)
    if (program->arrays[table].is_table)
      text_add(out, "cell%d, ", table);
  text_append(out, "}};\nif (visit.owns) keep_returned(it, row, column, made);\n");
}
