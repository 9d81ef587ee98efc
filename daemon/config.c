#include "daemon/config.h"

#include "protocol/array.h"
#include "protocol/suggest.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <math.h>
#include <pwd.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MIB (INT64_C(1) << 20)
#define NO_BOUND (INT64_C(1) << 60)

typedef enum { PATH, DEVICE, SPARE, GPUS, USER, YES_OR_NO, OCTAL, AMOUNT, SECONDS } SettingKind;

typedef struct {
  const char *section, *name;
  SettingKind kind;
  size_t offset;
  int64_t least, most; // seconds are held in milliseconds
} Setting;

#define AT(member) offsetof(Config, member)
static const Setting settings[] = {
    {"daemon", "socket", PATH, AT(socket)},
    {"daemon", "socket_mode", OCTAL, AT(socket_mode), 0600, 0777},
    {"daemon", "device", DEVICE, AT(device)},
    {"daemon", "gpus", GPUS, AT(gpus)},
    {"daemon", "spare_worker", SPARE, AT(spare_worker)},
    {"daemon", "cache_directory", PATH, AT(cache_directory)},
    {"daemon", "idle_exit", SECONDS, AT(idle_ms), 0, NO_BOUND},
    {"daemon", "stop_seconds", SECONDS, AT(stop_ms), 0, NO_BOUND},
    {"daemon", "start_seconds", SECONDS, AT(start_ms), 100, NO_BOUND},
    {"daemon", "hang_seconds", SECONDS, AT(hang_ms), 2000, NO_BOUND},
    {"daemon", "poll_microseconds", AMOUNT, AT(poll_microseconds), 0, 1000000},
    {"daemon", "pool_seconds", SECONDS, AT(pool_ms), 1, NO_BOUND},
    {"daemon", "source_from_anyone", YES_OR_NO, AT(source_from_anyone)},
    {"daemon", "log_jobs", YES_OR_NO, AT(log_jobs)},
    {"daemon", "metrics_reader", USER, AT(metrics_reader)},
    {"limits", "connections", AMOUNT, AT(quota[QUOTA_CONNECTIONS]), 1, NO_BOUND},
    {"limits", "descriptors", AMOUNT, AT(quota[QUOTA_DESCRIPTORS]), 2, NO_BOUND},
    {"limits", "queued_jobs", AMOUNT, AT(quota[QUOTA_QUEUED_JOBS]), 1, NO_BOUND},
    {"limits", "queued_bytes", AMOUNT, AT(quota[QUOTA_QUEUED_BYTES]), 4096, NO_BOUND},
    {"limits", "unread_bytes", AMOUNT, AT(quota[QUOTA_UNREAD_BYTES]), 4096, NO_BOUND},
    {"limits", "kept_arrays", AMOUNT, AT(quota[QUOTA_KEPT_ARRAYS]), 0, NO_BOUND},
    {"limits", "kept_bytes", AMOUNT, AT(quota[QUOTA_KEPT_BYTES]), 0, NO_BOUND},
    {"limits", "buffer_bytes", AMOUNT, AT(quota[QUOTA_BUFFER_BYTES]), 0, NO_BOUND},
    {"limits", "running_jobs", AMOUNT, AT(running_jobs), 1, 56},
    {"limits", "pipeline", AMOUNT, AT(pipeline), 1, NO_BOUND},
    {"limits", "frame_bytes", AMOUNT, AT(frame_bytes), 1024, NO_BOUND},
    {"limits", "frame_values", AMOUNT, AT(frame_values), 64, INT32_MAX},
    {"limits", "frame_depth", AMOUNT, AT(frame_depth), 4, 32},
    {"limits", "array_bytes", AMOUNT, AT(array_bytes), 1, NO_BOUND},
    {"limits", "array_axes", AMOUNT, AT(array_axes), 1, GM_MAX_RANK},
    {"limits", "job_bytes", AMOUNT, AT(job_bytes), 1, NO_BOUND},
    {"limits", "device_bytes", AMOUNT, AT(device_bytes), 65536, NO_BOUND},
    {"limits", "formula_terms", AMOUNT, AT(formula_terms), 16, 1000000},
    {"limits", "formula_depth", AMOUNT, AT(formula_depth), 8, 1000},
    {"limits", "compile_seconds", AMOUNT, AT(compile_seconds), 1, 86400},
    {"limits", "compile_bytes", AMOUNT, AT(compile_bytes), 1, NO_BOUND},
    {"limits", "source_seconds", SECONDS, AT(source_ms), 100, NO_BOUND},
    {"limits", "cache_bytes", AMOUNT, AT(cache_bytes), 1, NO_BOUND},
    {NULL},
};

const char *config_quota_name(Quota quota) {
  const Setting *setting = settings;
  while (setting->offset != AT(quota) + quota * sizeof(int64_t))
    setting++;
  return setting->name;
}

static void find_cache_directory(Config *config) {
  static const char *const places[][2] = {{"CACHE_DIRECTORY", ""},
                                          {"GPUMAT_CACHE", ""},
                                          {"XDG_CACHE_HOME", "/gpumat"},
                                          {"HOME", "/.cache/gpumat"}};
  for (size_t i = 0; i < sizeof places / sizeof places[0] && !*config->cache_directory; i++) {
    const char *base = getenv(places[i][0]);
    if (base && *base)
      snprintf(config->cache_directory, sizeof config->cache_directory, "%s%s", base, places[i][1]);
  }
}

// Polling pays only if the client, the daemon and the worker each have a core.
static bool has_cores_to_spare(void) {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_COUNT(&cores) >= 4;
}

void config_set_defaults(Config *config) {
  int64_t memory = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  *config = (Config){
      .socket = "/run/gpumat/gpumat.sock",
      .socket_mode = 0600,
      .metrics_reader = geteuid(),
      .poll_microseconds = has_cores_to_spare() ? 500 : 0,
      .stop_ms = 20000,
      .start_ms = 60000,
      .hang_ms = 10000,
      .source_ms = 60000,
      .quota = {[QUOTA_CONNECTIONS] = 1024,
                [QUOTA_DESCRIPTORS] = 16384,
                [QUOTA_QUEUED_JOBS] = 131072,
                [QUOTA_QUEUED_BYTES] = memory / 4,
                [QUOTA_UNREAD_BYTES] = memory / 4,
                [QUOTA_KEPT_ARRAYS] = 4096,
                [QUOTA_KEPT_BYTES] = memory / 2,
                [QUOTA_BUFFER_BYTES] = memory / 4},
      .running_jobs = 16,
      .pipeline = 1024,
      .frame_bytes = 4096 * MIB,
      .frame_values = 4 * MIB,
      .frame_depth = 16,
      .array_bytes = 1024 * 1024 * MIB,
      .array_axes = GM_MAX_RANK,
  };
  find_cache_directory(config);
}

// NaN if it is no number of this kind.
static double read_number(SettingKind kind, const char *text) {
  static const char units[] = "KMGT";
  char *end = NULL;
  if (!isdigit((unsigned char)*text))
    return NAN;
  double number =
      kind == SECONDS ? ceil(strtod(text, &end) * 1000) : (double)strtoll(text, &end, kind == OCTAL ? 8 : 10);
  const char *unit = kind == AMOUNT && *end ? strchr(units, *end) : NULL;
  if (unit)
    return end[1] ? NAN : ldexp(number, 10 * (int)(unit - units + 1));
  return *end ? NAN : number;
}

static bool set_number(const Setting *setting, const char *text, int64_t *to, GmError *error) {
  double number = read_number(setting->kind, text), least = (double)setting->least;
  if (number >= least && number <= (double)setting->most) {
    *to = (int64_t)number;
    return true;
  }
  char wanted[96];
  if (setting->kind == SECONDS)
    snprintf(wanted, sizeof wanted, "%g seconds or more", least / 1000);
  else if (setting->kind == OCTAL)
    snprintf(wanted, sizeof wanted, "permissions from 0600 to 0777");
  else if (setting->most == NO_BOUND)
    snprintf(wanted, sizeof wanted, "a whole number from %.0f up, perhaps with K, M, G or T", least);
  else
    snprintf(wanted, sizeof wanted, "a whole number from %.0f to %lld", least, (long long)setting->most);
  return gm_fail(error, GM_BAD_REQUEST, "`%s` must be %s, not `%s`", setting->name, wanted, text);
}

typedef const char *Choices[3];

static bool set_choice(const Setting *setting, const Choices names, const char *text, unsigned *to,
                       GmError *error) {
  for (unsigned choice = 0; choice < sizeof(Choices) / sizeof *names; choice++) {
    if (strcmp(text, names[choice]) == 0) {
      *to = choice;
      return true;
    }
  }
  return gm_fail(error, GM_BAD_REQUEST, "`%s` must be %s, %s or %s, not `%s`", setting->name, names[0],
                 names[1], names[2], text);
}

static bool set_user(const Setting *setting, const char *text, uid_t *to, GmError *error) {
  const struct passwd *entry = getpwnam(text);
  double number = entry ? entry->pw_uid : read_number(AMOUNT, text);
  if (!(number < (uid_t)-1))
    return gm_fail(error, GM_BAD_REQUEST, "`%s` must be a user's name or id, and there is no user `%s`",
                   setting->name, text);
  *to = (uid_t)number;
  return true;
}

static bool set_gpus(const char *text, GpuList *to, GmError *error) {
  to->count = 0;
  if (strcmp(text, "all") == 0)
    return true;
  for (const char *at = text; isdigit((unsigned char)*at) && to->count < MOST_GPUS;) {
    char *end;
    long ordinal = strtol(at, &end, 10);
    if (ordinal > INT16_MAX)
      break;
    to->ordinals[to->count++] = (int)ordinal;
    if (!*end)
      return true;
    at = end + strspn(end, " ");
    if (*at++ != ',')
      break;
    at += strspn(at, " ");
  }
  return gm_fail(error, GM_BAD_REQUEST, "`gpus` must be all, or up to %d numbers such as 0,2; not `%s`",
                 MOST_GPUS, text);
}

int gpu_named(GmText name) {
  const size_t prefix = sizeof "cuda:" - 1;
  if (name.length <= prefix || name.length > prefix + 4 || memcmp(name.bytes, "cuda:", prefix) != 0)
    return -1;
  int number = 0;
  for (size_t i = prefix; i < name.length; i++) {
    if (!isdigit((unsigned char)name.bytes[i]))
      return -1;
    number = 10 * number + (name.bytes[i] - '0');
  }
  return number;
}

static bool apply(const Setting *setting, const char *value, void *to, GmError *error) {
  static const Choices devices = {[USE_AUTO] = "auto", [USE_GPU] = "gpu", [USE_CPU] = "cpu"};
  static const Choices spares = {
      [SPARE_AFTER_LOSS] = "after_loss", [SPARE_ALWAYS] = "always", [SPARE_NEVER] = "never"};
  if (setting->kind == DEVICE || setting->kind == SPARE)
    return set_choice(setting, setting->kind == DEVICE ? devices : spares, value, to, error);
  if (setting->kind == USER)
    return set_user(setting, value, to, error);
  if (setting->kind == GPUS)
    return set_gpus(value, to, error);
  if (setting->kind == YES_OR_NO) {
    *(bool *)to = strcmp(value, "yes") == 0;
    return *(bool *)to || strcmp(value, "no") == 0 ||
           gm_fail(error, GM_BAD_REQUEST, "`%s` must be yes or no, not `%s`", setting->name, value);
  }
  if (setting->kind != PATH)
    return set_number(setting, value, to, error);
  return (*value && snprintf(to, PATH_MAX, "%s", value) < PATH_MAX) ||
         gm_fail(error, GM_BAD_REQUEST, "`%s` must be a path", setting->name);
}

bool config_set(Config *config, const char *section, const char *name, const char *value, GmError *error) {
  GmSuggestion suggestion = {.typed = {name, strlen(name)}};
  for (const Setting *setting = settings; setting->name; setting++) {
    if (strcmp(setting->name, name) != 0)
      gm_suggestion_offer(&suggestion, setting->name);
    else if (strcmp(setting->section, section) != 0)
      return gm_fail(error, GM_BAD_REQUEST, "`%s` belongs under [%s]", name, setting->section);
    else
      return apply(setting, value, (char *)config + setting->offset, error);
  }
  return gm_fail(error, GM_BAD_REQUEST, "there is no setting `%s`; the nearest is `%s`", name,
                 suggestion.nearest);
}

typedef struct {
  Config *config;
  GmError error;
} Parse;

static int take_line(void *context, const char *section, const char *name, const char *value) {
  Parse *parse = context;
  return config_set(parse->config, section, name, value, &parse->error);
}

bool config_read_file(Config *config, const char *path, GmError *error) {
  FILE *file = fopen(path, "re");
  if (!file)
    return gm_fail(error, GM_BAD_FILE, "cannot read %s: %s", path, strerror(errno));
  Parse parse = {config};
  int line = ini_parse_file(file, take_line, &parse);
  if (ferror(file))
    gm_fail(error, GM_BAD_FILE, "cannot read %s: %s", path, strerror(errno));
  else if (line != 0)
    gm_fail(error, GM_BAD_FILE, "%s:%d: %s", path, line,
            parse.error.code ? parse.error.message : "expected [section] or name = value");
  fclose(file);
  return error->code == GM_OK;
}
