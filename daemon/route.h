// Which device a job goes to.
#ifndef GPUMAT_DAEMON_ROUTE_H
#define GPUMAT_DAEMON_ROUTE_H

#include "daemon/supervisor.h"

const char *route_default_device(const Daemon *daemon);
const char *route_fallback_reason(const Daemon *daemon); // NULL unless `auto` has settled for the CPU
int route_gpu_count(const Daemon *daemon);               // 0 until some GPU worker has said

void route_wake_default(Daemon *daemon);
void route_job(Request *request);
void route_away_from(Supervised *worker); // it is unavailable: its waiting jobs go elsewhere, or fail

#endif
