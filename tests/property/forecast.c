#include "tests/property/forecast.h"

#include <stdlib.h>
#include <string.h>

void add_item(struct forecast *f, int value) {
    if (f->items.count == MOST_ITEMS)
        f->unknown = true;
    else
        f->items.at[f->items.count++] = value;
}

void take_items(struct forecast *f, struct numbers *out) {
    *out = f->items;
    f->items.count = 0;
}

void hasten(struct forecast *f) {
    if (f->ending == FAILS)
        f->ending = FAILS_EARLY;
}

void thin(struct forecast *f) {
    f->thinned = true;
    if (f->ending != SUCCEEDS)
        f->ending = MAY_FAIL;
}

void stop_after(struct forecast *f, size_t count) {
    if (f->items.count < count)
        return;
    if (!in_step(f)) {
        thin(f);
        return;
    }
    f->items.count = count;
    f->ending = f->ending == SUCCEEDS || f->ending == FAILS ? SUCCEEDS : MAY_FAIL;
}

static void append(struct forecast *f, const struct forecast *other) {
    for (size_t i = 0; i < other->items.count; i++)
        add_item(f, other->items.at[i]);
    f->shuffled |= other->shuffled;
    f->thinned |= other->thinned;
    f->unknown |= other->unknown;
    f->cost += other->cost;
}

void follow_with(struct forecast *f, const struct forecast *next) {
    if (surely_fails(f))
        return;
    append(f, next);
    if (f->ending == SUCCEEDS)
        f->ending = next->ending;
    else if (surely_fails(next))
        f->ending = FAILS_EARLY;
}

void mix_with(struct forecast *f, const struct forecast *other) {
    append(f, other);
    f->shuffled = true;
    if (surely_fails(f) || surely_fails(other))
        f->ending = FAILS_EARLY;
    else if (other->ending == MAY_FAIL)
        f->ending = MAY_FAIL;
}

static bool is_subsequence(const struct numbers *part, const struct numbers *all) {
    size_t found = 0;
    for (size_t i = 0; i < all->count && found < part->count; i++)
        found += all->at[i] == part->at[found];
    return found == part->count;
}

static int ascending(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

static bool is_subset(struct numbers part, struct numbers all) {
    qsort(part.at, part.count, sizeof(int), ascending);
    qsort(all.at, all.count, sizeof(int), ascending);
    return is_subsequence(&part, &all);
}

bool fits(const struct forecast *f, const struct numbers *seen, bool whole) {
    if (seen->count > f->items.count || (whole && !f->thinned && seen->count < f->items.count))
        return false;
    if (f->shuffled)
        return is_subset(*seen, f->items);
    if (f->thinned)
        return is_subsequence(seen, &f->items);
    return memcmp(seen->at, f->items.at, seen->count * sizeof(int)) == 0;
}
