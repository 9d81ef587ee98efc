// What a tile holds for each cell. Tiles pass only neighbours along, so a read from farther back goes through
// copies of its table that lag behind: D[i-2,j-2] is the neighbour between, in a copy of D one step late.
#include "gpu/jobs/wavefront/tiles.h"

static bool is_same(Lagged a, Lagged b) {
  return a.array == b.array && a.back[0] == b.back[0] && a.back[1] == b.back[1];
}

// The one whose neighbour is `held`.
static Lagged one_step_nearer(Lagged held) {
  for (int loop = 0; loop < 2; loop++)
    held.back[loop] -= held.back[loop] > 0;
  return held;
}

static int slot_of(const Holding *holding, Lagged held) {
  for (int slot = 0; slot < holding->count; slot++)
    if (is_same(holding->slots[slot], held))
      return slot;
  return NONE;
}

static bool hold(Holding *holding, Lagged held) {
  if (slot_of(holding, held) != NONE)
    return true;
  if (holding->count == MAX_TILE_TABLES)
    return false;
  holding->slots[holding->count++] = held;
  return hold(holding, one_step_nearer(held));
}

Lagged lagged_by_read(const Program *program, const Holding *holding, const Statement *statement,
                      const Expr *read) {
  Reach reach = read_reach(program->order, statement, read);
  return (Lagged){read->array, {reach.back[0], reach.back[1] + holding->shear * reach.back[0]}};
}

typedef struct {
  const Program *program;
  Holding *holding;
} Search;

static bool is_out_of_reach(const Statement *statement, const Expr *read, void *context) {
  const Search *search = context;
  Reach reach = read_reach(search->program->order, statement, read);
  if (!reach.is_known[0] || !reach.is_known[1] || !reach_is_ready(reach) || reach.back[0] > MAX_TILE_TABLES ||
      reach.back[1] < -MAX_TILE_TABLES || !is_inside_table(search->program, statement))
    return true;
  while (reach.back[1] + search->holding->shear * reach.back[0] < 0)
    search->holding->shear++;
  return false;
}

static bool cannot_hold(const Statement *statement, const Expr *read, void *context) {
  const Search *search = context;
  return !hold(search->holding,
               one_step_nearer(lagged_by_read(search->program, search->holding, statement, read)));
}

bool find_holding(const Program *program, Holding *holding) {
  *holding = (Holding){0};
  for (int i = 0; i < program->array_count; i++)
    if (program->arrays[i].is_table && !hold(holding, (Lagged){i}))
      return false;
  holding->tables = holding->count;
  Search search = {program, holding};
  return !any_table_read(program, program->body, is_out_of_reach, &search) &&
         !any_table_read(program, program->body, cannot_hold, &search);
}

int64_t longest_lag(const Holding *holding) {
  int64_t lag = 0;
  for (int slot = 0; slot < holding->count; slot++)
    for (int loop = 0; loop < 2; loop++)
      lag = holding->slots[slot].back[loop] > lag ? holding->slots[slot].back[loop] : lag;
  return lag;
}

Neighbour neighbour_holding(const Tiles *tiles, Lagged wanted) {
  return (Neighbour){slot_of(&tiles->holding, one_step_nearer(wanted)), rows_back(tiles, wanted) > 0,
                     columns_back(tiles, wanted) > 0};
}
