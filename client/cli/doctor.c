#include "client/cli/doctor.h"

#include "client/cli/report.h"
#include "client/cli/result.h"
#include "client/lib/locate.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { COLUMN = 11 };

static void print_column(GmText text) {
  print_safely(stdout, text, false);
  printf("%*s", text.length < COLUMN ? COLUMN - (int)text.length : 1, "");
}

void doctor_print(const char *socket, const GpumatValue *result) {
  printf("%-*s%-*sa daemon answers at ", COLUMN, "socket", COLUMN, "ok");
  print_safely(stdout, gm_text_of(socket), false);
  putchar('\n');
  if (access(GM_SYSTEM_SOCKET, W_OK) != 0 && errno == EACCES)
    printf("%-*s%-*sthe system service does not admit you; join the group gpumat, and log in again\n", COLUMN,
           "service", COLUMN, "warning");
  const GpumatValue *checks = gpumat_get(result, "checks");
  for (size_t k = 0; k < gpumat_count(checks); k++) {
    const GpumatValue *check = gpumat_item(checks, k);
    print_column(result_text(gpumat_get(check, "name")));
    print_column(result_text(gpumat_get(check, "state")));
    print_safely(stdout, result_text(gpumat_get(check, "finding")), false);
    putchar('\n');
  }
}
