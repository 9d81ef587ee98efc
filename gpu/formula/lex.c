#include "gpu/formula/lex.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 64 };

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool starts_name(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
static bool continues_name(char c) { return starts_name(c) || is_digit(c); }

bool is_name(GmText text) {
  for (size_t i = 0; i < text.length; i++)
    if (!continues_name(text.bytes[i]))
      return false;
  return text.length > 0 && text.length <= LONGEST_NAME && starts_name(text.bytes[0]);
}

bool token_is(const Token *token, const char *spelling) {
  size_t length = (size_t)(token->span.end - token->span.start);
  return (token->kind == TOKEN_NAME || token->kind == TOKEN_SYMBOL) && strlen(spelling) == length &&
         !memcmp(token->span.text + token->span.start, spelling, length);
}

static Token take(Lexer *lexer, TokenKind kind, int length) {
  Token token = {kind, {lexer->text, lexer->at, lexer->at + length}};
  lexer->at += length;
  return token;
}

static Token refuse(Lexer *lexer, int length, const char *why) {
  Token token = take(lexer, TOKEN_END, length);
  fail_at(lexer->error, GM_BAD_FORMULA, token.span, "%s", why);
  lexer->at = lexer->length;
  return token;
}

static void skip_space(Lexer *lexer) {
  bool line_goes_on = lexer->open_brackets > 0 || lexer->after_operator;
  for (; lexer->at < lexer->length; lexer->at++) {
    char c = lexer->text[lexer->at];
    if (c == '#')
      lexer->at += (int)strcspn(lexer->text + lexer->at, "\n") - 1;
    else if (c != ' ' && c != '\t' && c != '\r' && !(c == '\n' && line_goes_on))
      return;
  }
}

static int digits(const char *text) { return (int)strspn(text, "0123456789"); }

static Token number(Lexer *lexer) {
  const char *text = lexer->text + lexer->at;
  int whole = digits(text), length = whole;
  if (text[length] == '.')
    length += 1 + digits(text + length + 1);
  if (text[length] == 'e' || text[length] == 'E') {
    int sign = text[length + 1] == '+' || text[length + 1] == '-';
    if (is_digit(text[length + 1 + sign]))
      length += 1 + sign + digits(text + length + 1 + sign);
  }
  if (continues_name(text[length]) || text[length] == '.')
    return refuse(
        lexer, length + 1,
        text[length] == 'j' && !continues_name(text[length + 1])
            ? "this is no number; a product needs its '*', as in 2*j, and a complex number two arrays"
            : "this is no number; a product needs its '*', as in 2*x");
  errno = 0;
  int64_t integer = length == whole ? strtoll(text, NULL, 10) : 0;
  if (errno == ERANGE)
    return refuse(lexer, length, "this integer does not fit in 64 bits; add '.0' to make it a real");
  double real = strtod(text, NULL);
  if (isinf(real))
    return refuse(lexer, length, "this number is too large for float64; write inf for infinity");
  Token token = take(lexer, length == whole ? TOKEN_INTEGER : TOKEN_REAL, length);
  token.integer = integer;
  token.real = real;
  return token;
}

static Token name(Lexer *lexer) {
  int length = 1;
  while (continues_name(lexer->text[lexer->at + length]))
    length++;
  if (length > LONGEST_NAME)
    return refuse(lexer, length, "a name has 64 characters at most");
  return take(lexer, TOKEN_NAME, length);
}

static Token letter(Lexer *lexer) {
  const char *text = lexer->text + lexer->at;
  if (text[1] < ' ' || text[1] > '~' || text[2] != '\'')
    return refuse(lexer, 1, "quotes hold one ASCII letter, as in 'A'; words such as inf and wrap take none");
  Token token = take(lexer, TOKEN_INTEGER, 3);
  token.integer = (unsigned char)text[1];
  return token;
}

static Token symbol(Lexer *lexer) {
  static const char *const pairs[] = {"**", "//", "<=", ">=", "==", "!=", "&&", "||"};
  const char *text = lexer->text + lexer->at;
  for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
    if (!strncmp(text, pairs[i], 2))
      return take(lexer, TOKEN_SYMBOL, 2);
  if (*text == '&')
    return refuse(lexer, 1, "write && for 'and'; there are no operations on bits");
  if (*text == '|')
    return refuse(lexer, 1, "write || for 'or', and abs(a) for |a|; there are no operations on bits");
  if (!strncmp(text, "<<", 2) || !strncmp(text, ">>", 2))
    return refuse(lexer, 2, "there are no shifts; write a * 2^n or a // 2^n");
  if (*text == '~')
    return refuse(lexer, 1, "write ! for 'not', and != for 'differs'");
  if (*text == '.')
    return refuse(lexer, 1,
                  "there are no modules or methods; write abs(a) for np.abs(a), size(x, 0) for x.shape[0], "
                  "and max(x[k] for k) for x.max()");
  if (*text && strchr("+-*/", *text) && text[1] == '=')
    return refuse(lexer, 2, "write the assignment out, as in a[i] = a[i] + 1");
  if (*text == '@')
    return refuse(lexer, 1,
                  "this has no meaning in a formula; a product of matrices is sum(A[i,k] * B[k,j] for k)");
  if (*text & 0x80)
    return refuse(lexer, 1, "a formula is ASCII, outside its comments; retype this character");
  if (!*text || !strchr("+-*/%^<>!?:=,()[]", *text))
    return refuse(lexer, 1, "this character has no meaning in a formula");
  lexer->open_brackets += (*text == '(' || *text == '[') - (*text == ')' || *text == ']');
  return take(lexer, TOKEN_SYMBOL, 1);
}

static Token any_token(Lexer *lexer) {
  if (lexer->at >= lexer->length)
    return take(lexer, TOKEN_END, 0);
  const char *text = lexer->text + lexer->at;
  if (*text == ';' || *text == '\n')
    return take(lexer, TOKEN_SEPARATOR, 1);
  if (is_digit(*text) || (*text == '.' && is_digit(text[1])))
    return number(lexer);
  if (starts_name(*text))
    return name(lexer);
  return *text == '\'' ? letter(lexer) : symbol(lexer);
}

Token lex_next(Lexer *lexer) {
  skip_space(lexer);
  Token token = any_token(lexer);
  lexer->after_operator = token.kind == TOKEN_SYMBOL && !token_is(&token, ")") && !token_is(&token, "]");
  return token;
}
