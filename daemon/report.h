// What the daemon says about itself: `status`, `jobs`, `methods` and `devices`.
#ifndef GPUMAT_DAEMON_REPORT_H
#define GPUMAT_DAEMON_REPORT_H

#include "daemon/request.h"

bool report_status(Connection *connection, const GmValue *params, GmWriter *writer, GmError *error);
bool report_jobs(Connection *connection, const GmValue *params, GmWriter *writer, GmError *error);
bool report_methods(Connection *connection, const GmValue *params, GmWriter *writer, GmError *error);
void report_devices(Request *request); // waits for workers that are starting

#endif
