// Clearing up a test's temporary folder.
#ifndef GPUMAT_TESTS_SUPPORT_FOLDER_H
#define GPUMAT_TESTS_SUPPORT_FOLDER_H

#include <ftw.h>
#include <stdio.h>

static inline int test_remove_entry(const char *path, const struct stat *status, int type,
                                    struct FTW *place) {
  (void)status, (void)type, (void)place;
  return remove(path);
}

// With all that it holds. Gives 0 on success.
static inline int test_remove_folder(const char *path) {
  return nftw(path, test_remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

#endif
