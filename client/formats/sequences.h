// FASTA and FASTQ: upper-case bytes, a row for each record, labelled with the first word of its heading.
#ifndef GPUMAT_CLIENT_FORMATS_SEQUENCES_H
#define GPUMAT_CLIENT_FORMATS_SEQUENCES_H

#include "client/formats/source.h"

bool sequences_match(const Source *source);
bool sequences_read(Source *source, Input *input);

#endif
