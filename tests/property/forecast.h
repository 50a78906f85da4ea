/*
 * The sequential model: the numbers that a flow gives and how it ends. Where timing decides, a
 * forecast says what is left open, and is exact about the rest.
 */
#ifndef TESTS_PROPERTY_FORECAST_H
#define TESTS_PROPERTY_FORECAST_H

#include <stdbool.h>
#include <stddef.h>

enum {
    MOST_ITEMS = 2500
};

enum ending {
    SUCCEEDS,
    FAILS,       /* after all its items */
    FAILS_EARLY, /* after any number of them */
    MAY_FAIL,    /* as SUCCEEDS or as FAILS_EARLY */
};

struct numbers {
    size_t count;
    int at[MOST_ITEMS];
};

struct forecast {
    enum ending ending;
    bool shuffled; /* the items come in any order */
    bool thinned;  /* any of them may be missing */
    bool unknown;  /* the model cannot say, so the pipeline is not used */
    size_t cost;   /* how many operators start */
    struct numbers items;
};

void add_item(struct forecast *f, int value);

/* Whether each item's place is certain. */
static inline bool in_step(const struct forecast *f) {
    return !f->shuffled && !f->thinned;
}

static inline bool surely_fails(const struct forecast *f) {
    return f->ending == FAILS || f->ending == FAILS_EARLY;
}

/* Move the items of `f` to `out`, for a stage to rewrite. */
void take_items(struct forecast *f, struct numbers *out);

/* A failure may overtake items. */
void hasten(struct forecast *f);

/* Any item, and the failure, may never come. */
void thin(struct forecast *f);

/* The input is abandoned once it has given `count` items. */
void stop_after(struct forecast *f, size_t count);

/* `next` runs once `f` has succeeded. */
void follow_with(struct forecast *f, const struct forecast *next);

/* `other` runs at the same time. */
void mix_with(struct forecast *f, const struct forecast *other);

/* Whether `seen` fits `f`: as all that it gives if `whole`, or else as the start of that. */
bool fits(const struct forecast *f, const struct numbers *seen, bool whole);

#endif
