// Lays out the result of `top`, or a batch of alignments, with a line for each pair.
#ifndef GPUMAT_CLIENT_CLI_PARTNERS_H
#define GPUMAT_CLIENT_CLI_PARTNERS_H

#include "client/cli/aligned.h"
#include "client/cli/labels.h"

bool partners_suit(const Job *job, const GpumatReply *reply, const Labels sides[2]);
bool partners_cover(GmText key); // whether that table shows this key of the result

typedef bool TableWriter(const Aligned *table, const void *destination, GmError *error);
bool partners_lay_out(GpumatReply *reply, const Labels sides[2], TableWriter *write, const void *destination,
                      GmError *error);

#endif
