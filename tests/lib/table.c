#include <stdio.h>

#include "tests/lib/tasks.h"

SUITE(table);

enum {
    KEYS = 300
};

/* Entries in the table's order. Key k is the number k, in whichever type the table has. */
struct model {
    struct entry {
        int64_t key, value;
    } entries[KEYS];
    size_t count;
};

union key {
    int64_t plain;
    struct counted counted;
    weir_bytes bytes;
};

/* Keys of bytes have every length from 0 to 39, and those of one length differ in one byte. */
static union key key_new(const weir_type *type, int64_t k) {
    union key key = {.plain = k};
    char text[40] = {0};
    size_t size = k ? 1 + (size_t)k % 39 : 0;
    if (size)
        text[size * (size_t)(k % 3) / 3] = (char)(k / 39);
    if (type == &weir_bytes_type)
        expect_eq(weir_bytes_clone(text, size, &key.bytes), 0);
    else if (type->drop)
        key.counted = counted_new(k);
    return key;
}

static void apply(weir_table *table, struct model *model, int64_t k, bool remove) {
    struct entry *entry = model->entries, *end = entry + model->count;
    while (entry < end && entry->key != k)
        entry++;
    union key key = key_new(table->key_type, k);
    expect_eq(weir_table_get(table, &key) != NULL, entry < end);
    if (remove) {
        expect_eq(weir_table_remove(table, &key), entry < end);
        if (entry < end)
            *entry = model->entries[--model->count];
    } else {
        if (entry == end)
            model->entries[model->count++] = (struct entry){k, 0};
        expect_eq(++*(int64_t *)weir_table_put(table, &key), ++entry->value);
    }
    weir_drop(table->key_type, &key, 1);
}

static void expect_same(const weir_table *table, const struct model *model) {
    expect_eq(table->count, model->count);
    for (size_t i = 0; i < model->count; i++) {
        union key key = key_new(table->key_type, model->entries[i].key);
        expect(table->key_type->equal(weir_table_key(table, i), &key));
        expect(weir_table_get(table, &key) == weir_table_value(table, i));
        expect_eq(*(int64_t *)weir_table_value(table, i), model->entries[i].value);
        weir_drop(table->key_type, &key, 1);
    }
    expect(!weir_table_key(table, model->count) && !weir_table_value(table, model->count));
}

static void follow_model(const weir_type *key_type) {
    weir_table table = WEIR_TABLE(key_type, &weir_i64_type), copy;
    FOR_EACH_SEED(seed) {
        struct model model = {0};
        uint64_t random = seed + 1;
        for (int step = 0; step < 2000; step++) {
            int64_t k = (int64_t)random_below(&random, KEYS >> seed % 4);
            apply(&table, &model, k, random_below(&random, 4) < (step / 500 % 2 ? 3U : 1U));
        }
        expect_same(&table, &model);
        expect_eq(weir_copy(&weir_table_type, &copy, &table, 1), 0);
        weir_table_drop(&table);
        expect_same(&copy, &model);
        weir_drop(&weir_table_type, &copy, 1);
    }
}

Test(table, plain_keys_follow_a_model) {
    follow_model(&weir_i64_type);
}

Test(table, owning_keys_follow_a_model) {
    follow_model(&counted_type);
}

Test(table, byte_keys_follow_a_model) {
    follow_model(&weir_bytes_type);
}

static uint64_t hash_badly(const void *key) {
    return number_at(key) % 2 ? UINT64_MAX : 0;
}

Test(table, colliding_keys_follow_a_model) {
    weir_type colliding = counted_type;
    colliding.hash = hash_badly;
    follow_model(&colliding);
}

Test(table, holds_many_keys) {
    weir_table table = WEIR_TABLE(&weir_int_type, &weir_int_type);
    int misses = 0;
    for (int key = 0; key < 100000; key++)
        *(int *)weir_table_put(&table, &key) = -key;
    for (int key = 0; key < 100000; key++)
        misses += *(int *)weir_table_get(&table, &key) != -key;
    expect(table.count == 100000 && misses == 0);
    weir_table_drop(&table);
}

Test(table, byte_key_does_not_pin_its_buffer) {
    weir_table table = WEIR_TABLE(&weir_bytes_type, &weir_void_type);
    weir_bytes key;
    expect_eq(weir_bytes_clone("word", 4, &key), 0);
    expect(weir_table_put(&table, &key));
    weir_bytes kept;
    expect_eq(weir_copy(&weir_bytes_type, &kept, weir_table_key(&table, 0), 1), 0);
    expect(kept.owner != key.owner);
    weir_bytes_drop(&key);
    weir_table_drop(&table);
    expect(memcmp(kept.data, "word", 4) == 0);
    weir_bytes_drop(&kept);
}

static weir_bytes numbered_key(char text[static 100], int k) {
    return (weir_bytes){text, (size_t)snprintf(text, 100, "%0*d", k % 90, k), NULL};
}

Test(table, byte_keys_of_a_large_table_outlive_their_neighbours_and_the_table) {
    weir_table table = WEIR_TABLE(&weir_bytes_type, &weir_int_type);
    char text[100];
    for (int k = 0; k < 5000; k++) {
        weir_bytes key = numbered_key(text, k), older;
        *(int *)weir_table_put(&table, &key) = k;
        older = numbered_key(text, k / 2);
        if (k % 4 == 1)
            expect(weir_table_remove(&table, &older));
    }
    expect_eq(table.count, 3750);
    for (size_t i = 0; i < table.count; i++) {
        weir_bytes key = numbered_key(text, *(int *)weir_table_value(&table, i));
        expect_eq(weir_bytes_compare(&key, weir_table_key(&table, i)), 0);
        expect(weir_table_get(&table, &key) == weir_table_value(&table, i));
    }
    weir_bytes kept, wanted = numbered_key(text, *(int *)weir_table_value(&table, 3749));
    expect_eq(weir_copy(&weir_bytes_type, &kept, weir_table_key(&table, 3749), 1), 0);
    weir_table_drop(&table);
    expect_eq(weir_bytes_compare(&kept, &wanted), 0);
    weir_bytes_drop(&kept);
}

static void record_drop(UNUSED void *data) {
    record('d');
}

Test(table, values_are_dropped_once) {
    weir_table table = WEIR_TABLE(&weir_int_type, &weir_handle_type);
    for (int key = 0; key < 3; key++)
        *(weir_handle **)weir_table_put(&table, &key) = weir_handle_new(0, record_drop);
    expect(weir_table_remove(&table, &(int){0}));
    expect_trace("d");
    weir_table_drop(&table);
    expect_trace("dd");
}

Test(table, key_that_cannot_be_copied_adds_no_entry) {
    weir_table table = WEIR_TABLE(&uncopyable_type, &weir_int_type);
    expect(!weir_table_put(&table, &(int){1}));
    expect_text(weir_error_message(), "no copy");
    expect(table.count == 0 && !weir_table_get(&table, &(int){1}));
    weir_table_drop(&table);
}
