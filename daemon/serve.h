// Checks each message from a client, and hands it to whatever serves its method.
#ifndef GPUMAT_DAEMON_SERVE_H
#define GPUMAT_DAEMON_SERVE_H

#include "daemon/connection.h"

void serve_message(Connection *connection, GmMessage *message); // takes the message

#endif
