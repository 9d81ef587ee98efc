#include "gpu/formula/zone.h"

#include "gpu/formula/analyse.h"

static const int64_t LARGEST_BOUND = INT64_C(1) << 40;
static const double LARGEST_SHARE = 0.75;

typedef struct {
  int slot;
  int64_t low, high, size;
} Interval;

static bool has_fixed_size(const Dimension *dimension) {
  return dimension->ragged_array == NONE && !dimension->counts_records;
}

static bool is_moderate(int64_t number) { return number >= -LARGEST_BOUND && number <= LARGEST_BOUND; }

static bool known_integer(const Program *program, const Expr *expr, int64_t *value) {
  int64_t other;
  if (expr->type != TYPE_INT)
    return false;
  if (expr->op == OP_CONSTANT)
    *value = expr->constant.integer;
  else if (expr->op == OP_NUMBER && program->numbers[expr->number]->dtype == GM_INT64)
    *value = program->numbers[expr->number]->number.integer;
  else if (expr->op == OP_EXTENT && has_fixed_size(&program->dimensions[expr->dimension]))
    *value = program->dimensions[expr->dimension].size;
  else if ((expr->op == OP_ADD || expr->op == OP_SUBTRACT) && known_integer(program, expr->args[0], value) &&
           known_integer(program, expr->args[1], &other))
    *value += expr->op == OP_ADD ? other : -other;
  else
    return false;
  return is_moderate(*value);
}

static int64_t clipped(int64_t value, int64_t size) { return value < 0 ? 0 : value < size ? value : size; }

static bool read_comparison(const Program *program, const Expr *test, Interval *interval) {
  if (!op_compares(test->op) || test->op == OP_NOT_EQUAL)
    return false;
  bool is_mirrored = test->args[1]->op == OP_VARIABLE;
  const Expr *index = test->args[is_mirrored];
  int64_t bound;
  if (index->op != OP_VARIABLE || !known_integer(program, test->args[!is_mirrored], &bound) ||
      !has_fixed_size(&program->dimensions[index->variables->dimension]))
    return false;
  int64_t size = program->dimensions[index->variables->dimension].size;
  bool is_strict = test->op == OP_LESS || test->op == OP_GREATER, is_equal = test->op == OP_EQUAL;
  bool is_below = (test->op == OP_LESS || test->op == OP_LESS_EQUAL) != is_mirrored;
  *interval = (Interval){index->variables->slot, is_below && !is_equal ? 0 : clipped(bound + is_strict, size),
                         is_below || is_equal ? clipped(bound + !is_strict, size) : size, size};
  return true;
}

// Two slabs, one at each end of an axis.
static bool read_ends(const Program *program, const Expr *test, Zone *zone) {
  Interval a, b;
  if (!read_comparison(program, test->args[0], &a) || !read_comparison(program, test->args[1], &b) ||
      a.slot != b.slot || zone->split != NONE || zone->is_bounded[a.slot])
    return false;
  Interval first = a.low <= b.low ? a : b, last = a.low <= b.low ? b : a;
  zone->is_bounded[zone->split = a.slot] = true;
  zone->low[a.slot] = first.high;
  zone->high[a.slot] = last.low;
  return first.low == 0 && last.high == last.size && first.high <= last.low;
}

static bool read_condition(const Program *program, const Expr *test, Zone *zone) {
  if (test->op == OP_AND)
    return read_condition(program, test->args[0], zone) && read_condition(program, test->args[1], zone);
  if (test->op == OP_OR)
    return read_ends(program, test, zone);
  Interval cut;
  if (!read_comparison(program, test, &cut) || cut.slot == zone->split)
    return false;
  int64_t *low = &zone->low[cut.slot], *high = &zone->high[cut.slot];
  *low = cut.low > *low ? cut.low : *low;
  *high = !zone->is_bounded[cut.slot] || cut.high < *high ? cut.high : *high;
  *high = *high < *low ? *low : *high;
  return zone->is_bounded[cut.slot] = true;
}

static bool reads_target(const Expr *read, const Expr *target) {
  if (read->op != OP_READ || read->array != target->array)
    return false;
  for (int axis = 0; axis < read->count / 2; axis++)
    if (!expr_equal(read->args[axis], target->args[axis]))
      return false;
  return true;
}

bool find_zone(const Program *program, const Statement *statement, Zone *zone) {
  const Expr *choice = statement->value;
  if (choice->op != OP_CHOOSE || !reads_target(choice->args[2], statement->target) ||
      expr_find_op(choice, OP_FOLD))
    return false;
  *zone = (Zone){choice->args[1], .split = NONE, .share = 1};
  if (!read_condition(program, choice->args[0], zone))
    return false;
  for (int slot = 0; slot < MAX_AXES; slot++) {
    if (!zone->is_bounded[slot])
      continue;
    double share = (double)(zone->high[slot] - zone->low[slot]) /
                   (double)program->dimensions[statement->index[slot]->dimension].size;
    zone->share *= slot == zone->split ? 1 - share : share;
  }
  return zone->share <= LARGEST_SHARE;
}
