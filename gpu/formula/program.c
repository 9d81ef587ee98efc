#include "gpu/formula/checker.h"

#include <stdlib.h>
#include <string.h>

Checker *checker_open(const FormulaRequest *request, GmError *error) {
  Checker *checker = malloc(sizeof *checker);
  Program *program = calloc(1, sizeof *program);
  msgpack_zone *zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
  if (!checker || !program || !zone) {
    free(checker);
    free(program);
    msgpack_zone_free(zone);
    gm_fail_memory(error);
    return NULL;
  }
  program->arena = (Arena){zone, error};
  program->request = *request;
  program->value = program->until = program->coords = program->window = NONE;
  memset(checker, 0, offsetof(Checker, names));
  checker->program = program;
  checker->error = error;
  return checker;
}

Program *checker_close(Checker *checker, bool ok) {
  Program *program = checker->program;
  free(checker);
  if (ok)
    return program;
  program_free(program);
  return NULL;
}

Program *program_check(const FormulaRequest *request, GmError *error) {
  Checker *checker = checker_open(request, error);
  if (!checker)
    return NULL;
  const Clause *clauses = parse_formula(&checker->program->arena, request->text);
  return checker_close(checker, clauses && declare_names(checker, clauses) &&
                                    resolve_statements(checker, clauses) && settle_extents(checker) &&
                                    (request->kind != FORMULA_WAVEFRONT || settle_order(checker)) &&
                                    settle_types(checker));
}

void program_free(Program *program) {
  if (program)
    msgpack_zone_free(program->arena.zone);
  free(program);
}

int program_assigned_array(const Program *program, GmText name) {
  for (int i = 0; i < program->array_count; i++) {
    const Array *array = &program->arrays[i];
    if (array->storage == ARRAY_PER_ITEM && !array->is_hidden && strlen(array->name) == name.length &&
        !memcmp(array->name, name.bytes, name.length))
      return i;
  }
  return NONE;
}
