// Joins the results of a batch's pieces. Each entry is an array whose leading axes are the batch's, or nested
// lists of one value for each item, or a map of such entries. As ever, items of one shape make an array.
#include "gpu/runtime/pieces.h"

#include <string.h>

// One entry of one piece's result.
typedef struct {
  const GmValue *value;
  bool is_array;
  GmDense item; // if so: the first item
} Part;

bool read_piece_array(const GmValue *value, GmDense *dense) {
  GmArray array;
  if (!gm_is_text(gm_get(value, "data")) || !gm_array_read(&(GmMessage){0}, value, "", &array, &(GmError){0}))
    return false;
  *dense = array.values;
  return true;
}

int64_t place_in_piece(const Joining *joining, const Piece *piece, int rank, int64_t item) {
  int64_t place = 0;
  for (int64_t axis = rank - 1, stride = 1; axis >= 0; stride *= piece->count[axis--]) {
    int64_t at = item % joining->shape[axis] - piece->first[axis];
    if (at < 0 || at >= piece->count[axis])
      return -1;
    place += at * stride;
    item /= joining->shape[axis];
  }
  return place;
}

static Source source_of(Joining *joining, int64_t item) {
  if (joining->winners)
    return joining->winners[item];
  int64_t place;
  while ((place = place_in_piece(joining, &joining->pieces[joining->latest], joining->rank, item)) < 0)
    joining->latest = (joining->latest + 1) % joining->count;
  return (Source){joining->latest, place};
}

// How many items from this one on lie side by side, both in their piece's array and in the whole.
static int64_t run_from(const Joining *joining, const Part *parts, Source source) {
  int64_t row = joining->pieces[source.piece].count[joining->rank - 1];
  return joining->winners || !parts[source.piece].is_array ? 1 : row - source.item % row;
}

// Gives the item's array; or else its value, which is then text.
static const GmValue *read_item(const Joining *joining, const Part *parts, Source source, GmDense *dense) {
  const Part *part = &parts[source.piece];
  if (part->is_array) {
    *dense = part->item;
    dense->data = (const char *)dense->data + source.item * gm_dense_bytes(dense);
    return NULL;
  }
  const int64_t *count = joining->pieces[source.piece].count;
  const GmValue *value = part->value;
  for (int axis = 0; axis < joining->rank; axis++)
    value = gm_item(
        value, (size_t)(source.item / batch_items(count + axis + 1, joining->rank - axis - 1) % count[axis]));
  return read_piece_array(value, dense) ? NULL : value;
}

// If there are no items, the first piece has the form that the whole would have.
static bool items_are_alike(Joining *joining, const Part *parts, GmDense *first) {
  int64_t items = batch_items(joining->shape, joining->rank);
  *first = parts[0].item;
  for (int64_t item = 0; item < items;) {
    Source source = source_of(joining, item);
    GmDense dense;
    if (read_item(joining, parts, source, &dense))
      return false;
    if (item == 0)
      *first = dense;
    if (memcmp(dense.shape, first->shape, (size_t)dense.rank * sizeof *dense.shape) != 0)
      return false;
    item += run_from(joining, parts, source);
  }
  return items > 0 || parts[0].is_array;
}

static GmDense whole_array(const Joining *joining, GmDense item) {
  GmDense all = {item.dtype, joining->rank + item.rank, .fd = -1};
  memcpy(all.shape, joining->shape, (size_t)joining->rank * sizeof *all.shape);
  memcpy(all.shape + joining->rank, item.shape, (size_t)item.rank * sizeof *all.shape);
  return all;
}

static void write_as_array(Joining *joining, const Part *parts, GmDense first) {
  GmDense all = whole_array(joining, first);
  int64_t items = batch_items(joining->shape, joining->rank), size = gm_dense_bytes(&first);
  char *cells = job_alloc_host(joining->job, items * size);
  for (int64_t item = 0, run; item < items && job_may_go_on(joining->job); item += run) {
    Source source = source_of(joining, item);
    GmDense dense;
    read_item(joining, parts, source, &dense);
    run = run_from(joining, parts, source);
    memcpy(cells + item * size, dense.data, (size_t)(run * size));
  }
  all.data = cells;
  job_write_host_array(joining->job, &all);
}

static void write_as_lists(Joining *joining, const Part *parts, int axis, int64_t *item) {
  Job *job = joining->job;
  if (axis < joining->rank) {
    gm_write_list(&job->reply, (size_t)joining->shape[axis]);
    for (int64_t at = 0; at < joining->shape[axis] && job_may_go_on(job); at++)
      write_as_lists(joining, parts, axis + 1, item);
    return;
  }
  GmDense dense;
  const GmValue *text = read_item(joining, parts, source_of(joining, (*item)++), &dense);
  if (text)
    gm_write_value(&job->reply, text);
  else
    job_write_host_array(job, &dense);
}

static Part read_part(const Joining *joining, const GmValue *value) {
  Part part = {value};
  part.is_array = read_piece_array(value, &part.item);
  if (part.is_array) {
    part.item.rank -= joining->rank;
    memmove(part.item.shape, part.item.shape + joining->rank,
            (size_t)part.item.rank * sizeof *part.item.shape);
  }
  return part;
}

static void join_entries(Joining *joining, const Part *maps, GmOpenMap *joined);

static void join_entry(Joining *joining, const Part *parts) {
  GmDense first;
  if (!parts[0].is_array && parts[0].value->type == MSGPACK_OBJECT_MAP) {
    GmOpenMap map = gm_open_map(&joining->job->reply);
    join_entries(joining, parts, &map);
  } else if (items_are_alike(joining, parts, &first)) {
    write_as_array(joining, parts, first);
  } else {
    write_as_lists(joining, parts, 0, &(int64_t){0});
  }
}

// Every piece has the same keys, in the same order.
static void join_entries(Joining *joining, const Part *maps, GmOpenMap *joined) {
  Job *job = joining->job;
  Part *parts = job_alloc_host(job, joining->count * (int64_t)sizeof *parts);
  for (uint32_t entry = 0; entry < maps[0].value->via.map.size && job_ok(job); entry++) {
    const GmValue *key = &maps[0].value->via.map.ptr[entry].key;
    for (int piece = 0; piece < joining->count; piece++)
      parts[piece] = read_part(joining, &maps[piece].value->via.map.ptr[entry].val);
    gm_write_text_key(&job->reply, joined, gm_text(key));
    if (joining->winners && gm_text_is(key, "index")) {
      GmDense columns = whole_array(joining, (GmDense){GM_INT64});
      columns.data = joining->columns;
      job_write_host_array(job, &columns);
    } else {
      join_entry(joining, parts);
    }
  }
}

void join_pieces(Job *job, Piece *pieces, int count) {
  Joining joining = {job, pieces, count, job->batch.rank};
  memcpy(joining.shape, job->batch.whole, sizeof job->batch.whole);
  Part *results = job_alloc_host(job, count * (int64_t)sizeof *results);
  if (!results || (gm_get(job->params, "top") && !pick_winners(&joining)))
    return;
  for (int piece = 0; piece < count; piece++)
    results[piece].value = pieces[piece].result;
  join_entries(&joining, results, &job->result);
}
