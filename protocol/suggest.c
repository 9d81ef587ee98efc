#include "protocol/suggest.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST = 48 }; // longer names are compared by their start

static int least(int a, int b) { return a < b ? a : b; }
static int clipped(size_t length) { return length < LONGEST ? (int)length : LONGEST; }
static bool alike(char a, char b) { return tolower((unsigned char)a) == tolower((unsigned char)b); }

// Insertions, deletions, substitutions and swaps of neighbours, ignoring case.
static int edit_distance(const char *a, int rows, const char *b, int columns) {
  int cost[LONGEST + 1][LONGEST + 1];
  for (int i = 0; i <= rows; i++) {
    for (int j = 0; j <= columns; j++) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] =
          least(least(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + !alike(a[i - 1], b[j - 1]));
      if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
        cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  }
  return cost[rows][columns];
}

void gm_suggestion_offer(GmSuggestion *suggestion, const char *name) {
  GmText typed = suggestion->typed;
  int distance = edit_distance(typed.bytes, clipped(typed.length), name, clipped(strlen(name)));
  if (!suggestion->nearest || distance < suggestion->distance) {
    suggestion->nearest = name;
    suggestion->distance = distance;
  }
}

bool gm_suggestion_is_close(const GmSuggestion *suggestion) {
  return suggestion->nearest && suggestion->distance <= (clipped(suggestion->typed.length) + 1) / 3;
}
