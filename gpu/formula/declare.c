#include "gpu/formula/checker.h"

#include "protocol/suggest.h"

#include <string.h>

Name *find_name(Checker *checker, const char *name) {
  for (int i = 0; i < checker->name_count; i++)
    if (!strcmp(checker->names[i].name, name))
      return &checker->names[i];
  return NULL;
}

static Name *add_name(Checker *checker, Span span, Name name) {
  if (checker->name_count == MAX_NAMES) {
    fail_at(checker->error, GM_TOO_LARGE, span, "a formula has %d names at most", MAX_NAMES);
    return NULL;
  }
  if (checker->program->request.kind == FORMULA_ITERATE && !strcmp(name.name, "t")) {
    REFUSE(checker, span, "'t' is the step in iterate; choose another name");
    return NULL;
  }
  checker->names[checker->name_count] = name;
  return &checker->names[checker->name_count++];
}

static bool declare_number(Checker *checker, const Input *input) {
  Program *program = checker->program;
  if (program->number_count == MAX_NUMBERS)
    return gm_fail(checker->error, GM_TOO_LARGE, "a formula takes %d number inputs at most", MAX_NUMBERS);
  program->numbers[program->number_count] = input;
  return add_name(checker, (Span){0},
                  (Name){input->name, NAME_NUMBER, program->number_count++, .input = input});
}

static bool declare_input_array(Checker *checker, const Input *input) {
  Program *program = checker->program;
  if (input->rank > MAX_AXES)
    return gm_fail(checker->error, GM_BAD_REQUEST,
                   "input '%s' has %d axes; a formula's arrays have %d at most", input->name, input->rank,
                   MAX_AXES);
  int index =
      build_array(program, (Array){input->name, ARRAY_INPUT, input->dtype, input->rank, .input = input});
  if (index == NONE)
    return false;
  Array *array = &program->arrays[index];
  for (int axis = 0; axis < input->rank; axis++) {
    Dimension extent = {input->shape[axis], input->shape[axis], NONE};
    if (input->offsets && axis == 0)
      extent = (Dimension){input->shape[0], input->shortest, index};
    if ((array->dimension[axis] = new_link(checker, extent, input->name, axis)) == NONE)
      return false;
  }
  Array offsets = {input->name, ARRAY_OFFSETS, GM_INT64, .input = input, .is_hidden = true};
  if (input->offsets && (array->offsets = build_array(program, offsets)) == NONE)
    return false;
  return add_name(checker, (Span){0}, (Name){input->name, NAME_ARRAY, index, .input = input});
}

static bool declare_let(Checker *checker, const Clause *clause) {
  const Syntax *head = clause->left;
  if (head->kind != SYNTAX_NAME && head->kind != SYNTAX_CALL)
    return REFUSE(checker, head->span,
                  "let names an expression or a function: let d = ..., or let f(a, b) = ...");
  for (const Syntax *parameter = head->parts; parameter; parameter = parameter->next) {
    if (parameter->kind != SYNTAX_NAME || syntax_count(head->parts) > MAX_SLOTS)
      return REFUSE(checker, parameter->span, "a function's parameters are plain names, %d at most",
                    MAX_SLOTS);
    for (const Syntax *earlier = head->parts; earlier != parameter; earlier = earlier->next)
      if (!strcmp(earlier->name, parameter->name))
        return REFUSE(checker, parameter->span, "'%s' has two parameters named '%s'", head->name,
                      parameter->name);
  }
  if (find_name(checker, head->name))
    return REFUSE(checker, head->span, "'%s' already names an input or a let", head->name);
  return add_name(checker, head->span, (Name){head->name, NAME_LET, .let = clause});
}

static Statement *copy_of_number(Checker *checker, int target, int number) {
  Statement *statement = build_statement(checker->program, target);
  if (!statement || !(statement->value = build_expr(checker->program, OP_NUMBER, (Span){0}, 0)))
    return NULL;
  statement->value->number = number;
  return statement;
}

// From here on the name means a working copy, which starts as the input.
static bool make_input_assignable(Checker *checker, Name *name) {
  Program *program = checker->program;
  bool is_number = name->kind == NAME_NUMBER;
  int copy = is_number ? build_array(program, (Array){name->name, ARRAY_PER_ITEM})
                       : build_twin(program, name->index, ARRAY_PER_ITEM);
  Statement *load =
      is_number ? copy_of_number(checker, copy, name->index) : build_copy(program, copy, name->index);
  if (!load)
    return false;
  append_statement(&program->setup, load);
  program->arrays[copy].is_hidden = false;
  program->arrays[copy].input = name->input;
  *name = (Name){name->name, NAME_ARRAY, copy, .input = name->input, .is_used = true};
  return true;
}

static bool is_step(const Checker *checker, const Syntax *index) {
  return checker->program->request.kind == FORMULA_ITERATE && index && index->kind == SYNTAX_NAME &&
         !strcmp(index->name, "t");
}

static Name *declare_assigned_array(Checker *checker, const Syntax *target) {
  Array array = {target->name, ARRAY_PER_ITEM, .rank = syntax_count(target->parts)};
  array.is_record = is_step(checker, target->parts);
  array.is_table = checker->program->request.kind == FORMULA_WAVEFRONT && array.rank == 2;
  for (int axis = 0; axis < array.rank; axis++) {
    array.dimension[axis] = array.is_record && axis == 0 ? checker->record_link
                            : array.is_table             ? checker->program->table_dimension[axis]
                                                         : new_open_link(checker);
    if (array.dimension[axis] == NONE)
      return NULL;
  }
  int index = build_array(checker->program, array);
  return index == NONE ? NULL : add_name(checker, target->span, (Name){target->name, NAME_ARRAY, index});
}

static bool check_target_form(Checker *checker, const Syntax *target, const Name *name) {
  int rank = syntax_count(target->parts);
  if (target->kind != SYNTAX_NAME && target->kind != SYNTAX_INDEXED)
    return REFUSE(checker, target->span, "indices go in square brackets; a function is defined with let");
  if (rank > MAX_AXES)
    return REFUSE(checker, target->span, "an array has %d axes at most", MAX_AXES);
  for (const Syntax *index = target->parts; index && index->next; index = index->next)
    if (is_step(checker, index->next))
      return REFUSE(checker, index->next->span, "a record has t as its first index, as in %s[t,i]",
                    target->name);
  if (name && name->kind == NAME_LET)
    return REFUSE(checker, target->span, "'%s' is a let, and cannot be assigned", target->name);
  if (name && name->input && rank == 2 && checker->program->request.kind == FORMULA_WAVEFRONT)
    return REFUSE(checker, target->span,
                  "'%s' is an input, so it cannot be a table; give the table its own name", target->name);
  return true;
}

static bool declare_target(Checker *checker, const Syntax *target, bool is_init) {
  Program *program = checker->program;
  Name *name = find_name(checker, target->name);
  if (!check_target_form(checker, target, name))
    return false;
  bool is_input = name && (name->kind == NAME_NUMBER || program->arrays[name->index].storage == ARRAY_INPUT);
  if ((is_input && !make_input_assignable(checker, name)) ||
      (!name && !(name = declare_assigned_array(checker, target))))
    return false;
  Array *array = &program->arrays[name->index];
  if (!check_index_count(checker, target, array))
    return false;
  if (array->is_record != is_step(checker, target->parts) || (array->is_record && is_init))
    return REFUSE(
        checker, target->span,
        "a record is assigned only at [t], in a step; '%s' cannot also be an input, have an init or "
        "be assigned elsewhere",
        array->name);
  array->has_init |= is_init;
  return true;
}

static EdgeRule edge_rule(Checker *checker, const Syntax *rule) {
  if (rule->kind != SYNTAX_NAME || find_name(checker, rule->name))
    return EDGE_NUMBER;
  if (!strcmp(rule->name, "wrap"))
    return EDGE_WRAP;
  if (!strcmp(rule->name, "clamp"))
    return EDGE_CLAMP;
  return strcmp(rule->name, "mirror") ? EDGE_NUMBER : EDGE_MIRROR;
}

static bool refuse_edge_name(Checker *checker, const Syntax *written) {
  GmSuggestion suggestion = {.typed = {written->name, strlen(written->name)}};
  for (int i = 0; i < checker->name_count; i++)
    if (checker->names[i].kind == NAME_ARRAY)
      gm_suggestion_offer(&suggestion, checker->names[i].name);
  if (gm_suggestion_is_close(&suggestion) && strcmp(suggestion.nearest, written->name) != 0)
    return REFUSE(checker, written->span, "'%s' is no array; did you mean '%s'?", written->name,
                  suggestion.nearest);
  return REFUSE(checker, written->span, "'%s' is no array, so it has no edge", written->name);
}

static bool declare_edge(Checker *checker, const Syntax *written, const Syntax *rules) {
  Name *name = find_name(checker, written->name);
  if (!name || name->kind != NAME_ARRAY || checker->program->arrays[name->index].rank == 0)
    return refuse_edge_name(checker, written);
  Array *array = &checker->program->arrays[name->index];
  if (name->has_edge)
    return REFUSE(checker, written->span, "'%s' already has an edge", array->name);
  if (rules->next && (array->is_table || syntax_count(rules) != array->rank))
    return REFUSE(checker, rules->span, "give '%s' one rule%s", array->name,
                  array->is_table ? ": a table's edge is a number" : ", or one for each of its axes");
  name->has_edge = true;
  for (int axis = 0; axis < array->rank; axis++, rules = rules->next ? rules->next : rules) {
    array->edge[axis] = edge_rule(checker, rules);
    if (array->edge[axis] == EDGE_NUMBER)
      name->edge_numbers[axis] = rules;
    else if (array->is_table)
      return REFUSE(checker, rules->span, "a table's edge is a number");
  }
  return true;
}

static bool declare_shared_links(Checker *checker) {
  Program *program = checker->program;
  Dimension records = {program->request.record_length, 0, NONE, .counts_records = true};
  checker->record_link = new_link(checker, records, "a record", 0);
  for (int axis = 0; axis < 2; axis++)
    program->table_dimension[axis] = new_open_link(checker);
  return checker->error->code == GM_OK;
}

bool declare_names(Checker *checker, const Clause *clauses) {
  const FormulaRequest *request = &checker->program->request;
  bool ok = declare_shared_links(checker);
  for (int i = 0; ok && i < request->input_count; i++)
    ok = (request->inputs[i].is_number ? declare_number : declare_input_array)(checker, &request->inputs[i]);
  for (const Clause *clause = clauses; ok && clause; clause = clause->next)
    if (clause->kind == CLAUSE_LET)
      ok = declare_let(checker, clause);
  for (const Clause *clause = clauses; clause; clause = clause->next)
    if (clause->kind == CLAUSE_ASSIGN || clause->kind == CLAUSE_INIT)
      for (const Syntax *target = clause->left; ok && target; target = target->next)
        ok = declare_target(checker, target, clause->kind == CLAUSE_INIT);
  for (const Clause *clause = clauses; clause; clause = clause->next)
    if (clause->kind == CLAUSE_EDGE)
      for (const Syntax *name = clause->left; ok && name; name = name->next)
        ok = declare_edge(checker, name, clause->right);
  return ok;
}
