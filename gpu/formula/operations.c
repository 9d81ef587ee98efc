#include "gpu/formula/operations.h"

#include <string.h>

static const BuiltIn functions[] = {
    {"min", OP_MIN, TWO_OR_MORE}, {"max", OP_MAX, TWO_OR_MORE}, {"logsumexp", OP_LOGSUMEXP, TWO_OR_MORE},
    {"abs", OP_ABS, 1},           {"sqrt", OP_SQRT, 1},         {"exp", OP_EXP, 1},
    {"log", OP_LOG, 1},           {"log1p", OP_LOG1P, 1},       {"sin", OP_SIN, 1},
    {"cos", OP_COS, 1},           {"tan", OP_TAN, 1},           {"atan2", OP_ATAN2, 2},
    {"tanh", OP_TANH, 1},         {"erf", OP_ERF, 1},           {"floor", OP_FLOOR, 1},
    {"ceil", OP_CEIL, 1},         {"round", OP_ROUND, 1},       {"isnan", OP_ISNAN, 1},
    {"rand", OP_RAND, 0},         {"randn", OP_RANDN, 0},
};

static const char *const folds[] = {"sum", "prod", "min", "max", "argmin", "argmax", "logsumexp"};

const BuiltIn *function_at(size_t index) {
  return index < sizeof functions / sizeof *functions ? &functions[index] : NULL;
}

const char *fold_name(size_t kind) { return kind < sizeof folds / sizeof *folds ? folds[kind] : NULL; }

const BuiltIn *function_named(const char *name) {
  for (size_t i = 0; function_at(i); i++)
    if (!strcmp(functions[i].name, name))
      return &functions[i];
  return NULL;
}

const BuiltIn *function_for(Op op) {
  for (size_t i = 0; function_at(i); i++)
    if (functions[i].op == op)
      return &functions[i];
  return NULL;
}

bool fold_named(const char *name, FoldKind *kind) {
  for (size_t i = 0; fold_name(i); i++)
    if (!strcmp(folds[i], name)) {
      *kind = (FoldKind)i;
      return true;
    }
  return false;
}

const char *way_to_write(const char *name) {
  static const char *const ways[][2] = {{"pow", "a^b"},
                                        {"power", "a^b"},
                                        {"square", "a^2"},
                                        {"sign", "(a > 0) - (a < 0)"},
                                        {"if", "c ? a : b"},
                                        {"ifelse", "c ? a : b"},
                                        {"not", "!a"},
                                        {"minimum", "min(a, b)"},
                                        {"maximum", "max(a, b)"},
                                        {"hypot", "sqrt(a^2 + b^2)"},
                                        {"clamp", "min(max(a, low), high)"},
                                        {"length", "size(x)"},
                                        {"dot", "sum(x[k] * y[k] for k)"},
                                        {"norm", "sqrt(sum(x[k]^2 for k))"},
                                        {"roll", "x[i-1], with edge x = wrap"},
                                        {"where", "c ? a : b"},
                                        {"clip", "min(max(a, low), high)"},
                                        {"len", "size(x)"},
                                        {"mean", "sum(x[k] for k) / size(x)"},
                                        {"ln", "log(a)"},
                                        {"log2", "log(a) / log(2)"},
                                        {"log10", "log(a) / log(10)"},
                                        {"int", "floor(a) or round(a)"},
                                        {"mod", "a % b"},
                                        {"atan", "atan2(a, 1)"},
                                        {"sinh", "(exp(a) - exp(-a)) / 2"},
                                        {"cosh", "(exp(a) + exp(-a)) / 2"},
                                        {"asin", "atan2(a, sqrt(1 - a^2))"},
                                        {"acos", "atan2(sqrt(1 - a^2), a)"},
                                        {"erfc", "1 - erf(a)"},
                                        {"isinf", "abs(a) == inf"}};
  for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
    if (!strcmp(name, ways[i][0]))
      return ways[i][1];
  return NULL;
}

const char *word_to_write(const char *name) {
  static const char *const words[][2] = {
      {"Inf", "inf"},         {"INF", "inf"},
      {"infinity", "inf"},    {"Infinity", "inf"},
      {"NaN", "nan"},         {"True", "1"},
      {"true", "1"},          {"False", "0"},
      {"false", "0"},         {"periodic", "wrap"},
      {"circular", "wrap"},   {"nearest", "clamp"},
      {"replicate", "clamp"}, {"reflect", "mirror, which does not repeat the cell at the edge"}};
  for (size_t i = 0; i < sizeof words / sizeof *words; i++)
    if (!strcmp(name, words[i][0]))
      return words[i][1];
  return NULL;
}
