// What people see, on a real pseudo-terminal and off it.
#include "process.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ON_REFERENCE "--device", "reference"

static void become_command(const char *terminal, const char *const *words) {
  const char *arguments[32] = {test_program_path("gpumat")};
  for (int k = 0; words[k]; k++)
    arguments[k + 1] = words[k];
  setsid();
  int fd = open(terminal, O_RDWR);
  for (int standard = 0; standard < 3; standard++)
    dup2(fd, standard);
  execv(arguments[0], (char *const *)arguments);
  _exit(127);
}

// Returns all that the command wrote. Once that holds `cue`, Ctrl-C is typed.
static const char *on_terminal(unsigned short columns, const char *cue, const char *const *words) {
  static char screen[1 << 16];
  int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  assert_true(master >= 0 && grantpt(master) == 0 && unlockpt(master) == 0);
  assert_int_equal(ioctl(master, TIOCSWINSZ, &(struct winsize){24, columns}), 0);
  pid_t pid = fork();
  if (pid == 0)
    become_command(ptsname(master), words);
  size_t length = 0;
  bool typed = false;
  for (ssize_t got; (got = read(master, screen + length, sizeof screen - 1 - length)) > 0;) {
    screen[length += (size_t)got] = '\0';
    if (cue && !typed && strstr(screen, cue))
      typed = write(master, "\3", 1) == 1;
  }
  screen[length] = '\0';
  int status = test_wait_for_exit(pid);
  close(master);
  if (status != (cue ? 130 : 0))
    fail_msg("exit status %d: %s", status, screen);
  return screen;
}

static size_t longest_line(const char *text) {
  size_t longest = 0;
  for (size_t length; *text; text += length + (text[length] != '\0')) {
    length = strcspn(text, "\r\n");
    longest = length > longest ? length : longest;
  }
  return longest;
}

#define ENDLESS                                                                                              \
  "iterate", "u[i] = u[i] + 1; return u", "--shape", "64", "--steps", "1e12", "--timeout", "30", ON_REFERENCE

static void a_long_job_shows_a_bar(void **state) {
  (void)state;
  setenv("TERM", "xterm", 1);
  unsetenv("NO_COLOR");
  const char *screen = on_terminal(120, " left", WORDS(ENDLESS, "--tol", "0"));
  assert_contains(screen, "\r[\033[32m");
  assert_contains(screen, " of 1000000000000, residual 1.00e+00, ");
  assert_contains(screen, " h left");
  assert_contains(screen, "    \rgpumat: interrupted");
}

static void no_color_leaves_no_escape_and_a_narrow_line_fits(void **state) {
  (void)state;
  setenv("NO_COLOR", "1", 1);
  const char *screen = on_terminal(40, "] step", WORDS(ENDLESS));
  assert_null(strchr(screen, '\033'));
  assert_true(longest_line(screen) < 40 + strlen("^C"));
}

// The limit on the steps lies years away, but the residual will be there in minutes or less.
static void time_left_follows_the_residual(void **state) {
  (void)state;
  const char *screen =
      on_terminal(120, " left",
                  WORDS("iterate", "init u[i] = 1; u[i] = u[i] * (1 - 1e-5); return u", "--shape", "64",
                        "--steps", "1e15", "--tol", "1e-20", "--timeout", "30", ON_REFERENCE));
  assert_true(strstr(screen, " s left") || strstr(screen, " min left"));
  assert_null(strstr(screen, "at most"));
}

static void a_pipe_gets_no_progress(void **state) {
  (void)state;
  const char *said = RUN(1, "iterate", "u[i] = u[i] + 1; return u", "--shape", "64", "--steps", "1e12",
                         "--timeout", "0.8", ON_REFERENCE)
                         ->err;
  assert_null(strchr(said, '\r'));
  assert_string_equal(strchr(said, '\n'), "\n");
}

#define MATRIX(shape)                                                                                        \
  "iterate", "u[i,j] = (100 * i + j) / 3; return u", "--shape", shape, "--steps", "1", ON_REFERENCE

static void only_a_terminal_abridges(void **state) {
  (void)state;
  const char *screen = on_terminal(72, NULL, WORDS(MATRIX("50,12")));
  assert_contains(screen, " 1633.333 ");
  assert_contains(screen, "\n  ...");
  assert_null(strstr(screen, "\n  25 "));
  assert_true(longest_line(screen) <= 72);
  assert_null(strstr(on_terminal(200, NULL, WORDS(MATRIX("30,12"))), "..."));
  const char *piped = RUN(0, MATRIX("50,12"))->out;
  assert_contains(piped, "\n  25 ");
  assert_contains(piped, "1633.3333333333333");
  assert_null(strstr(piped, "..."));
}

static void rows_keep_their_names(void **state) {
  (void)state;
  scratch_write_text("t.csv", "site,a,b\n\"O \"\"1\"\"\",1,2\nLima\033,8,4\n");
  assert_contains(RUN(0, "sum", "t.csv", "--axis", "1", ON_REFERENCE)->out,
                  "O \"1\"      3      2\nLima?     12      2\n");
  assert_contains(RUN(0, "argmin", "t.csv", "--columns", "b", ON_REFERENCE)->out,
                  "row      O \"1\"\ncolumn   b\n");
  assert_contains(RUN(0, "argmax", "t.csv", "--lines", ":2", ON_REFERENCE)->out,
                  "row      O \"1\"\ncolumn   b\n");
  assert_contains(RUN(0, "dtw", "t.csv", "--top", "1", ON_REFERENCE)->out, "1  Lima?");
  assert_contains(RUN(0, "sum", "t.csv", "--lines", ":2", "--axis", "0", ON_REFERENCE)->err, "--axis -2");
  // A column is one sequence, which its first cell's name does not stand for.
  RUN(0, "put", "column", "t.csv", "--columns", "a");
  assert_null(strstr(RUN(0, "dtw", "t.csv", "@column", "--top", "1", ON_REFERENCE)->out, "name"));
}

static void names_stay_text_in_a_spreadsheet(void **state) {
  (void)state;
  scratch_write_text("t.csv", "=1+1,\"a,\"\"b\"\"\",@x,007,1-2,1e5,+y,-z,2nd\n1,2,3,4,5,6,7,8,0.1\n");
  RUN(0, "sum", "t.csv", "--header", "--axis", "-2", "--dtype", "float32", "--lines", ":2", "-o", "sums.csv",
      "--names", ON_REFERENCE);
  assert_contains(scratch_read("sums.csv", NULL),
                  ",\"value\"\n\"'=1+1\",1\n\"a,\"\"b\"\"\",2\n\"'@x\",3\n\"'007\",4\n\"'1-2\",5\n"
                  "\"'1e5\",6\n\"'+y\",7\n\"'-z\",8\n\"2nd\",0.10000000149011612\n");
  scratch_write_text("t.fa", ">=a\nAC\n>b\nAG\n");
  RUN(0, "edit", "t.fa", "-o", "all.tsv", "--names", ON_REFERENCE);
  assert_string_equal(scratch_read("all.tsv", NULL), "\t\"'=a\"\t\"b\"\n\"'=a\"\t0\t1\n\"b\"\t1\t0\n");
  RUN(0, "edit", "t.fa", "--top", "1", "-o", "top.csv", "--names", ON_REFERENCE);
  assert_string_equal(scratch_read("top.csv", NULL),
                      ",\"index\",\"name\",\"value\"\n\"'=a\",1,\"b\",1\n\"b\",0,\"'=a\",1\n");
  assert_contains(RUN(2, "edit", "t.fa", "--names", "-o", "a.npy")->err, "--names is for");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, scratch_enter, scratch_leave)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(a_long_job_shows_a_bar),           TEST(no_color_leaves_no_escape_and_a_narrow_line_fits),
      TEST(time_left_follows_the_residual),   TEST(a_pipe_gets_no_progress),
      TEST(only_a_terminal_abridges),         TEST(rows_keep_their_names),
      TEST(names_stay_text_in_a_spreadsheet),
  };
  return cmocka_run_group_tests(tests, process_start_daemon, process_stop_daemon);
}
