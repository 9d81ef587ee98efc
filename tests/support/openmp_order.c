// GCC's OpenMP library is not built with ThreadSanitizer, which so cannot see that a team starts after its
// leader forks it and ends before the leader goes on. The linker puts these in between, to say just that.
#include <sanitizer/tsan_interface.h>

typedef void Body(void *data);

void __real_GOMP_parallel(Body *body, void *data, unsigned threads, unsigned flags);
void __real_GOMP_atomic_start(void), __real_GOMP_atomic_end(void);
void __wrap_GOMP_parallel(Body *body, void *data, unsigned threads, unsigned flags);
void __wrap_GOMP_atomic_start(void), __wrap_GOMP_atomic_end(void);

// The fork and the join have an address each, or one member's end would seem to precede another's start.
typedef struct {
  Body *body;
  void *data;
  long forked, joined;
} Team;

static void run_member(void *context) {
  Team *team = context;
  __tsan_acquire(&team->forked);
  team->body(team->data);
  __tsan_release(&team->joined);
}

void __wrap_GOMP_parallel(Body *body, void *data, unsigned threads, unsigned flags) {
  Team team = {body, data};
  __tsan_release(&team.forked);
  __real_GOMP_parallel(run_member, &team, threads, flags);
  __tsan_acquire(&team.joined);
}

static long lock; // stands for the library's own, under which a reduction is finished

void __wrap_GOMP_atomic_start(void) {
  __real_GOMP_atomic_start();
  __tsan_acquire(&lock);
}

void __wrap_GOMP_atomic_end(void) {
  __tsan_release(&lock);
  __real_GOMP_atomic_end();
}
