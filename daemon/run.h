// The daemon's life, from its command line to a clean stop.
#ifndef GPUMAT_DAEMON_RUN_H
#define GPUMAT_DAEMON_RUN_H

// 0 after a clean stop, 1 if it could not start, 2 for wrong options or settings.
int daemon_main(int argc, char **argv);

#endif
