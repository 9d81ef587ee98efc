// Finds the known name that a mistyped one was meant to be.
#ifndef GPUMAT_PROTOCOL_SUGGEST_H
#define GPUMAT_PROTOCOL_SUGGEST_H

#include "protocol/value.h"

// Start with `GmSuggestion s = {.typed = text}`, then offer each known name. Names must outlive it.
typedef struct {
  GmText typed;
  const char *nearest; // NULL until a name is offered
  int distance;
} GmSuggestion;

void gm_suggestion_offer(GmSuggestion *suggestion, const char *name);
bool gm_suggestion_is_close(const GmSuggestion *suggestion); // near enough to be a slip of the hand

#endif
