// Prints the walk: the cell that `return` picks, and the step from a cell to its winner.
#include "gpu/jobs/path/tracer.h"
#include "gpu/jobs/path/winners.h"
#include "gpu/jobs/wavefront/cell.h"

typedef struct {
  CellPrinter cell; // first, so that the printer's context is both
  const Tiling *tiling;
  Sharing sharing; // of the search for a fold's winner
  bool is_in_statement;
} WalkPrinter;

static bool is_table_fold(const Expr *expr, void *program) {
  return expr->op == OP_FOLD && leads_to_table(program, expr);
}

int walker_lanes(const Job *job, const Program *program) {
  bool has_folds =
      !read_at_coords(program) && expr_find(program->finish->value, is_table_fold, (void *)program);
  for (const Statement *statement = program->body; statement; statement = statement->next)
    has_folds |= expr_find(statement->value, is_table_fold, (void *)program) != NULL;
  return has_folds && job->executor == EXECUTOR_CUDA ? WARP : 1;
}

// ---- Winners. Each function assigns the Link `to`, unless the winner is no read of a table.

static void print_winner(WalkPrinter *walk, const Expr *expr, Operand to);

static void print_read_winner(WalkPrinter *walk, const Expr *read, Operand to) {
  Printer *printer = &walk->cell.printer;
  Operand i = print_expr(printer, read->args[0]), j = print_expr(printer, read->args[1]);
  if (walk->cell.statement && is_reassigned(printer->program, read->array))
    text_add(printer->out, "if (%s == i0 && %s == i1) %s = from%d; else ", i.text, j.text, to.text,
             read->array);
  text_add(printer->out, "%s = link_to(%d, %s, %s);\n", to.text, read->array, i.text, j.text);
}

static void print_fold_winner(WalkPrinter *walk, const Expr *fold, int loop, Operand to) {
  Printer *printer = &walk->cell.printer;
  if (loop == fold_loop_count(fold)) {
    print_winner(walk, fold->args[FOLD_BODY], to);
    return;
  }
  LoopWinner storage;
  printer->sharing = walk->sharing;
  Operand past_start = print_expr(printer, loop_winner(fold, loop, &storage));
  printer->sharing = SHARE_NONE;
  Operand start = print_expr(printer, fold_start(fold, loop));
  text_add(printer->out, "if (%s >= 0) {\nconst i64 i%d = %s + %s;\n", past_start.text,
           fold->variables[loop].slot, start.text, past_start.text);
  print_fold_winner(walk, fold, loop + 1, to);
  text_append(printer->out, "}\n");
}

// The arguments of one min or max, which the tree holds as nested pairs.
typedef struct {
  Op op;
  Operand best, which, to;
  int count;
} Contest;

static void print_entries(WalkPrinter *walk, const Expr *expr, Contest *contest) {
  Printer *printer = &walk->cell.printer;
  if (expr->op == contest->op) {
    print_entries(walk, expr->args[0], contest);
    print_entries(walk, expr->args[1], contest);
    return;
  }
  Operand value = print_expr(printer, expr);
  if (contest->count == 0)
    contest->best = print_value(printer, type_name(expr->type), "%s", value.text);
  else
    text_add(printer->out, "if (BEATS(%s, %s, %s)) %s = %s, %s = %d;\n", value.text,
             contest->op == OP_MIN ? "<" : ">", contest->best.text, contest->best.text, value.text,
             contest->which.text, contest->count);
  contest->count++;
}

static void print_outcomes(WalkPrinter *walk, const Expr *expr, Contest *contest) {
  if (expr->op == contest->op) {
    print_outcomes(walk, expr->args[0], contest);
    print_outcomes(walk, expr->args[1], contest);
    return;
  }
  text_add(walk->cell.printer.out, "if (%s == %d) {\n", contest->which.text, contest->count++);
  print_winner(walk, expr, contest->to);
  text_append(walk->cell.printer.out, "}\n");
}

static void print_choice_winner(WalkPrinter *walk, const Expr *choice, Operand to) {
  Printer *printer = &walk->cell.printer;
  Operand condition = print_expr(printer, choice->args[0]);
  text_add(printer->out, "if (%s != 0) {\n", condition.text);
  print_winner(walk, choice->args[1], to);
  text_append(printer->out, "} else {\n");
  print_winner(walk, choice->args[2], to);
  text_append(printer->out, "}\n");
}

static void print_winner(WalkPrinter *walk, const Expr *expr, Operand to) {
  const Program *program = walk->cell.printer.program;
  if (!leads_to_table(program, expr))
    return;
  if (expr->op == OP_READ) {
    print_read_winner(walk, expr, to);
  } else if (expr->op == OP_FOLD) {
    print_fold_winner(walk, expr, 0, to);
  } else if (expr->op == OP_CHOOSE) {
    print_choice_winner(walk, expr, to);
  } else if (expr->op == OP_MIN || expr->op == OP_MAX) {
    Contest contest = {expr->op, .which = print_value(&walk->cell.printer, "int", "0"), to};
    print_entries(walk, expr, &contest);
    contest.count = 0;
    print_outcomes(walk, expr, &contest);
  } else {
    print_winner(walk, leading_operand(program, expr), to);
  }
}

// ---- One step

static Operand stored_cell(Printer *printer, const CellPrinter *cell, const Expr *read, const Operand at[2]) {
  (void)cell;
  Operand distance =
      print_value(printer, "i64", "distance(%s - i0, %s - i1, stride)", at[0].text, at[1].text);
  return operand("here[%s].of[%d]", distance.text, table_number(printer->program, read->array));
}

// Stands in for a whole statement. A table that is assigned twice has only its last value stored, so its
// statements run again whichever table the walk is in.
static bool substitute_statement(Printer *printer, const Expr *expr, Operand *value) {
  WalkPrinter *walk = printer->context;
  const Statement *statement = walk->cell.statement;
  if (walk->is_in_statement || !statement || expr != statement->value)
    return substitute_table_read(printer, expr, value);
  int table = statement->target->array;
  bool runs_again = is_reassigned(printer->program, table);
  walk->is_in_statement = true;
  text_add(printer->out, "if (%d || table == %d) {\n", runs_again, table);
  Operand link = print_value(printer, "Link", "no_link()");
  print_winner(walk, expr, link);
  text_add(printer->out, "from%d = %s;\n}\n", table, link.text);
  *value =
      runs_again ? print_expr(printer, expr) : operand("here->of[%d]", table_number(printer->program, table));
  walk->is_in_statement = false;
  return true;
}

static void print_for_tables(const Program *program, const char *before, const char *between,
                             const char *after, Text *out) {
  for (int table = 0; table < program->array_count; table++)
    if (program->arrays[table].is_table)
      text_add(out, "%s%d%s%d%s", before, table, between, table, after);
}

static void print_step(WalkPrinter *walk) {
  const Program *program = walk->cell.printer.program;
  Text *out = walk->cell.printer.out;
  text_append(out, "INLINE bool is_defined(const Item *it, Link link) {\n");
  print_for_tables(program, "if (link.table == ", ") return is_defined", "(it, link.i, link.j);\n", out);
  text_append(out, "return false;\n}\nINLINE Link step_back(Item *it, Team *team, int table, i64 i0, i64 i1, "
                   "const Cell *here, i64 stride) {\n");
  for (int table = 0; table < program->array_count; table++)
    if (program->arrays[table].is_table)
      text_add(out, "Link from%d = no_link();\n", table);
  print_cell(&walk->cell, CELLS_INSIDE);
  print_for_tables(program, "if (table == ", ") return from", ";\n", out);
  text_append(out, "return no_link();\n}\n");
}

// ---- The start

static Operand returned_element(Printer *printer, const CellPrinter *cell, const Expr *read,
                                const Operand at[2]) {
  const Program *program = printer->program;
  const Tiling *tiling = ((const WalkPrinter *)cell)->tiling;
  bool has_coords = read_at_coords(program);
  int number = has_coords || !tiling->has_checkpoints ? 0 : gathered_number(tiling, read);
  Operand place = print_value(printer, "Cell", "returned_place(args, it, slot, %s, %s, %d, %d, %d)",
                              at[0].text, at[1].text, number, !has_coords && !is_fixed_index(read->args[0]),
                              !has_coords && !is_fixed_index(read->args[1]));
  return operand("%s.of[%d]", place.text, table_number(program, read->array));
}

static void print_start(WalkPrinter *walk) {
  const Program *program = walk->cell.printer.program;
  Text *out = walk->cell.printer.out;
  const Expr *result = program->finish->value, *read = read_at_coords(program);
  text_append(out, "INLINE Link returned_cell(const Tracing *args, Item *it, Team *team, i64 slot) {\n"
                   "const bool inside = false;\nOutcome outcome = {0, false}, *o = &outcome;\n"
                   "Link link = no_link();\n");
  if (read)
    text_append(out, "const i64 key = args->coords[it->item];\nif (key < 0) return link;\n");
  for (int loop = 0; read && loop < fold_loop_count(result); loop++) {
    int axis = axis_of_variable(read, &result->variables[loop]);
    text_add(out, "const i64 i%d = key %c %lldLL - 1 - (%lld);\n", result->variables[loop].slot,
             axis ? '%' : '/', COORDS_ROW, (long long)index_form(read->args[axis]).offset);
  }
  walk->cell.element = returned_element;
  print_winner(walk, read ? result->args[FOLD_BODY] : result, operand("link"));
  text_append(out, "return link;\n}\n");
}

void print_walk(const Job *job, const Tracer *tracer, Text *out) {
  int lanes = walker_lanes(job, tracer->program);
  WalkPrinter walk = {
      {{tracer->program, out, .substitute = substitute_statement, .context = &walk}, .element = stored_cell},
      &tracer->tiling,
      lanes > 1 ? SHARE_WARP : SHARE_NONE};
  text_add(out, "enum { WALKER_LANES = %d };\n", lanes);
  text_skeleton(out, "path/skeletons/link.h");
  print_step(&walk);
  print_start(&walk);
  text_skeleton(out, "path/skeletons/walk.h");
}
