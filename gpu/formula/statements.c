#include "gpu/formula/checker.h"

#include <string.h>

static bool is_index(const Syntax *syntax, const Array *array, int axis) {
  return syntax->kind == SYNTAX_NAME && !syntax->name[1] && syntax->name[0] != '_' &&
         !(array->is_record && axis == 0);
}

static bool declare_index(Checker *checker, Statement *statement, const Syntax *syntax, int axis, int link) {
  for (int earlier = 0; earlier < axis; earlier++)
    if (statement->index[earlier] && !strcmp(statement->index[earlier]->name, syntax->name))
      return REFUSE(checker, syntax->span,
                    "'%s' is on the left twice; for a diagonal, write A[i,j] = i == j ? ...", syntax->name);
  Variable *variable = arena_new(&checker->program->arena, sizeof *variable);
  if (!variable || !check_variable_name(checker, syntax))
    return false;
  *variable = (Variable){syntax->name, syntax->span, axis, link};
  statement->index[axis] = variable;
  return true;
}

static bool resolve_target(Checker *checker, Statement *statement, const Syntax *syntax, Place place) {
  int index = find_name(checker, syntax->name)->index, axis = 0;
  const Array *array = &checker->program->arrays[index];
  Expr *target = statement->target = build_read(checker->program, syntax->span, index);
  for (const Syntax *part = syntax->parts; target && part; part = part->next, axis++)
    if (is_index(part, array, axis) && !declare_index(checker, statement, part, axis, array->dimension[axis]))
      return false;
  axis = 0;
  for (const Syntax *part = syntax->parts; target && part; part = part->next, axis++) {
    if (!(target->args[axis] = resolve_expression(checker, part, statement, place, array->dimension[axis])))
      return false;
    if (!statement->index[axis] && expr_index_mask(target->args[axis]))
      return REFUSE(checker, part->span,
                    "an index on the left stands alone; shift the reads on the right instead");
  }
  return target != NULL;
}

static Statement *resolve_assignment(Checker *checker, const Syntax *target, const Syntax *value,
                                     Place place) {
  if (++checker->statement_count > MAX_STATEMENTS) {
    fail_at(checker->error, GM_TOO_LARGE, target->span, "a formula has %d assignments at most",
            MAX_STATEMENTS);
    return NULL;
  }
  Statement *statement = arena_new(&checker->program->arena, sizeof *statement);
  if (!statement || !resolve_target(checker, statement, target, place))
    return NULL;
  statement->group = checker->program->group_count;
  return (statement->value = resolve_expression(checker, value, statement, place, NONE)) ? statement : NULL;
}

// A cell can keep its value only if the user gave it one, or reads it: otherwise the rim would be zeros that
// nobody asked for.
static void mark_kept_rims(const Program *program, Statement *group, Place place) {
  for (Statement *statement = group; statement; statement = statement->next) {
    int target = statement->target->array;
    const Array *array = &program->arrays[target];
    statement->keeps_rim =
        place == PLACE_INIT ? is_assigned_by(program->setup, target) : array->input || array->has_init;
    for (const Statement *reader = group; reader; reader = reader->next)
      statement->keeps_rim |= statement_reads(reader, target);
  }
}

// In a wavefront, whatever assigns no table is worked out before the tables.
static bool place_in_wavefront(Checker *checker, Statement *group) {
  Program *program = checker->program;
  bool is_cell = program->arrays[group->target->array].is_table;
  for (const Statement *statement = group; statement; statement = statement->next) {
    if (program->arrays[statement->target->array].is_table != is_cell)
      return REFUSE(checker, statement->target->span,
                    "assign tables and other arrays in separate statements");
    for (int table = 0; !is_cell && table < program->array_count; table++)
      if (program->arrays[table].is_table && statement_reads(statement, table))
        return REFUSE(
            checker, statement->target->span,
            "a statement without two indices runs before the tables, so it cannot read '%s'; use let",
            program->arrays[table].name);
  }
  append_statement(is_cell ? &program->body : &program->setup, group);
  return true;
}

static bool resolve_group(Checker *checker, const Clause *clause) {
  Program *program = checker->program;
  Place place = clause->kind == CLAUSE_INIT ? PLACE_INIT : PLACE_STATEMENT;
  if (place == PLACE_INIT && program->request.kind != FORMULA_ITERATE)
    return REFUSE(checker, clause->span,
                  "init belongs to iterate; define a table's first row as in D[0,j] = ...");
  if (syntax_count(clause->left) != syntax_count(clause->right))
    return REFUSE(checker, clause->span, "this statement has %d targets but %d values",
                  syntax_count(clause->left), syntax_count(clause->right));
  Statement *group = NULL, **last = &group;
  for (const Syntax *target = clause->left, *value = clause->right; target;
       target = target->next, value = value->next) {
    if (!(*last = resolve_assignment(checker, target, value, place)))
      return false;
    last = &(*last)->next;
  }
  program->group_count++;
  if (program->request.kind == FORMULA_WAVEFRONT)
    return group && place_in_wavefront(checker, group);
  mark_kept_rims(program, group, place);
  append_statement(place == PLACE_INIT ? &program->setup : &program->body, group);
  return true;
}

// Gives an expression a hidden array of its own: a scalar, or a vector if it has a free index.
static int resolve_result(Checker *checker, const Syntax *syntax, Place place, Statement **list) {
  Program *program = checker->program;
  Statement *statement = arena_new(&program->arena, sizeof *statement);
  if (!statement || !(statement->value = resolve_expression(checker, syntax, statement, place, NONE)))
    return NONE;
  Variable *index = statement->index[0];
  Array result = {"the result", ARRAY_PER_ITEM, .rank = index != NULL, .is_hidden = true};
  result.dimension[0] = index ? index->dimension : 0;
  int array = build_array(program, result);
  if (array == NONE || !(statement->target = build_read(program, syntax->span, array)) ||
      (index && !(statement->target->args[0] = build_variable(program, index->span, index))))
    return NONE;
  statement->group = program->group_count++;
  append_statement(list, statement);
  return array;
}

static bool resolve_return(Checker *checker, const Clause *clause) {
  Program *program = checker->program;
  if (program->value != NONE)
    return REFUSE(checker, clause->span, "a formula has one return%s",
                  program->request.kind == FORMULA_ITERATE ? "; ask for more arrays with outputs" : "");
  Name *name = clause->right->kind == SYNTAX_NAME ? find_name(checker, clause->right->name) : NULL;
  if (name && name->kind == NAME_ARRAY && program->arrays[name->index].storage != ARRAY_INPUT)
    program->value = name->index;
  else if (name && name->kind == NAME_ARRAY && program->arrays[name->index].rank > 0)
    return REFUSE(checker, clause->right->span, "'%s' is never assigned; return an array that is",
                  name->name);
  else
    program->value = resolve_result(checker, clause->right, PLACE_RETURN, &program->finish);
  return program->value != NONE;
}

static bool return_assigned_input(Checker *checker) {
  Program *program = checker->program;
  int count = 0;
  for (int i = 0; i < program->array_count; i++)
    if (program->arrays[i].storage == ARRAY_PER_ITEM && program->arrays[i].input) {
      program->value = i;
      count++;
    }
  return count == 1 ||
         gm_fail(checker->error, GM_BAD_FORMULA, "%s assigned, so say what the result is, as in: return %s",
                 count ? "several inputs are" : "no input is",
                 program->arrays[program->body->target->array].name);
}

static bool resolve_until(Checker *checker) {
  Program *program = checker->program;
  const Syntax *syntax = parse_expression(&program->arena, program->request.until);
  if (syntax)
    program->until = resolve_result(checker, syntax, PLACE_UNTIL, &program->body);
  if (program->until != NONE)
    return true;
  char cause[sizeof checker->error->message];
  memcpy(cause, checker->error->message, sizeof cause);
  snprintf(checker->error->message, sizeof cause, "in until, %.2000s", cause);
  return false;
}

static bool check_inputs_are_used(Checker *checker) {
  for (int i = 0; i < checker->name_count; i++)
    if (checker->names[i].input && !checker->names[i].is_used)
      return gm_fail(checker->error, GM_BAD_FORMULA,
                     "the formula never uses the input '%s'; use it or leave it out", checker->names[i].name);
  return true;
}

bool resolve_statements(Checker *checker, const Clause *clauses) {
  Program *program = checker->program;
  bool is_iteration = program->request.kind == FORMULA_ITERATE;
  for (const Clause *clause = clauses; clause; clause = clause->next)
    if (((clause->kind == CLAUSE_ASSIGN || clause->kind == CLAUSE_INIT) && !resolve_group(checker, clause)) ||
        (clause->kind == CLAUSE_RETURN && !resolve_return(checker, clause)))
      return false;
  if (!program->body)
    return gm_fail(
        checker->error, GM_BAD_FORMULA,
        is_iteration
            ? "the formula assigns nothing in a step; write a rule such as u[i] = u[i] / 2"
            : "the formula has no table; write a cell with two indices, as in D[i,j] = ...; a sequence "
              "is a table of one row, and a third axis belongs in iterate");
  if (program->request.until.bytes && !resolve_until(checker))
    return false;
  return check_inputs_are_used(checker) &&
         (!is_iteration || program->value != NONE || return_assigned_input(checker));
}
