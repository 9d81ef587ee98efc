#include "daemon/command_line.h"

#include "daemon/daemon.h"

#include <getopt.h>
#include <stdio.h>

static const char help[] =
    "Usage: gpumatd [OPTION...]\n"
    "Run matrix jobs on a GPU for any program that can open a Unix socket.\n"
    "\n"
    "  --socket PATH          listen here (default /run/gpumat/gpumat.sock)\n"
    "  --device auto|gpu|cpu  where jobs run; auto uses the CPU only if no GPU works\n"
    "  --config FILE          read settings and limits; these options override it\n"
    "  --idle-exit SECONDS    leave after this long with no connection, job or kept array\n"
    "  --help, --version\n"
    "\n"
    "SIGTERM or SIGINT lets accepted jobs finish; a second one cancels them.\n";

enum { SOCKET, DEVICE, IDLE_EXIT, CONFIG, HELP, VERSION, OPTION_COUNT };

static const struct option options[] = {
    {"socket", required_argument, NULL, SOCKET},
    {"device", required_argument, NULL, DEVICE},
    {"idle-exit", required_argument, NULL, IDLE_EXIT},
    {"config", required_argument, NULL, CONFIG},
    {"help", no_argument, NULL, HELP},
    {"version", no_argument, NULL, VERSION},
    {NULL},
};

static bool apply(const char *const *given, Config *config, GmError *error) {
  static const char *const settings[] = {[SOCKET] = "socket", [DEVICE] = "device", [IDLE_EXIT] = "idle_exit"};
  config_set_defaults(config);
  if (given[CONFIG] && !config_read_file(config, given[CONFIG], error))
    return false;
  for (int option = SOCKET; option <= IDLE_EXIT; option++)
    if (given[option] && !config_set(config, "daemon", settings[option], given[option], error))
      return false;
  return true;
}

bool command_line_read(int argc, char **argv, Config *config, int *status) {
  const char *given[OPTION_COUNT] = {NULL};
  GmError error = {0};
  for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
    if (option == HELP || option == VERSION) {
      fputs(option == HELP ? help : "gpumatd " GPUMAT_VERSION "\n", stdout);
      *status = 0;
      return false;
    }
    if (option < OPTION_COUNT)
      given[option] = optarg;
    else
      gm_fail(&error, GM_BAD_REQUEST, "see gpumatd --help");
  }
  if (optind < argc)
    gm_fail(&error, GM_BAD_REQUEST, "`%s` is no option; see gpumatd --help", argv[optind]);
  if (error.code == GM_OK && apply(given, config, &error))
    return true;
  daemon_log("%s", error.message);
  *status = 2;
  return false;
}
