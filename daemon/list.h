// Intrusive circular lists. A node that is on no list points at itself, so removing it twice is harmless.
#ifndef GPUMAT_DAEMON_LIST_H
#define GPUMAT_DAEMON_LIST_H

#include <stdbool.h>
#include <stddef.h>

typedef struct List {
  struct List *previous, *next;
} List;

#define OWNER(pointer, Type, member) ((Type *)(void *)((char *)(pointer)-offsetof(Type, member)))

// The body may remove `node`, but no other.
#define LIST_EACH(node, list)                                                                                \
  for (List *node = (list)->next, *node##_after = node->next; node != (list);                                \
       node = node##_after, node##_after = node->next)

static inline void list_init(List *list) { list->previous = list->next = list; }
static inline bool list_is_empty(const List *list) { return list->next == list; }

static inline void list_remove(List *node) {
  node->previous->next = node->next;
  node->next->previous = node->previous;
  list_init(node);
}

// Each of these first takes the node off the list that it is on.
static inline void list_prepend(List *list, List *node) {
  list_remove(node);
  *node = (List){list, list->next};
  list->next->previous = node;
  list->next = node;
}

static inline void list_append(List *list, List *node) {
  list_remove(node);
  list_prepend(list->previous, node);
}

static inline List *list_pop(List *list) {
  if (list_is_empty(list))
    return NULL;
  List *node = list->next;
  list->next = node->next;
  node->next->previous = list;
  list_init(node);
  return node;
}

static inline void list_append_all(List *list, List *from) {
  for (List *node; (node = list_pop(from));)
    list_append(list, node);
}

static inline size_t list_length(const List *list) {
  size_t length = 0;
  for (const List *node = list->next; node != list; node = node->next)
    length++;
  return length;
}

#endif
