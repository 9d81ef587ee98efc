// Which device a job goes to.
#ifndef GPUMAT_DAEMON_ROUTE_H
#define GPUMAT_DAEMON_ROUTE_H

#include "daemon/supervisor.h"

const char *route_default_device(const Daemon *daemon);
const char *route_fallback_reason(const Daemon *daemon); // NULL unless `auto` has settled for the CPU

void route_wake_default(Daemon *daemon);
void route_job(Request *request);
// Whether the answer only hands the job back; it has then been freed, and the job sent on to the CPU.
bool route_if_handed_back(Request *request, GmMessage *answer);

void route_away_from(Supervised *worker); // it is unavailable: its waiting jobs go elsewhere, or fail

#endif
