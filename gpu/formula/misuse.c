// Refuses a name that is unknown or wrongly used, and says what to write instead.
#include "gpu/formula/checker.h"

#include "protocol/suggest.h"

#include <string.h>

bool check_variable_name(Checker *checker, const Syntax *name) {
  const Name *taken = find_name(checker, name->name);
  if (taken)
    return REFUSE(checker, name->span, "'%s' names %s, so it cannot be an index; %s", name->name,
                  taken->kind == NAME_LET ? "a let"
                  : taken->input          ? "an input"
                                          : "an array or scalar",
                  "rename one of them (a longer name in brackets picks a cell)");
  if (checker->program->request.kind == FORMULA_ITERATE && !strcmp(name->name, "t"))
    return REFUSE(checker, name->span, "'t' is the step in iterate; choose another letter");
  return true;
}

Expr *refuse_unknown(Checker *checker, const Syntax *syntax, const char *advice) {
  static const char *const words[] = {"inf", "nan", "pi", "size", "wrap", "clamp", "mirror"};
  GmSuggestion suggestion = {.typed = {syntax->name, strlen(syntax->name)}};
  for (int i = 0; i < checker->name_count; i++)
    gm_suggestion_offer(&suggestion, checker->names[i].name);
  for (size_t i = 0; syntax->kind != SYNTAX_INDEXED && function_at(i); i++)
    gm_suggestion_offer(&suggestion, function_at(i)->name);
  for (size_t i = 0; syntax->kind != SYNTAX_INDEXED && fold_name(i); i++)
    gm_suggestion_offer(&suggestion, fold_name(i));
  for (size_t i = 0; syntax->kind != SYNTAX_INDEXED && i < sizeof words / sizeof *words; i++)
    gm_suggestion_offer(&suggestion, words[i]);
  Span span = {syntax->span.text, syntax->span.start, syntax->span.start + (int)strlen(syntax->name)};
  const char *way = (syntax->kind == SYNTAX_CALL ? way_to_write : word_to_write)(syntax->name);
  if (way && syntax->kind != SYNTAX_INDEXED)
    REFUSE(checker, span, "unknown name '%s'; write %s", syntax->name, way);
  else if (syntax->name[1] && gm_suggestion_is_close(&suggestion) && suggestion.distance > 0)
    REFUSE(checker, span, "unknown name '%s'; did you mean '%s'?", syntax->name, suggestion.nearest);
  else
    REFUSE(checker, span, "unknown name '%s'; %s", syntax->name, advice);
  return NULL;
}

static const char *advice_on_indices(const Checker *checker, const Syntax *syntax, const Array *array) {
  int extra = syntax_count(syntax->parts) - array->rank;
  const Syntax *first = syntax->parts->kind == SYNTAX_OPERATOR ? syntax->parts->parts : syntax->parts;
  if (extra == 1 && checker->program->request.kind == FORMULA_ITERATE && first->kind == SYNTAX_NAME &&
      !strcmp(first->name, "t"))
    return "; time needs no index, since each step reads the values that the last one left";
  return array->input && extra == -1 ? "; if its first axis is a batch, name it in batch" : "";
}

bool check_index_count(Checker *checker, const Syntax *syntax, const Array *array) {
  int given = syntax_count(syntax->parts);
  if (given != array->rank && given == 0)
    return REFUSE(checker, syntax->span, "'%s' is an array; give it indices, as in %s[%.*s]", array->name,
                  array->name, 2 * array->rank - 1, "i,j,k,l");
  if (given != array->rank && array->rank == 0 && !array->input &&
      checker->program->request.kind != FORMULA_CONDITION)
    return REFUSE(checker, syntax->span,
                  "'%s' is one number, as it was first assigned; an array has its indices "
                  "everywhere, as in init a[i,j] = 0",
                  array->name);
  return given == array->rank ||
         REFUSE(checker, syntax->span, "'%s' has %d %s, but %d %s here%s", array->name, array->rank,
                array->rank == 1 ? "axis" : "axes", given, given == 1 ? "index" : "indices",
                advice_on_indices(checker, syntax, array));
}
