#include "gpu/formula/checker.h"

#include <stdio.h>

int new_link(Checker *checker, Dimension extent, const char *owner, int axis) {
  if (checker->link_count == MAX_LINKS) {
    gm_fail(checker->error, GM_TOO_LARGE, "the formula has more than %d axes and loops", MAX_LINKS);
    return NONE;
  }
  checker->links[checker->link_count] = (Link){checker->link_count, extent, owner, axis, NONE};
  return checker->link_count++;
}

int new_open_link(Checker *checker) { return new_link(checker, (Dimension){NONE, NONE, NONE}, NULL, 0); }

static Link *root(Checker *checker, int link) {
  while (checker->links[link].parent != link)
    link = checker->links[link].parent = checker->links[checker->links[link].parent].parent;
  return &checker->links[link];
}

static bool is_known(const Link *link) { return link->extent.size != NONE; }

static bool same_lengths(const Program *program, const Input *a, const Input *b) {
  if (a->batch_axis != b->batch_axis)
    return false;
  for (int64_t item = 0; item < program->request.batch[a->batch_axis]; item++)
    if (a->offsets[item + 1] - a->offsets[item] != b->offsets[item + 1] - b->offsets[item])
      return false;
  return true;
}

static bool agree(const Program *program, Dimension a, Dimension b) {
  if (a.size != b.size || a.least != b.least || a.counts_records != b.counts_records)
    return false;
  return a.size == a.least || a.counts_records ||
         same_lengths(program, program->arrays[a.ragged_array].input, program->arrays[b.ragged_array].input);
}

static const char *describe(const Link *link, char text[160]) {
  if (link->extent.counts_records)
    snprintf(text, 160, "a record's steps");
  else if (link->extent.size != link->extent.least)
    snprintf(text, 160, "the unequal lengths of '%s'", link->owner);
  else if (link->owner)
    snprintf(text, 160, "axis %d of '%s' (%lld)", link->axis, link->owner, (long long)link->extent.size);
  else
    snprintf(text, 160, "entry %d of shape (%lld)", link->axis, (long long)link->extent.size);
  return text;
}

static bool join(Checker *checker, int first, int second, const char *name, Span span) {
  Link *a = root(checker, first), *b = root(checker, second);
  char one[160], other[160];
  if (a != b && is_known(a) && is_known(b) && !agree(checker->program, a->extent, b->extent))
    return REFUSE(checker, span, "'%s' runs over %s and over %s, which must agree", name, describe(a, one),
                  describe(b, other));
  if (is_known(a))
    b->parent = a->parent;
  else
    a->parent = b->parent;
  return true;
}

// ---- Where a variable stands

typedef struct {
  Checker *checker;
  const bool *members; // for each link, whether it is in the class being given an extent
  int link;            // of the first variable found with an unknown extent that a shift would give
} Search;

static bool fails_to_join_alone(const Expr *read, void *context) {
  Checker *checker = context;
  const Array *array = read->op == OP_READ ? &checker->program->arrays[read->array] : NULL;
  for (int axis = 0; array && axis < array->rank; axis++) {
    const Expr *index = read->args[axis];
    if (index->op == OP_VARIABLE && index->variables->dimension != NONE &&
        !join(checker, index->variables->dimension, array->dimension[axis], index->variables->name,
              read->span))
      return true;
  }
  return false;
}

// The variable at this axis, if it stands shifted there and the axis's extent is known.
static const Variable *shifted_variable(Checker *checker, const Expr *read, int axis) {
  IndexForm form = index_form(read->args[axis]);
  bool counts = form.base == BASE_VARIABLE && form.variable->dimension != NONE &&
                is_known(root(checker, checker->program->arrays[read->array].dimension[axis]));
  return counts ? form.variable : NULL;
}

static bool finds_open_shift(const Expr *read, void *context) {
  Search *search = context;
  for (int axis = 0; read->op == OP_READ && axis < read->count / 2; axis++) {
    const Variable *variable = shifted_variable(search->checker, read, axis);
    if (variable && !is_known(root(search->checker, variable->dimension))) {
      search->link = variable->dimension;
      return true;
    }
  }
  return false;
}

static bool fails_to_adopt_shift(const Expr *read, void *context) {
  Search *search = context;
  Checker *checker = search->checker;
  for (int axis = 0; read->op == OP_READ && axis < read->count / 2; axis++) {
    const Variable *variable = shifted_variable(checker, read, axis);
    if (variable && search->members[variable->dimension] &&
        !join(checker, variable->dimension, checker->program->arrays[read->array].dimension[axis],
              variable->name, read->span))
      return true;
  }
  return false;
}

static const Expr *find_in_program(const Program *program, ExprTest *test, void *context) {
  const Statement *lists[] = {program->setup, program->body, program->finish};
  const Expr *found = NULL;
  for (int i = 0; i < 3; i++)
    for (const Statement *statement = lists[i]; statement && !found; statement = statement->next)
      if (!(found = expr_find(statement->target, test, context)))
        found = expr_find(statement->value, test, context);
  return found;
}

// Gives each class of variables that has no extent yet that of the axes where they stand shifted.
static bool adopt_shifts(Checker *checker) {
  for (Search search = {checker}; find_in_program(checker->program, finds_open_shift, &search);) {
    bool members[MAX_LINKS];
    for (int link = 0; link < checker->link_count; link++)
      members[link] = root(checker, link) == root(checker, search.link);
    search.members = members;
    if (find_in_program(checker->program, fails_to_adopt_shift, &search))
      return false;
  }
  return true;
}

// ---- The parameter `shape`

static bool takes_shape(const Program *program, const Array *array) {
  return array->storage == ARRAY_PER_ITEM && !array->is_hidden && array->rank == program->request.shape_rank;
}

static bool apply_shape(Checker *checker) {
  const Program *program = checker->program;
  for (int axis = 0; axis < program->request.shape_rank; axis++) {
    int64_t size = program->request.shape[axis];
    for (int i = 0; size != NONE && i < program->array_count; i++) {
      const Array *array = &program->arrays[i];
      Link *link = takes_shape(program, array) ? root(checker, array->dimension[axis]) : NULL;
      if (link && !is_known(link))
        *link = (Link){link->parent, {size, size, NONE}, NULL, axis, NONE};
      else if (link && !link->owner && link->extent.size != size)
        return gm_fail(checker->error, GM_BAD_FORMULA,
                       "shape gives one index of '%s' both %lld and %lld; set one entry to nil", array->name,
                       (long long)link->extent.size, (long long)size);
    }
  }
  return true;
}

// An entry that no array follows was surely meant to change something.
static bool check_shape_is_used(Checker *checker) {
  const Program *program = checker->program;
  for (int axis = 0; axis < program->request.shape_rank; axis++) {
    int64_t size = program->request.shape[axis];
    const Link *link = NULL;
    for (int i = 0; i < program->array_count && !(link && link->extent.size == size); i++)
      link = takes_shape(program, &program->arrays[i]) ? root(checker, program->arrays[i].dimension[axis])
                                                       : link;
    if (size == NONE || (link && link->extent.size == size))
      continue;
    if (!link)
      return gm_fail(
          checker->error, GM_BAD_REQUEST,
          "shape needs an entry for each axis of an assigned array, and none has %d; use nil for an axis "
          "that the inputs decide",
          program->request.shape_rank);
    return gm_fail(
        checker->error, GM_BAD_REQUEST,
        "entry %d of shape is %lld, but that index runs over %s; leave the entry nil, or write the "
        "index there as i+0, which decides nothing",
        axis, (long long)size, describe(link, (char[160]){0}));
  }
  return true;
}

// ---- From links to dimensions

static bool refuse_unknown_extent(Checker *checker, const Variable *variable) {
  const FormulaRequest *request = &checker->program->request;
  return REFUSE(
      checker, variable->span, "nothing says how far '%s' runs; %s", variable->name,
      variable->slot >= MAX_AXES ? "let it stand alone in an array's brackets, or give it a range"
      : request->shape_rank > 0
          ? "give shape an entry for each axis on the left, with nil where an input decides (--shape ,50)"
      : request->kind == FORMULA_WAVEFRONT
          ? "let it stand alone in an input's brackets (x[i], not only x[i-1]), or give shape"
          : "let it stand alone in an input's brackets, or give shape");
}

static bool has_unknown_variable(const Expr *expr, void *context) {
  int count = expr->op == OP_FOLD ? fold_loop_count(expr) : expr->op == OP_VARIABLE;
  for (const Variable *variable = expr->variables; count--; variable++)
    if (variable->dimension != NONE && !is_known(root(context, variable->dimension)))
      return !refuse_unknown_extent(context, variable);
  return false;
}

static bool settle(Checker *checker, int *dimension, const char *array) {
  Program *program = checker->program;
  Link *link = root(checker, *dimension);
  if (!is_known(link))
    return gm_fail(checker->error, GM_BAD_FORMULA,
                   "nothing says how large '%s' is; give it an init or a shape", array);
  if (link->settled == NONE) {
    if (program->dimension_count == MAX_DIMENSIONS)
      return gm_fail(checker->error, GM_TOO_LARGE, "the formula has more than %d unrelated axes",
                     MAX_DIMENSIONS);
    link->settled = program->dimension_count++;
    program->dimensions[link->settled] = link->extent;
  }
  *dimension = link->settled;
  return true;
}

static bool settle_indices(Checker *checker, Statement *list) {
  for (; list; list = list->next)
    for (int axis = 0; axis < MAX_AXES; axis++)
      if (list->index[axis] && !settle(checker, &list->index[axis]->dimension, "an index"))
        return false;
  return true;
}

static bool settle_all(Checker *checker) {
  Program *program = checker->program;
  bool ok = true;
  for (Array *array = program->arrays; array < program->arrays + program->array_count; array++)
    for (int axis = 0; ok && axis < array->rank; axis++)
      ok = settle(checker, &array->dimension[axis], array->name);
  for (int axis = 0; ok && axis < 2 && program->request.kind == FORMULA_WAVEFRONT; axis++)
    ok = settle(checker, &program->table_dimension[axis], "the table");
  for (Expr *expr = program->last_expr; ok && expr; expr = expr->previous) {
    ok = expr->dimension == NONE || settle(checker, &expr->dimension, "a loop");
    for (int loop = 0; ok && expr->op == OP_FOLD && loop < fold_loop_count(expr); loop++)
      ok = expr->variables[loop].dimension == NONE ||
           settle(checker, &expr->variables[loop].dimension, "a loop");
  }
  return ok && settle_indices(checker, program->setup) && settle_indices(checker, program->body) &&
         settle_indices(checker, program->finish);
}

bool settle_extents(Checker *checker) {
  const Program *program = checker->program;
  return !find_in_program(program, fails_to_join_alone, checker) && apply_shape(checker) &&
         (program->request.kind != FORMULA_ITERATE || adopt_shifts(checker)) &&
         !find_in_program(program, has_unknown_variable, checker) && check_shape_is_used(checker) &&
         settle_all(checker);
}
