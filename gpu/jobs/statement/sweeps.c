#include "gpu/jobs/statement/sweeps.h"

#include "gpu/formula/analyse.h"
#include "gpu/formula/build.h"
#include "gpu/jobs/statement/gather.h"

static const Statement *next_group(const Statement *group) {
  const Statement *statement = group;
  while (statement && statement->group == group->group)
    statement = statement->next;
  return statement;
}

static bool is_another_cell(const Expr *read, void *context) {
  const Expr *target = context;
  if (read->op != OP_READ || read->array != target->array)
    return false;
  for (int axis = 0; axis < read->count / 2; axis++)
    if (!expr_equal(read->args[axis], target->args[axis]))
      return true;
  return false;
}

static bool picks_read(const Statement *statement, int array) {
  return statement_reads(&(Statement){.target = statement->target}, array);
}

// In place is safe where the only reader of each cell is the thread that then writes it.
static WriteMode write_mode(const Sweeps *sweeps, const Statement *group, const Statement *statement) {
  int target = statement->target->array;
  bool is_read = picks_read(statement, target) ||
                 expr_find(statement->value, is_another_cell, statement->target) ||
                 (choose_sharing(sweeps, statement) != SHARE_NONE && statement_reads(statement, target));
  bool is_earlier = true;
  for (const Statement *other = group, *end = next_group(group); other != end; other = other->next) {
    is_earlier &= other != statement;
    if (other != statement && other->target->array == target)
      return is_earlier && may_keep_cells(sweeps->program, statement) ? WRITE_OVER : WRITE_STAGED;
    is_read |= other != statement && statement_reads(other, target);
  }
  return !is_read                                         ? WRITE_IN_PLACE
         : statement_is_whole(sweeps->program, statement) ? WRITE_SPARE
                                                          : WRITE_STAGED;
}

bool prepare_sweeps(Sweeps *sweeps, const Statement *list) {
  for (const Statement *group = list; group; group = next_group(group))
    for (const Statement *statement = group, *end = next_group(group); statement != end;
         statement = statement->next) {
      int target = statement->target->array;
      if (!sweeps->spare[target] && write_mode(sweeps, group, statement) != WRITE_IN_PLACE &&
          (sweeps->spare[target] = build_twin(sweeps->program, target, ARRAY_PER_ITEM)) == NONE)
        return false;
    }
  return true;
}

static bool is_plain(const Sweeps *sweeps, const Statement *group) {
  return next_group(group) == group->next && statement_is_whole(sweeps->program, group) &&
         write_mode(sweeps, group, group) == WRITE_IN_PLACE;
}

// The next statement, if the owner of each of this one's cells can go straight on to it, with no barrier.
static const Statement *follower_of(const Sweeps *sweeps, const Statement *group) {
  const Statement *next = group->next;
  if (!next || sweeps->job->executor != EXECUTOR_CUDA || !is_plain(sweeps, group) ||
      !is_plain(sweeps, next) || expr_find_op(next->value, OP_FOLD) ||
      find_zone(sweeps->program, next, &(Zone){0}) || !plan_gather(sweeps, group, &(Gather){0}))
    return NULL;
  const Array *first = &sweeps->program->arrays[group->target->array],
              *second = &sweeps->program->arrays[next->target->array];
  bool follows = first != second && first->rank == second->rank &&
                 !expr_find(next->value, is_another_cell, group->target) &&
                 !statement_reads(group, next->target->array);
  for (int axis = 0; follows && axis < first->rank; axis++)
    follows = first->dimension[axis] == second->dimension[axis];
  return follows ? next : NULL;
}

static const Statement *after_follower(const Sweeps *sweeps, const Statement *group) {
  return follower_of(sweeps, group) ? group->next->next : next_group(group);
}

// What has been touched since the last barrier.
typedef struct {
  bool read[MAX_ARRAYS], written[MAX_ARRAYS];
} Touched;

static void print_barrier(Touched *touched, Text *out) {
  text_append(out, "team_barrier(team);\n");
  *touched = (Touched){0};
}

static bool must_wait(const Program *program, const Touched *touched, const Statement *group) {
  for (const Statement *statement = group, *end = next_group(group); statement != end;
       statement = statement->next) {
    if (touched->read[statement->target->array] || touched->written[statement->target->array])
      return true;
    for (int array = 0; array < program->array_count; array++)
      if (touched->written[array] && statement_reads(statement, array))
        return true;
  }
  return false;
}

static void touch(const Program *program, Touched *touched, const Statement *statement) {
  touched->written[statement->target->array] = true;
  for (int array = 0; array < program->array_count; array++)
    touched->read[array] |= statement_reads(statement, array);
}

static void print_commit(Sweeps *sweeps, const Statement *statement, bool swaps, Touched *touched,
                         Text *out) {
  int target = statement->target->array, spare = sweeps->spare[target];
  if (swaps) {
    text_add(out, "SWAP(%s, it->a%d, it->a%d)\n", storage_name(sweeps->program->arrays[target].dtype), target,
             spare);
    sweeps->is_swapped[target] = true;
  } else {
    print_barrier(touched, out);
    text_add(out, "COPY_REGION(team, r%d, %d, it->a%d, it->a%d)\n", statement->target->site,
             statement_rank(statement), target, spare);
  }
  touched->written[target] = true;
}

// A part that is written over others takes kept values from the spare, so that must first hold the old ones.
static void print_underlays(const Sweeps *sweeps, const Statement *group, Touched *touched, Text *out) {
  for (const Statement *statement = group, *end = next_group(group); statement != end;
       statement = statement->next) {
    int target = statement->target->array, site = statement->target->site;
    if (write_mode(sweeps, group, statement) != WRITE_OVER)
      continue;
    text_add(out,
             "Region under%d = s%d_region(it, team);\nCOPY_REGION(team, under%d, %d, it->a%d, it->a%d)\n",
             site, site, site, statement_rank(statement), sweeps->spare[target], target);
    touched->written[target] = true;
  }
}

static void print_group(Sweeps *sweeps, const Statement *group, bool repeats, Touched *touched, Text *out) {
  const Statement *end = next_group(group);
  const Statement *follower = follower_of(sweeps, group);
  if (must_wait(sweeps->program, touched, group) ||
      (follower && must_wait(sweeps->program, touched, follower)))
    print_barrier(touched, out);
  print_underlays(sweeps, group, touched, out);
  for (const Statement *statement = group; statement != end; statement = statement->next) {
    int site = statement->target->site;
    if (touched->written[statement->target->array]) // two parts with one target: the later wins
      print_barrier(touched, out);
    Zone zone;
    bool is_split =
        sweeps_zone(sweeps, statement, write_mode(sweeps, group, statement), &zone) && zone.split != NONE;
    text_add(out, "%sRegion r%d = s%d_region(it, team);\ns%d_sweep(it, team, &r%d, change);\n%s",
             is_split ? "ROLLED for (it->slab = 0; it->slab < 2; it->slab++) {\n" : "", site, site, site,
             site, is_split ? "}\n" : "");
    touch(sweeps->program, touched, statement);
  }
  if (follower)
    touch(sweeps->program, touched, follower);
  for (const Statement *statement = group; statement != end; statement = statement->next) {
    WriteMode mode = write_mode(sweeps, group, statement);
    if (mode != WRITE_IN_PLACE)
      print_commit(sweeps, statement, repeats && mode == WRITE_SPARE, touched, out);
  }
}

void print_sweeps(Sweeps *sweeps, const Statement *list, const char *name, bool repeats, Text *out) {
  for (const Statement *group = list; group; group = after_follower(sweeps, group)) {
    const Statement *follower = follower_of(sweeps, group);
    if (follower)
      print_sweep(sweeps, follower, WRITE_IN_PLACE, NULL, out);
    for (const Statement *statement = group, *end = next_group(group); statement != end;
         statement = statement->next)
      print_sweep(sweeps, statement, write_mode(sweeps, group, statement), follower, out);
  }
  Touched touched = {0};
  if (repeats && sweeps->program->until != NONE) // a slow thread may still be reading the last step's
    touched.read[sweeps->program->until] = true;
  text_add(out, "INLINE void %s(Item *it, Team *team, Change *change) {\n", name);
  for (const Statement *group = list; group; group = after_follower(sweeps, group))
    print_group(sweeps, group, repeats, &touched, out);
  text_append(out, "}\n\n");
}

void print_once_kernel(Sweeps *sweeps, const Statement *list, const char *name, Text *out) {
  if (!list)
    return;
  print_sweeps(sweeps, list, operand("%s_statements", name).text, false, out);
  text_add(out, "ONCE_KERNEL(%s, %s_statements, %s)\n", name, name,
           *sweeps->only_if.text ? sweeps->only_if.text : "true");
}
