// Prints a fold. Its last loop runs in chunks: between them it may look at the status word, and summing each
// chunk apart keeps a long float32 sum accurate.
#include "gpu/formula/analyse.h"
#include "gpu/formula/print.h"
#include "gpu/formula/sparse.h"

static bool gathers_best(const Expr *fold) {
  return fold->args[FOLD_KEY] ||
         (fold->type == TYPE_INT && (fold->fold == FOLD_MIN || fold->fold == FOLD_MAX));
}

Gathering gathering_for(const Expr *fold) {
  Type body = fold->args[FOLD_BODY]->type;
  const char *name = type_name(body);
  bool seeks_least = fold->fold == FOLD_MIN || fold->fold == FOLD_ARGMIN;
  Operand worst = body == TYPE_INT ? operand(seeks_least ? "LARGEST_I64" : "-LARGEST_I64 - 1")
                                   : operand("%sINF_%s", seeks_least ? "" : "-", name);
  if (gathers_best(fold))
    return (Gathering){fold, .type = operand("Best_%s", name),
                       operand("best_%s(%s, LARGEST_I64)", name, worst.text),
                       operand("%s_%s", seeks_least ? "least" : "greatest", name)};
  if (fold->fold == FOLD_LOGSUMEXP)
    return (Gathering){fold, .type = operand("Scaled_%s", name),
                       operand("scaled_%s(%s, 0)", name, worst.text), operand("add_scaled_%s", name)};
  if (fold->fold == FOLD_MIN || fold->fold == FOLD_MAX)
    return (Gathering){fold, .type = operand("%s", name), worst,
                       operand("%s_%s", fold_name(fold->fold), name)};
  return (Gathering){fold, .type = operand("%s", name), operand("%d", fold->fold == FOLD_PROD),
                     operand("%s_%s", fold->fold == FOLD_SUM ? "add" : "multiply", name)};
}

static void print_term(Printer *printer, const Gathering *g, Operand part) {
  const Expr *fold = g->fold, *body = fold->args[FOLD_BODY];
  const char *name = type_name(body->type);
  if (fold->fold == FOLD_SUM && body->type != TYPE_INT && body->op == OP_MULTIPLY) {
    Operand a = print_expr(printer, body->args[0]), b = print_expr(printer, body->args[1]);
    text_add(printer->out, "%s = fma%s(%s, %s, %s);\n", part.text, body->type == TYPE_F32 ? "f" : "", a.text,
             b.text, part.text);
    return;
  }
  Operand term = print_expr(printer, body);
  if (gathers_best(fold))
    term = print_value(printer, g->type.text, "best_%s(%s, %s)", name, term.text,
                       fold->args[FOLD_KEY] ? print_expr(printer, fold->args[FOLD_KEY]).text : "0");
  else if (fold->fold == FOLD_LOGSUMEXP)
    term = print_value(printer, g->type.text, "scaled_%s(%s, 1)", name, term.text);
  text_add(printer->out, "%s = %s(%s, %s);\n", part.text, g->combine.text, part.text, term.text);
}

void print_turn(Printer *printer, const Gathering *g, Operand turn, Operand part) {
  const Expr *fold = g->fold, *condition = fold->args[FOLD_CONDITION], *outer = printer->driver;
  int slot = fold->variables[fold_loop_count(fold) - 1].slot;
  printer->driver = fold_driver(printer->program, fold);
  if (printer->driver)
    text_add(printer->out, "const i64 entry = %s, i%d = UNCHANGING(it->a%d[entry]);\n", turn.text, slot,
             printer->program->arrays[printer->driver->array].columns);
  else
    text_add(printer->out, "const i64 i%d = %s;\n", slot, turn.text);
  Operand counts = condition ? print_expr(printer, condition) : operand("1");
  text_add(printer->out, "if (%s != 0) {\n", counts.text);
  print_term(printer, g, part);
  text_append(printer->out, "}\n");
  printer->driver = outer;
}

// A team's groups (warps, or CPU threads) share the first loop, and a group's lanes the last.
static void print_chunks(Printer *printer, const Gathering *g, int slot, Operand start, Operand end,
                         bool is_first) {
  bool by_groups = is_first && g->sharing == SHARE_TEAM, by_lanes = g->sharing != SHARE_NONE;
  const char *lanes = by_lanes ? "LANES" : "1", *chunk = by_groups ? "TEAM_CHUNK" : "1024";
  Text *out = printer->out;
  text_add(out, "for (i64 c%d = %s + %s * %s; c%d < %s; c%d += %s * %s) {\n", slot, start.text,
           by_groups ? "team->group" : "0", chunk, slot, end.text, slot, by_groups ? "team->groups" : "1",
           chunk);
  Operand count = print_value(printer, "int", "(int)min_i64(%s - c%d, %s)", end.text, slot, chunk);
  text_add(out, "if (!may_go_on(it, %s / %s + 1)) break;\n", count.text, lanes);
  Operand part = print_value(printer, g->type.text, "%s", g->identity.text);
  text_add(out, "for (int k%d = %s; k%d < %s; k%d += %s) {\n", slot, by_lanes ? "team->lane" : "0", slot,
           count.text, slot, lanes);
  print_turn(printer, g, operand("c%d + k%d", slot, slot), part);
  text_add(out, "}\n%s = %s(%s, %s);\n}\n", g->total.text, g->combine.text, g->total.text, part.text);
}

static Operand print_bound(Printer *printer, const Expr *bound) {
  Operand value = print_expr(printer, bound);
  return bound->op == OP_EXTENT ? value : print_value(printer, "i64", "loop_bound(%s)", value.text);
}

void print_turns(Printer *printer, const Expr *fold, Operand *start, Operand *end) {
  const Expr *driver = fold_driver(printer->program, fold);
  if (!driver) {
    *start = print_bound(printer, fold_start(fold, fold_loop_count(fold) - 1));
    *end = print_bound(printer, fold_end(fold, fold_loop_count(fold) - 1));
    return;
  }
  Operand row = print_expr(printer, driver->args[0]);
  int starts = printer->program->arrays[driver->array].starts;
  *start = print_value(printer, "i64", "UNCHANGING(it->a%d[%s])", starts, row.text);
  *end = print_value(printer, "i64", "UNCHANGING(it->a%d[%s + 1])", starts, row.text);
}

static void print_loop(Printer *printer, const Gathering *g, int loop) {
  int slot = g->fold->variables[loop].slot;
  Operand start, end;
  if (loop + 1 == fold_loop_count(g->fold)) {
    print_turns(printer, g->fold, &start, &end);
    print_chunks(printer, g, slot, start, end, loop == 0);
    return;
  }
  start = print_bound(printer, fold_start(g->fold, loop));
  end = print_bound(printer, fold_end(g->fold, loop));
  bool by_groups = loop == 0 && g->sharing == SHARE_TEAM;
  text_add(printer->out, "for (i64 i%d = %s + %s; i%d < %s && may_go_on(it, 1); i%d += %s) {\n", slot,
           start.text, by_groups ? "team->group" : "0", slot, end.text, slot,
           by_groups ? "team->groups" : "1");
  print_loop(printer, g, loop + 1);
  text_append(printer->out, "}\n");
}

Operand print_result(Printer *printer, const Gathering *g) {
  const Expr *fold = g->fold;
  const char *total = g->total.text;
  if (fold->args[FOLD_KEY])
    return print_value(printer, "i64", "%s.key == LARGEST_I64 ? -1 : %s.key", total, total);
  if (gathers_best(fold)) {
    text_add(printer->out, "if (%s.key == LARGEST_I64) note_fault(o, %d);\n", total, fold->site);
    return print_value(printer, "i64", "%s.key == LARGEST_I64 ? 0 : %s.value", total, total);
  }
  if (fold->fold == FOLD_LOGSUMEXP)
    return print_value(printer, type_name(fold->type), "%s.top + log%s(%s.sum)", total,
                       fold->type == TYPE_F32 ? "f" : "", total);
  return g->total;
}

Operand print_fold(Printer *printer, const Expr *fold) {
  Gathering g = gathering_for(fold);
  g.sharing = printer->sharing;
  g.total = print_value(printer, g.type.text, "%s", g.identity.text);
  printer->sharing = SHARE_NONE;
  print_loop(printer, &g, 0);
  printer->sharing = g.sharing;
  if (g.sharing != SHARE_NONE)
    text_add(printer->out, "FOLD_%s(team, %s, %s, %s, %s);\n", g.sharing == SHARE_WARP ? "WARP" : "TEAM",
             g.type.text, g.combine.text, g.identity.text, g.total.text);
  return print_result(printer, &g);
}
