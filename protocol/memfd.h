// Sealed memory files, in which large arrays travel and kept arrays live.
#ifndef GPUMAT_PROTOCOL_MEMFD_H
#define GPUMAT_PROTOCOL_MEMFD_H

#include "protocol/array.h"

enum { GM_INLINE_BYTES = 64 * 1024 }; // larger arrays go by descriptor where they can

// Each returns a descriptor, or -1 with the error set.
int gm_memfd_create(int64_t bytes, GmError *error);               // not yet sealed
int gm_memfd_of(const void *data, int64_t bytes, GmError *error); // sealed
bool gm_memfd_seal(int fd, GmError *error);                       // against any change; unmap it first

// Whether it is a memfd with all these seals (F_SEAL_...) that can be mapped safely. Never blocks.
bool gm_memfd_has_seals(int fd, int needed);

// For an array by descriptor: refuses all but a regular file or memfd that is long enough. May block.
bool gm_dense_check_file(const GmDense *dense, GmError *error);

// Whether its bytes can neither change nor vanish, so that mapping it is safe.
bool gm_dense_is_sealed(const GmDense *dense);

// Copies bytes [from, from + bytes) of an array, inline or by descriptor. A short file is a bad_request.
bool gm_dense_copy(const GmDense *dense, int64_t from, int64_t bytes, void *to, GmError *error);

#endif
