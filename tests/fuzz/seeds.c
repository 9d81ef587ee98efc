// `fuzz_TARGET SEEDS [FOLDER]` runs a target on each line of SEEDS, and saves each in FOLDER as a corpus.
#include "support/notation.h"
#include "target.h"

static void write_seed(GmWriter *seed, const char *line) {
#ifdef SEEDS_ARE_NOTATION
  test_write(seed, line);
#else
  gm_write_encoded(seed, line, strlen(line));
#endif
  REQUIRE(!seed->failed);
}

static void save(const GmWriter *seed, const char *folder, int number) {
  char path[4096];
  snprintf(path, sizeof path, "%s/seed-%d", folder, number);
  FILE *file = fopen(path, "we");
  REQUIRE(file && fwrite(seed->bytes, 1, seed->size, file) == seed->size && fclose(file) == 0);
}

int main(int argc, char **argv) {
  FILE *seeds = argc > 1 ? fopen(argv[1], "re") : NULL;
  REQUIRE(seeds);
  int count = 0;
  for (char line[4096]; fgets(line, sizeof line, seeds); count++) {
    GmWriter seed = {0};
    line[strcspn(line, "\n")] = '\0';
    write_seed(&seed, line);
    LLVMFuzzerTestOneInput((const uint8_t *)seed.bytes, seed.size);
    if (argc > 2)
      save(&seed, argv[2], count);
    gm_writer_free(&seed);
  }
  fclose(seeds);
  return count == 0;
}
