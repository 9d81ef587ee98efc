// The man page gpumat(1).
#include "client/cli/help.h"
#include "client/cli/pages.h"

#include <string.h>

// Quotes and hyphens stay as typed, so that an example can be pasted. A leading dot would be a request.
static void print_text(FILE *file, const char *text) {
  static const char special[] = "\\-'`^~\n";
  static const char *const escapes[] = {"\\e", "\\-", "\\(aq", "\\(ga", "\\(ha", "\\(ti", "\n\\&"};
  fputs("\\&", file);
  for (; *text; text++) {
    const char *found = strchr(special, *text);
    if (found)
      fputs(escapes[found - special], file);
    else
      fputc(*text, file);
  }
}

// The caller ends the line.
static void print_item(FILE *file, const char *term, const char *meaning) {
  fputs(".TP\n\\fB", file);
  print_text(file, term);
  fputs("\\fR\n", file);
  print_text(file, meaning);
}

static void print_params(FILE *file, const GmMethod *method, size_t from, size_t to) {
  char term[HELP_LINE_SIZE], meaning[HELP_LINE_SIZE];
  const GmParam *param;
  for (size_t k = from; k < to && (param = gm_param_at(method, k)); k++) {
    if (param->flags & GM_WIRE_ONLY)
      continue;
    print_item(file, help_param_as_typed(param, term), help_param_meaning(param, meaning));
    if (param->fallback) {
      fputs(" (default: ", file);
      print_text(file, param->fallback);
      fputc(')', file);
    }
    fputc('\n', file);
  }
}

static void print_method(FILE *file, const GmMethod *method, const GmMethod *described) {
  fprintf(file, ".SS %s\n", method->name);
  print_text(file, method->help);
  fputs(".\n.IP\n.B\n", file);
  print_text(file, method->example);
  fputc('\n', file);
  size_t count = help_own_param_count(method);
  if (count > 0 && described && described->params == method->params)
    fprintf(file, ".PP\nIts parameters are those of\n.BR %s .\n", described->name);
  else
    print_params(file, method, 0, count);
  fputs(".PP\nResult:\n.RS\n", file);
  for (const GmResultKey *key = method->results; key->name; key++) {
    print_item(file, key->name, key->help);
    fputc('\n', file);
  }
  fputs(".RE\n", file);
}

static void print_options(FILE *file) {
  char term[HELP_LINE_SIZE];
  fputs(".SH OPTIONS\n", file);
  for (OptionId id = 0; id < OPTION_COUNT; id++) {
    print_item(file, help_option_as_typed(&options[id], term), options[id].help);
    fputc('\n', file);
  }
  fputs(".PP\nEach method that computes also takes these:\n", file);
  print_params(file, gm_method_at(0), help_own_param_count(gm_method_at(0)), SIZE_MAX);
}

static const char head[] =
    ".TH GPUMAT 1 \"\" \"gpumat " GPUMAT_VERSION "\" \"User Commands\"\n"
    ".nh\n.ad l\n"
    ".SH NAME\ngpumat \\- run matrix jobs on a GPU\n"
    ".SH SYNOPSIS\n.B gpumat\n.I METHOD\n.RI [ INPUT ...]\n.RI [ OPTION ...]\n"
    ".SH DESCRIPTION\n"
    "Sends one job to\n.BR gpumatd (8),\nwhich runs it on the GPU, or on the CPU where there is none.\n"
    "An input is a file,\n.B \\-\nfor standard input,\n.BI @ NAME\nfor a kept array, or a number.\n"
    "Indices start at 0, arrays are row-major, and ties go to the lowest index.\n"
    "The first result listed for a method is its main one.\n";

static const char tail[] =
    ".SH EXIT STATUS\n"
    "0 done; 1 the daemon refused the job, or it failed; 2 wrong usage or a bad file; 3 no daemon;\n"
    "4 not converged, though the result is written; 130 interrupted.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.B GPUMAT_SOCKET\nThe daemon's socket. Without it the system service is used, or else the user's "
    "own;\n"
    "failing both, a private daemon is started, which leaves after ten idle minutes.\n"
    ".TP\n.B CUDA_VISIBLE_DEVICES\nIf it is set, a private daemon is used rather than a service.\n"
    ".TP\n.B XDG_RUNTIME_DIR\nHolds the folder with a private daemon's socket and log.\n"
    ".SH SEE ALSO\n.BR gpumatd (8)\n"
    ".PP\nThe manual, with the formula language and the file formats, is in\n.I share/doc/gpumat\n"
    "under the installation's prefix.\n";

void page_manual(FILE *file) {
  const GmMethod *method, *described = NULL;
  fputs(head, file);
  print_options(file);
  fputs(".SH METHODS\n", file);
  for (size_t k = 0; (method = help_command_at(k)); k++) {
    print_method(file, method, described);
    described = described && described->params == method->params ? described : method;
  }
  fputs(tail, file);
}
