// The memory that a GPU's tiles touch for every cell; see skeletons/traffic.cuh.
#include "gpu/jobs/wavefront/tiles.h"

#include "gpu/formula/analyse.h"

enum { WIDEST_ACCESS = 16, SECTOR_BYTES = 32, WORD_BYTES = 4 };

static const Array *own_array(const Tiles *tiles) { return &tiles->program->arrays[tiles->scattered->array]; }
static int own_bytes(const Tiles *tiles) { return (int)gm_dtype_size(own_array(tiles)->dtype); }
static int last_axis_of(const Expr *read) { return index_form(read->args[1]).variable->slot; }

static bool is_stored(const Array *array) { return array->is_table && array->storage != ARRAY_UNSTORED; }

// The cells of one access, in an array whose last index follows this axis of the table.
static int run_cells(const Tiles *tiles, TileShape shape, int last_axis, int cell_bytes) {
  int even = shape.columns & -shape.columns, most = WIDEST_ACCESS / cell_bytes;
  return last_axis == tiles->row_axis || tiles->holding.shear ? 1 : even < most ? even : most;
}

// A strip stages narrow cells one by one.
static int input_run(const Tiles *tiles, TileShape shape) {
  return !tiles->scattered || (shape.in_strips && own_bytes(tiles) < WORD_BYTES)
             ? 1
             : run_cells(tiles, shape, last_axis_of(tiles->scattered), own_bytes(tiles));
}

static int table_run(const Tiles *tiles, TileShape shape) {
  return run_cells(tiles, shape, 1, (int)gm_dtype_size(tiles->program->dtype));
}

// Rows whose length is no multiple of a run are seldom aligned.
static double accesses_a_cell(const Tiles *tiles, int run) {
  return table_axis(tiles->program, !tiles->row_axis)->size % run ? 1 : 1.0 / run;
}

double accesses_of_cell(const Tiles *tiles, TileShape shape) {
  double accesses = tiles->scattered ? accesses_a_cell(tiles, input_run(tiles, shape)) : 0;
  for (int i = 0; i < tiles->program->array_count; i++)
    accesses += is_stored(&tiles->program->arrays[i]) ? accesses_a_cell(tiles, table_run(tiles, shape)) : 0;
  if (accesses == 0)
    return 0;
  // Part of a sector costs the second cache as much as the whole. Wider lanes do not help a strip that moves
  // its cells one by one.
  bool moves_singly =
      shape.in_strips && (tiles->holding.shear || (tiles->scattered && own_bytes(tiles) < WORD_BYTES));
  return accesses *
         (moves_singly || shape.columns * gm_dtype_size(tiles->program->dtype) < SECTOR_BYTES ? 1.5 : 1);
}

int own_input_words(const Tiles *tiles) {
  return tiles->scattered ? (int)gm_divide_up(own_bytes(tiles), WORD_BYTES) : 0;
}

const char *own_input_type(const Tiles *tiles) {
  return own_bytes(tiles) < WORD_BYTES ? "i32" : storage_name(own_array(tiles)->dtype);
}

static void print_own_input(const Tiles *tiles, Text *out) {
  const Array *array = own_array(tiles);
  text_add(out,
           "typedef %s OwnInput;\n#define OWN_INPUT it->a%d\n#define INPUT_STRIDE it->s%d\n#define "
           "INPUT_LAST_AXIS %d\n",
           storage_name(array->dtype), tiles->scattered->array, array->dimension[1],
           last_axis_of(tiles->scattered));
}

void print_traffic(const Tiles *tiles, Text *out) {
  const Program *program = tiles->program;
  text_add(
      out,
      "#define HAS_OWN_INPUT %d\nenum { INPUT_RUN = %d, TABLE_RUN = %d };\n#define TABLE_STRIDE it->s%d\n"
      "#define STORED_TABLES(X)",
      tiles->scattered != NULL, input_run(tiles, tiles->shape), table_run(tiles, tiles->shape),
      program->table_dimension[1]);
  for (int i = 0; i < program->array_count; i++)
    if (is_stored(&program->arrays[i]))
      text_add(out, " X(a%d, %d)", i, table_number(program, i));
  text_append(out, "\n");
  if (tiles->scattered)
    print_own_input(tiles, out);
  text_skeleton(out, "wavefront/skeletons/traffic.cuh");
}
