// Prints the result of `top`, or a batch of alignments, with a line for each pair.
#ifndef GPUMAT_CLIENT_CLI_PARTNERS_H
#define GPUMAT_CLIENT_CLI_PARTNERS_H

#include "client/cli/labels.h"

bool partners_suit(const Job *job, const GpumatReply *reply, const Labels sides[2]);
bool partners_cover(GmText key); // whether that table shows this key of the result
bool partners_print(GpumatReply *reply, const Labels sides[2], bool abridge, GmError *error);

#endif
