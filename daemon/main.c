#include "daemon/run.h"
#include "gpu/worker.h"

int main(int argc, char **argv) {
  return worker_is_asked_for(argc, argv) ? worker_main(argc, argv) : daemon_main(argc, argv);
}
