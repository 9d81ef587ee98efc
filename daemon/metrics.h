// `metrics`, in Prometheus's text format. Only the configured `metrics_reader` sees other users' work, as
// totals.
#ifndef GPUMAT_DAEMON_METRICS_H
#define GPUMAT_DAEMON_METRICS_H

#include "daemon/connection.h"

bool report_metrics(Connection *connection, const GmValue *params, GmWriter *writer, GmError *error);

#endif
