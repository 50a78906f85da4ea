/* Intrusive circular lists. An entry that is in no list has a NULL `next`. */
#ifndef WEIR_LIB_LIST_H
#define WEIR_LIB_LIST_H

#include <weir/node.h>

static inline void list_init(weir_list *head) {
    head->next = head->prev = head;
}

static inline bool list_empty(const weir_list *head) {
    return head->next == head;
}

static inline bool list_linked(const weir_list *entry) {
    return entry->next != NULL;
}

/* Given the head as `before`, this appends. */
static inline void list_insert(weir_list *before, weir_list *entry) {
    weir_list *after = before->prev;
    entry->next = before;
    entry->prev = after;
    after->next = entry;
    before->prev = entry;
}

static inline void list_remove(weir_list *entry) {
    entry->prev->next = entry->next;
    entry->next->prev = entry->prev;
    entry->next = NULL;
}

/* Whether the entry was in a list. */
static inline bool list_leave(weir_list *entry) {
    if (!list_linked(entry))
        return false;
    list_remove(entry);
    return true;
}

/* NULL if the list is empty. */
static inline weir_list *list_pop(weir_list *head) {
    weir_list *first = head->next;
    if (first == head)
        return NULL;
    head->next = first->next;
    first->next->prev = head;
    first->next = NULL;
    return first;
}

/* The body must leave `entry` in the list. */
#define LIST_EACH(entry, head)                                                                     \
    for (weir_list * (entry) = (head)->next; (entry) != (head); (entry) = (entry)->next)

#endif
