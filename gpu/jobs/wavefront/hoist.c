// Finds the parts of a cell that need not be worked out for every cell.
#include "gpu/jobs/wavefront/tiles.h"

#include "gpu/formula/analyse.h"
#include "gpu/formula/sparse.h"

enum { MOST_LETTERS = 128 };

// ---- Rearranging

typedef struct {
  const Program *program;
  int column_axis;
  bool waits[MAX_ARRAYS];
} Chain;

// A table's own cell counts if that read the left neighbour.
static bool is_left_neighbour(const Expr *read, void *context) {
  const Chain *chain = context;
  if (!is_table_read(chain->program, read) || index_form(read->args[!chain->column_axis]).offset != 0)
    return false;
  return index_form(read->args[chain->column_axis]).offset != 0 || chain->waits[read->array];
}

static void rotate_chains(Expr *expr, Chain *chain) {
  for (int i = 0; expr && i < expr->count; i++)
    rotate_chains(expr->args[i], chain);
  if (!expr || (expr->op != OP_MIN && expr->op != OP_MAX))
    return;
  Expr **args = expr->args, *first = args[0], *last = args[1];
  if (expr_find(last, is_left_neighbour, chain) || !expr_find(first, is_left_neighbour, chain))
    return;
  Expr **late = first->op == expr->op ? &first->args[1] : &args[0];
  args[1] = *late;
  *late = last;
  if (first->op == expr->op) { // what was proven of its old operands may not hold of the new
    first->bits = first->args[0]->bits && last->bits ? 32 : 0;
    first->is_plain &= expr->is_plain;
  }
}

void put_left_neighbour_last(Program *program, int row_axis) {
  Chain chain = {program, !row_axis};
  for (Statement *statement = program->body; statement; statement = statement->next) {
    rotate_chains(statement->value, &chain);
    chain.waits[statement->target->array] |= expr_find(statement->value, is_left_neighbour, &chain) != NULL;
  }
}

// ---- Rows and columns

const char *hoisted_type(const Expr *expr) { return expr->bits ? "i32" : type_name(expr->type); }

int hoisted_index(const Hoisted *hoisted, const Expr *expr) {
  for (int i = 0; i < hoisted->count; i++)
    if (expr_equal(hoisted->exprs[i], expr))
      return i;
  return NONE;
}

// What can fault stays in place, where a condition may guard it.
static bool can_move(const Program *program, const Expr *expr) {
  return expr_cost(program, expr) > 0 && !expr_find_table_read(program, expr) &&
         !expr_can_fault(program, expr);
}

// Offers each outermost part to `takes`. A fused product is never printed whole, so only its factors count.
static void offer_parts(const Expr *expr, ExprTest *takes, void *context) {
  if (!expr || takes(expr, context) || expr->op == OP_FOLD)
    return;
  for (int i = 0; i < expr->count; i++) {
    for (int factor = 0; i == expr->fused && factor < expr->args[i]->count; factor++)
      offer_parts(expr->args[i]->args[factor], takes, context);
    if (i != expr->fused)
      offer_parts(expr->args[i], takes, context);
  }
}

static void offer_cell(const Program *program, ExprTest *takes, void *context) {
  for (const Statement *statement = program->body; statement; statement = statement->next)
    if (statement_is_general(statement))
      offer_parts(statement->value, takes, context);
}

typedef struct {
  const Program *program;
  unsigned needed, allowed; // indices
  int most_words;
  const Expr *except;
  Hoisted found;
} Hoisting;

static bool takes_part(const Expr *expr, void *context) {
  Hoisting *h = context;
  if (expr_equal(expr, h->except))
    return true;
  unsigned mask = expr_index_mask(expr);
  if (!(mask & h->needed) || mask & ~h->allowed || index_form(expr).base != BASE_COMPUTED ||
      !can_move(h->program, expr))
    return false;
  if (h->found.count < MAX_HOISTED && h->found.words < h->most_words &&
      hoisted_index(&h->found, expr) == NONE) {
    h->found.exprs[h->found.count++] = expr;
    h->found.words += expr->bits || expr->type == TYPE_F32 ? 1 : 2;
  }
  return true;
}

Hoisted find_hoisted(const Program *program, int axis, const Expr *except) {
  Hoisting hoisting = {program, 1U << axis, 1U << axis, 2 * MAX_HOISTED, except};
  offer_cell(program, takes_part, &hoisting);
  return hoisting.found;
}

Hoisted find_row_parts(const Program *program, int most_words) {
  Hoisting hoisting = {program, 1U << program->order.outer, 3, most_words};
  offer_cell(program, takes_part, &hoisting);
  return hoisting.found;
}

void print_hoisted(const Program *program, const Hoisted *hoisted, PartKind kind, Text *out) {
  static const struct {
    const char *type, *list, *signature, *place;
  } kinds[] = {
      [PARTS_OF_ROW] = {"Row", "ROW_PARTS", "row_at(Item *it, i64 at)", "at, at"},
      [PARTS_OF_COLUMN] = {"Column", "COLUMN_PARTS", "column_at(Item *it, i64 at)", "at, at"},
      [PARTS_OF_CELL] = {"Parts", "PARTS", "parts_at(Item *it, i64 row, i64 column)", "row, column"}};
  const char *type = kinds[kind].type, *list = kinds[kind].list;
  text_add(out, "#define %s(X)", list);
  for (int i = 0; i < hoisted->count; i++)
    text_add(out, " X(%s, part%d)", hoisted_type(hoisted->exprs[i]), i);
  text_add(out,
           "\n#define MEMBER(T, name) T name;\ntypedef struct {\n%s(MEMBER)\n} %s;\n"
           "INLINE %s %s {\nINDICES(%s)\nconst bool inside = false;\n%s made;\n",
           list, type, type, kinds[kind].signature, kinds[kind].place, type);
  Printer printer = {program, out};
  for (int i = 0; i < hoisted->count; i++)
    print_assignment(&printer, operand("made.part%d", i), hoisted->exprs[i]);
  text_append(out, "return made;\n}\n");
}

typedef struct {
  const Program *program;
  bool must_be_own;
  const Expr *found;
} Scattered;

static bool is_own_input(const Program *program, const Expr *read) {
  const Array *array = &program->arrays[read->array];
  bool is_own = array->rank == 2 && !array_is_sparse(array);
  for (int axis = 0; is_own && axis < 2; axis++)
    is_own = read->args[axis]->op == OP_VARIABLE && index_is_inside(program, read, axis);
  return is_own;
}

static bool takes_scattered(const Expr *expr, void *context) {
  Scattered *s = context;
  if (!s->found && expr->op == OP_READ && expr_index_mask(expr) == 3 && can_move(s->program, expr) &&
      (!s->must_be_own || is_own_input(s->program, expr)))
    s->found = expr;
  return s->found != NULL;
}

const Expr *find_scattered_read(const Program *program) {
  Scattered scattered = {program};
  offer_cell(program, takes_scattered, &scattered);
  return scattered.found;
}

const Expr *find_own_input(const Program *program) {
  Scattered scattered = {program, true};
  offer_cell(program, takes_scattered, &scattered);
  return scattered.found;
}

// ---- Look-ups

typedef struct {
  const Tiles *tiles;
  int row_axis, inner_axis;
  const Expr *letter, *found;
} Search;

static bool input_varies(const Search *s, int index) {
  const Array *array = &s->tiles->program->arrays[index];
  return array->storage != ARRAY_INPUT ||
         (array->input->batch_axis != NONE &&
          (s->inner_axis == NONE || array->input->batch_axis == s->inner_axis));
}

static bool extent_varies(const Search *s, int dimension) {
  int ragged = s->tiles->program->dimensions[dimension].ragged_array;
  return ragged != NONE && input_varies(s, ragged);
}

// Whether, given the letter, it is the same in every row and for every item of a block.
static bool is_shared(const Search *s, const Expr *expr) {
  if (!expr || expr_equal(expr, s->letter))
    return true;
  if ((expr->op == OP_VARIABLE && expr->variables->slot == s->row_axis) || expr->op == OP_RAND ||
      expr->op == OP_RANDN || (expr->array != NONE && input_varies(s, expr->array)) ||
      (expr->dimension != NONE && extent_varies(s, expr->dimension)))
    return false;
  for (int i = 0; i < expr->count; i++)
    if (!is_shared(s, expr->args[i]))
      return false;
  return true;
}

static bool takes_lookup(const Expr *expr, void *context) {
  Search *s = context;
  if (!s->found && expr_index_mask(expr) == 3 && can_move(s->tiles->program, expr) && is_shared(s, expr))
    s->found = expr;
  return s->found != NULL;
}

Lookup find_lookup(const Tiles *tiles, int row_axis, int inner_axis) {
  const Program *program = tiles->program;
  Hoisted parts = find_hoisted(program, row_axis, NULL);
  Search search = {tiles, row_axis, inner_axis};
  for (int i = 0; i < parts.count && !extent_varies(&search, program->table_dimension[!row_axis]); i++) {
    Interval letters = interval_of(program, &tiles->proofs, search.letter = parts.exprs[i]);
    if (search.letter->bits && letters.high - letters.low < MOST_LETTERS)
      offer_cell(program, takes_lookup, &search);
    if (!search.found)
      continue;
    Interval entries = interval_of(program, &tiles->proofs, search.found);
    int bytes = entries.low >= INT8_MIN && entries.high <= INT8_MAX    ? 1
                : search.found->bits || search.found->type == TYPE_F32 ? 4
                                                                       : 8;
    return (Lookup){search.found, i, (int)letters.low, (int)(letters.high - letters.low) + 1, bytes};
  }
  return (Lookup){0};
}
