// `fuzz_TARGET SEEDS [FOLDER]` runs a target on each line of SEEDS, and saves each in FOLDER as a corpus.
#include "support/notation.h"
#include "target.h"

static void write_seed(GmWriter *seed, const char *line) {
#ifdef SEEDS_ARE_NOTATION
  test_write(seed, line);
#elif defined(SEEDS_HAVE_ESCAPES)
  // A line end is \n, and any byte is \x and two digits.
  for (const char *at = line; *at; at++) {
    char byte = *at;
    if (at[0] == '\\' && at[1] == 'n') {
      byte = '\n';
      at++;
    } else if (at[0] == '\\' && strnlen(at, 4) == 4) {
      byte = (char)strtol((char[]){at[2], at[3], '\0'}, NULL, 16);
      at += 3;
    }
    gm_write_encoded(seed, &byte, 1);
  }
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
