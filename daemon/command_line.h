// The options of gpumatd.
#ifndef GPUMAT_DAEMON_COMMAND_LINE_H
#define GPUMAT_DAEMON_COMMAND_LINE_H

#include "daemon/config.h"

// False if the program should exit with *status: it has printed help, its version or what is wrong.
bool command_line_read(int argc, char **argv, Config *config, int *status);

#endif
