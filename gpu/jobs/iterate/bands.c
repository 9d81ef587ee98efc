// A large sparse matrix whose columns are scattered, times a vector: see skeletons/bands.cuh.
#include "gpu/jobs/iterate/product.h"

#include "gpu/jobs/iterate/multipliers.h"

enum {
  BAND_BYTES = 128 << 10,
  CHUNK = 8192,
  MOST_BANDS = 1024,
  THREADS = 512,
  PICKERS = 1024,
  SMALL_BAND = 64, // cells, for tests of small matrices
  SECTOR_BYTES = 32,
  FEWEST_ENTRIES = 1 << 23, // that repay the launches
  FEWEST_BANDS = 8,         // a shorter vector is mostly found in a multiprocessor's cache
  SHORTEST_SEGMENT = 16,    // on average
  ROOM_FOR_AN_ENTRY = 128,  // bytes of the device: a matrix that nearly fills it must still fit
};

static int64_t cell_bytes(const Product *p) { return (int64_t)gm_dtype_size(p->dtype); }

static int64_t band_cells(const Job *job, const Product *p) {
  return job_forced(job, "bands", 0) == 2 ? SMALL_BAND : BAND_BYTES / cell_bytes(p);
}

static int64_t count_bands(const Job *job, const Product *p) {
  return (p->terms - 1) / band_cells(job, p) + 1;
}

// Whether most entries would miss a small cache of the vector's sectors, by a sample.
static bool is_scattered(const Match *match) {
  enum { SAMPLES = 32, SAMPLE = 4096, CACHED = 1021 };
  int32_t cached[CACHED] = {0}, sector_cells = (int32_t)(SECTOR_BYTES / cell_bytes(&match->product));
  int misses = 0;
  for (int sample = 0; sample < SAMPLES; sample++)
    for (int k = 0; k < SAMPLE; k++) {
      int32_t sector = match->entries->columns[match->entries->count / SAMPLES * sample + k] / sector_cells;
      misses += cached[sector % CACHED] != sector;
      cached[sector % CACHED] = sector;
    }
  return misses > SAMPLES * SAMPLE / 4 * 3;
}

static bool suits(Job *job, const Match *match) {
  const Product *p = &match->product;
  int64_t bands = count_bands(job, p), band_bytes = band_cells(job, p) * cell_bytes(p);
  if (bands > MOST_BANDS || p->entries > INT32_MAX - CHUNK ||
      band_bytes + (MOST_BANDS + 4) * (int64_t)sizeof(int) > job->device->shared_bytes_per_block)
    return false;
  return job_forced(job, "bands",
                    p->entries >= FEWEST_ENTRIES && p->entries <= job_memory_limit(job) / ROOM_FOR_AN_ENTRY &&
                        bands >= FEWEST_BANDS && bands * SHORTEST_SEGMENT <= CHUNK && is_scattered(match));
}

static Module *compile(Job *job, const Product *p) {
  Text source = {0};
  job_start_source(job, &source);
  text_add(&source,
           "typedef %s Real;\n#define BAND %d\n#define CHUNK %d\n#define MOST_BANDS %d\n#define THREADS %d\n"
           "#define PICKERS %d\n#define HAS_VALUES %d\n",
           p->dtype == GM_FLOAT32 ? "f32" : "f64", (int)band_cells(job, p), CHUNK, MOST_BANDS, THREADS,
           PICKERS, p->left.cells != NULL);
  text_skeleton(&source, "iterate/multipliers.h");
  text_skeleton(&source, "iterate/skeletons/bands.cuh");
  return job_compile(job, &source);
}

static bool run(Job *job, const Match *match, const char *kernel, Launch launch) {
  return job_launch(job, job_kernel(job, match->module, kernel), launch, match->own);
}

static bool prepare(Job *job, Match *match) {
  const Product *p = &match->product;
  int64_t bands = count_bands(job, p), chunks = (p->entries + p->rows - 1) / CHUNK + 1;
  BandedProduct *args = match->own = job_alloc_host(job, sizeof *args);
  if (!args)
    return false;
  *args = (BandedProduct){p->starts,    p->indices,    p->left.cells,   p->right.cells, p->out,
                          (int)p->rows, (int)p->terms, (int)p->entries, (int)bands,     (int)chunks};
  args->first_rows = job_alloc(job, (chunks + 1) * (int64_t)sizeof *args->first_rows);
  args->band_starts = job_alloc(job, (bands + 1) * (int64_t)sizeof *args->band_starts);
  args->segments = job_alloc(job, chunks * bands * (int64_t)sizeof *args->segments);
  args->sources = job_alloc(job, p->entries * (int64_t)sizeof *args->sources);
  args->places = job_alloc(job, chunks * CHUNK * (int64_t)sizeof *args->places);
  args->terms = job_alloc(job, p->entries * cell_bytes(p));
  args->tails = job_alloc(job, chunks * cell_bytes(p));
  return (match->module = compile(job, p)) &&
         run(job, match, "cut", (Launch){chunks / THREADS + 1, THREADS}) &&
         run(job, match, "count", (Launch){chunks, THREADS}) &&
         run(job, match, "line_up", (Launch){1, MOST_BANDS}) &&
         run(job, match, "deal", (Launch){chunks, THREADS});
}

static bool multiply(Job *job, const Match *match) {
  const Product *p = &match->product;
  int64_t chunks = ((const BandedProduct *)match->own)->chunks;
  size_t band_bytes = (size_t)(band_cells(job, p) * cell_bytes(p)),
         chunk_bytes = (size_t)((CHUNK + CHUNK / 32) * cell_bytes(p));
  return run(job, match, "pick", (Launch){job->device->processors, PICKERS, band_bytes}) &&
         run(job, match, "add", (Launch){chunks, THREADS, chunk_bytes}) &&
         run(job, match, "join", (Launch){chunks / THREADS + 1, THREADS});
}

const Multiplier band_multiplier = {"bands in shared memory", suits, prepare, multiply};
