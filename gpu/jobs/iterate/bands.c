// A large sparse matrix whose columns are scattered, times a vector: see skeletons/bands.cuh.
#include "gpu/jobs/iterate/product.h"

#include "gpu/jobs/iterate/multipliers.h"

enum {
  BAND_BYTES = 128 << 10, // unless the bands are many
  SMALLEST_CHUNK = 8192,
  LARGEST_CHUNK = 32768,
  PICKERS = 1024,
  SMALL_BAND = 64, // cells, for tests of small matrices
  SECTOR_BYTES = 32,
  FEWEST_ENTRIES = 1 << 23, // that repay the launches
  FEWEST_BANDS = 8,         // a shorter vector is mostly found in a multiprocessor's cache
  GOOD_SEGMENT = 16,        // entries, on average
  SHORTEST_SEGMENT = 8,
  MOST_BANDS = 4096,
  ROOM_FOR_AN_ENTRY = 64, // bytes of the device: a matrix that nearly fills it must still fit
};

typedef struct {
  int band, bands; // cells of the vector in one, and how many
  int most_bands;  // a power of two, so that similar matrices share their kernels
  int chunk, threads;
} Banding;

typedef struct {
  Banding banding;
  BandedProduct args;
} Bands;

static int64_t cell_bytes(const Product *p) { return (int64_t)gm_dtype_size(p->dtype); }

static int64_t chunk_bytes(const Product *p, int chunk) { return (chunk + chunk / WARP) * cell_bytes(p); }

static bool fits_a_block(const Job *job, const Product *p, const Banding *b) {
  int64_t picking = b->band * cell_bytes(p) + (b->most_bands + 4) * (int64_t)sizeof(int),
          adding = chunk_bytes(p, b->chunk) + b->most_bands * (int64_t)sizeof(Segment);
  return gm_max(picking, adding) <= job->device->shared_bytes_per_block;
}

static Banding banding_with(const Product *p, int64_t band, int64_t chunk) {
  Banding b = {(int)band, (int)gm_divide_up(p->terms, band), PICKERS, (int)chunk,
               chunk > SMALLEST_CHUNK ? 1024 : 512};
  while (b.most_bands < b.bands && b.most_bands < MOST_BANDS)
    b.most_bands *= 2;
  return b;
}

// Memory delivers a chunk's terms band by band, so a long vector needs wider bands and longer chunks to keep
// those runs long. Both take shared memory, and a longer chunk leaves a multiprocessor fewer blocks.
static Banding choose_banding(const Job *job, const Product *p) {
  Banding b = banding_with(p, job_forced(job, "bands", 0) == 2 ? SMALL_BAND : BAND_BYTES / cell_bytes(p),
                           SMALLEST_CHUNK);
  while (b.band > SMALL_BAND && b.bands > b.chunk / GOOD_SEGMENT) {
    Banding wider = banding_with(p, b.band + BAND_BYTES / 8 / cell_bytes(p), b.chunk),
            longer = banding_with(p, b.band, 2LL * b.chunk);
    if (fits_a_block(job, p, &wider))
      b = wider;
    else if (longer.chunk <= LARGEST_CHUNK && fits_a_block(job, p, &longer))
      b = longer;
    else
      break;
  }
  int doublings = job_forced_within(job, "chunk", b.chunk / SMALLEST_CHUNK / 2, 0, 2);
  return banding_with(p, b.band, SMALLEST_CHUNK << doublings);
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
  Banding b = choose_banding(job, p);
  if (b.bands > MOST_BANDS || p->entries > INT32_MAX - b.chunk || p->terms > INT32_MAX - b.band ||
      !fits_a_block(job, p, &b))
    return false;
  return job_forced(job, "bands",
                    p->entries >= FEWEST_ENTRIES && p->entries <= job_memory_limit(job) / ROOM_FOR_AN_ENTRY &&
                        b.bands >= FEWEST_BANDS && b.bands <= b.chunk / SHORTEST_SEGMENT &&
                        is_scattered(match));
}

static Module *compile(Job *job, const Product *p, const Banding *b) {
  Text source = {0};
  job_start_source(job, &source);
  text_add(&source,
           "typedef %s Real;\n#define BAND %d\n#define CHUNK %d\n#define MOST_BANDS %d\n#define THREADS %d\n"
           "#define PICKERS %d\n#define HAS_VALUES %d\n",
           p->dtype == GM_FLOAT32 ? "f32" : "f64", b->band, b->chunk, b->most_bands, b->threads, PICKERS,
           p->left.cells != NULL);
  text_skeleton(&source, "iterate/multipliers.h");
  text_skeleton(&source, "iterate/skeletons/bands.cuh");
  return job_compile(job, &source);
}

static bool run(Job *job, const Match *match, const char *kernel, Launch launch) {
  BandedProduct args = ((const Bands *)match->own)->args;
  args.vector = match->product.right.cells;
  args.out = match->product.out;
  return job_launch(job, job_kernel(job, match->module, kernel), launch, &args);
}

static bool prepare(Job *job, Match *match) {
  const Product *p = &match->product;
  Bands *own = match->own = job_alloc_host(job, sizeof *own);
  if (!own)
    return false;
  Banding b = own->banding = choose_banding(job, p);
  int64_t chunks = gm_divide_up(p->entries + p->rows, b.chunk);
  BandedProduct *args = &own->args;
  *args = (BandedProduct){p->starts,     p->indices,      p->left.cells, .rows = (int)p->rows,
                          (int)p->terms, (int)p->entries, b.bands,       (int)chunks};
  args->first_rows = job_alloc(job, (chunks + 1) * (int64_t)sizeof *args->first_rows);
  args->band_starts = job_alloc(job, (b.bands + 1) * (int64_t)sizeof *args->band_starts);
  args->segments = job_alloc(job, chunks * b.bands * (int64_t)sizeof *args->segments);
  args->sources = job_alloc(job, p->entries * (int64_t)sizeof *args->sources);
  args->places = job_alloc(job, chunks * b.chunk * (int64_t)sizeof *args->places);
  args->terms = job_alloc(job, p->entries * cell_bytes(p));
  args->tails = job_alloc(job, chunks * cell_bytes(p));
  return (match->module = compile(job, p, &b)) &&
         run(job, match, "cut", (Launch){chunks / b.threads + 1, b.threads}) &&
         run(job, match, "count", (Launch){chunks, b.threads}) &&
         run(job, match, "line_up", (Launch){1, PICKERS}) &&
         run(job, match, "deal", (Launch){chunks, b.threads});
}

static bool multiply(Job *job, const Match *match) {
  const Product *p = &match->product;
  const Bands *own = match->own;
  const Banding *b = &own->banding;
  return run(job, match, "pick",
             (Launch){job->device->processors, PICKERS, (size_t)(b->band * cell_bytes(p))}) &&
         run(job, match, "add", (Launch){own->args.chunks, b->threads, (size_t)chunk_bytes(p, b->chunk)}) &&
         run(job, match, "join", (Launch){own->args.chunks / b->threads + 1, b->threads});
}

const Multiplier band_multiplier = {"bands in shared memory", suits, prepare, multiply};
