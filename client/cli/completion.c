// Completion scripts for bash, zsh and fish: methods, their options and their choices, and otherwise files.
#include "client/cli/help.h"
#include "client/cli/pages.h"

#include <string.h>

typedef struct {
  const GmMethod *method; // NULL for the command's own options
  const char *name, *help;
  char letter;
  bool takes_value;
  const char *const *choices;
} Offer;

typedef void OfferPrinter(FILE *file, const Offer *offer);

static void each_own_option(FILE *file, const GmMethod *method, OfferPrinter *print) {
  for (const Option *option = options; option < options + OPTION_COUNT; option++)
    if (!method || !gm_param_named(method, gm_text_of(option->name)))
      print(file, &(Offer){NULL, option->name, option->help, option->letter, option->value != NULL});
}

static void each_param(FILE *file, const GmMethod *method, OfferPrinter *print) {
  const GmParam *param;
  char name[OPTION_NAME_SIZE];
  for (size_t k = 0; (param = gm_param_at(method, k)); k++)
    if (!(param->flags & (GM_WIRE_ONLY | GM_POSITIONAL)))
      print(file, &(Offer){method, option_name(param, name), param->help, 0, param->type != GM_PARAM_FLAG,
                           param->choices});
}

static void print_choices(FILE *file, const Offer *offer) {
  for (const char *const *choice = offer->choices; *choice; choice++)
    fprintf(file, choice == offer->choices ? "%s" : " %s", *choice);
}

// For use inside single quotes, in any of the three shells.
static void print_quoted(FILE *file, const char *text, const char *need_backslash) {
  for (; *text; text++) {
    if (*text == '\'')
      fputs("'\\''", file);
    else
      fprintf(file, strchr(need_backslash, *text) ? "\\%c" : "%c", *text);
  }
}

// ---- bash

static void bash_name(FILE *file, const Offer *offer) { fprintf(file, " --%s", offer->name); }

static void bash_choices(FILE *file, const Offer *offer) {
  if (!offer->choices)
    return;
  fprintf(file, "    '%s --%s') offers='", offer->method->name, offer->name);
  print_choices(file, offer);
  fputs("' ;;\n", file);
}

void page_bash(FILE *file) {
  const GmMethod *method;
  fputs("# Made by `gpumat help --bash`.\n_gpumat() {\n  local method='' offers='' word methods='", file);
  for (size_t k = 0; (method = help_command_at(k)); k++)
    fprintf(file, " %s", method->name);
  fputs(" '\n"
        "  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
        "  [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
        "  [[ $current != = ]] || current=\n"
        "  for word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
        "    [[ -n $method || $methods != *\" $word \"* ]] || method=$word\n"
        "  done\n"
        "  if [[ $current == -* ]]; then\n"
        "    case $method in\n",
        file);
  for (size_t k = 0; (method = help_command_at(k)); k++) {
    fprintf(file, "    %s) offers='", method->name);
    each_param(file, method, bash_name);
    fputs("' ;;\n", file);
  }
  fputs("    esac\n    offers+='", file);
  each_own_option(file, NULL, bash_name);
  fputs("'\n  elif [[ -z $method && $previous != --socket ]]; then\n    offers=$methods\n  else\n"
        "    case \"$method $previous\" in\n",
        file);
  for (size_t k = 0; (method = help_command_at(k)); k++)
    each_param(file, method, bash_choices);
  fputs("    esac\n  fi\n"
        "  mapfile -t COMPREPLY < <(compgen -W \"$offers\" -- \"$current\")\n"
        "}\ncomplete -o default -F _gpumat gpumat\n",
        file);
}

// ---- zsh

static void zsh_form(FILE *file, const Offer *offer, const char *form) {
  fprintf(file, " \\\n    '%s%s[", offer->letter == 'o' ? "*" : "", form);
  print_quoted(file, offer->help, "\\[]:");
  fputs(offer->choices ? "]:choice:(" : offer->takes_value ? "]:value:_files" : "]", file);
  if (offer->choices)
    print_choices(file, offer);
  fputs(offer->choices ? ")'" : "'", file);
}

static void zsh_option(FILE *file, const Offer *offer) {
  char form[OPTION_NAME_SIZE + 4];
  snprintf(form, sizeof form, "--%s%s", offer->name, offer->takes_value ? "=" : "");
  zsh_form(file, offer, form);
  if (offer->letter)
    zsh_form(file, offer, (char[]){'-', offer->letter, offer->takes_value ? '+' : '\0', '\0'});
}

void page_zsh(FILE *file) {
  const GmMethod *method;
  fputs("#compdef gpumat\n# Made by `gpumat help --zsh`.\nlocal -a methods=(\n", file);
  for (size_t k = 0; (method = help_command_at(k)); k++) {
    fprintf(file, "  '%s:", method->name);
    print_quoted(file, method->help, "\\");
    fputs("'\n", file);
  }
  fputs(")\n_gpumat_input() {\n  compset -P '[[:alnum:]_]##='\n  _files\n}\n"
        "if ((CURRENT == 2)); then\n  _describe method methods\n  return\nfi\n"
        "shift words\n((CURRENT--))\ncase $words[1] in\n",
        file);
  for (size_t k = 0; (method = help_command_at(k)); k++) {
    fprintf(file, "%s)\n  _arguments '*:input:_gpumat_input'", method->name);
    each_param(file, method, zsh_option);
    each_own_option(file, method, zsh_option);
    fputs(" ;;\n", file);
  }
  fputs("esac\n", file);
}

// ---- fish

static void fish_help(FILE *file, const char *help) {
  fputs(" -d '", file);
  print_quoted(file, help, "\\");
  fputs("'\n", file);
}

static void fish_option(FILE *file, const Offer *offer) {
  fprintf(file, "complete -c gpumat -l %s%s", offer->name, offer->takes_value ? " -r" : "");
  if (offer->letter)
    fprintf(file, " -s %c", offer->letter);
  if (offer->method)
    fprintf(file, " -n '__fish_seen_subcommand_from %s'", offer->method->name);
  if (offer->choices) {
    fputs(" -f -a '", file);
    print_choices(file, offer);
    fputc('\'', file);
  }
  fish_help(file, offer->help);
}

void page_fish(FILE *file) {
  const GmMethod *method;
  fputs("# Made by `gpumat help --fish`.\n", file);
  each_own_option(file, NULL, fish_option);
  for (size_t k = 0; (method = help_command_at(k)); k++) {
    fprintf(file, "complete -c gpumat -n __fish_use_subcommand -f -a %s", method->name);
    fish_help(file, method->help);
    each_param(file, method, fish_option);
  }
}
