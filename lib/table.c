/*
 * Entries lie in one array in order of arrival, so the keys that come early, and often, share cache
 * lines. An index of slots, open-addressed with linear probing and at most half full, points at them.
 */
#include <weir/bytes.h>
#include <weir/table.h>

#include "lib/alloc.h"
#include "lib/hash.h"
#include "lib/type.h"

#define MAX_ENTRIES ((size_t)1 << 31)

struct slot {
    uint32_t hash;
    uint32_t entry; /* its number plus one; 0 marks a free slot */
};

/* One allocation: this, then 2 * capacity slots, then the entries, each a key and a value. */
struct weir_table_store {
    size_t capacity, mask;
    size_t value_at, stride;
    char *entries;
    _Alignas(WEIR_MAX_ALIGN) struct slot slots[];
};

/* The commonest keys are hashed and compared inline. */
enum key_shape {
    BYTES_KEY,
    WORD_KEY,
    OTHER_KEY
};

static enum key_shape shape_of(const weir_type *type) {
    if (type == &weir_bytes_type)
        return BYTES_KEY;
    return type == &weir_u64_type || type == &weir_i64_type ? WORD_KEY : OTHER_KEY;
}

static ALWAYS_INLINE uint32_t hash_key(const weir_type *type, enum key_shape shape,
                                       const void *key) {
    if (shape == BYTES_KEY)
        return (uint32_t)hash_bytes(((const weir_bytes *)key)->data,
                                    ((const weir_bytes *)key)->size);
    if (shape == WORD_KEY)
        return (uint32_t)hash_bytes(key, sizeof(uint64_t));
    if (!type->hash)
        return (uint32_t)hash_bytes(key, type->size);
    uint64_t theirs = type->hash(key); /* its low bits may be poor */
    return (uint32_t)hash_bytes(&theirs, sizeof theirs);
}

static ALWAYS_INLINE bool same_key(const weir_type *type, enum key_shape shape, const void *a,
                                   const void *b) {
    if (shape == BYTES_KEY) {
        const weir_bytes *left = a, *right = b;
        return left->size == right->size &&
               (left->size == 0 || memcmp(left->data, right->data, left->size) == 0);
    }
    if (shape == WORD_KEY)
        return memcmp(a, b, sizeof(uint64_t)) == 0;
    return type->equal ? type->equal(a, b) : memcmp(a, b, type->size) == 0;
}

static char *entry_at(const struct weir_table_store *store, size_t index) {
    return store->entries + index * store->stride;
}

/* The slot of `key`, or the free one where it belongs. */
static ALWAYS_INLINE struct slot *probe(const weir_table *table, enum key_shape shape,
                                        const void *key, uint32_t *hash) {
    struct weir_table_store *store = table->store;
    uint32_t wanted = *hash = hash_key(table->key_type, shape, key);
    for (size_t at = wanted;; at++) {
        struct slot *slot = &store->slots[at & store->mask];
        if (!slot->entry || (slot->hash == wanted && same_key(table->key_type, shape, key,
                                                              entry_at(store, slot->entry - 1))))
            return slot;
    }
}

static ALWAYS_INLINE struct slot *find(const weir_table *table, const void *key, uint32_t *hash) {
    switch (shape_of(table->key_type)) {
    case BYTES_KEY:
        return probe(table, BYTES_KEY, key, hash);
    case WORD_KEY:
        return probe(table, WORD_KEY, key, hash);
    default:
        return probe(table, OTHER_KEY, key, hash);
    }
}

static struct slot *find_rarely(const weir_table *table, const void *key, uint32_t *hash) {
    return find(table, key, hash);
}

static size_t store_size(size_t capacity, size_t stride) {
    return sizeof(struct weir_table_store) + capacity * (2 * sizeof(struct slot) + stride);
}

static void store_free(struct weir_table_store *store) {
    if (store)
        weir__free(store, store_size(store->capacity, store->stride));
}

static size_t round_up(size_t size, size_t align) {
    return (size + align - 1) / align * align;
}

static int check_types(const weir_table *table) {
    const weir_type *key = table->key_type;
    if (weir__type_check("weir_table", key) < 0 ||
        weir__type_check("weir_table", table->value_type) < 0)
        return WEIR_EINVAL;
    bool by_bytes = key == &weir_handle_type || !key->drop;
    if (!by_bytes && !(key->hash && key->equal))
        return weir_fail(WEIR_ETYPE, "a key of type %s needs a hash and an equal", key->name);
    return 0;
}

static int grow(weir_table *table) {
    struct weir_table_store *old = table->store;
    int result = check_types(table);
    if (result < 0)
        return result;
    if (table->count == MAX_ENTRIES)
        return weir_fail(WEIR_ELIMIT, "weir_table: more than %zu entries", MAX_ENTRIES);
    weir__hash_prepare();

    size_t align = max_size(8, max_size(table->key_type->align, table->value_type->align));
    size_t value_at = round_up(table->key_type->size, align);
    size_t stride = round_up(value_at + table->value_type->size, align);
    size_t capacity = old ? 2 * old->capacity : 4;
    struct weir_table_store *store = weir__alloc(store_size(capacity, stride));
    if (!store)
        return weir__no_memory();
    *store = (struct weir_table_store){capacity, 2 * capacity - 1, value_at, stride,
                                       (char *)(store->slots + 2 * capacity)};
    memset(store->slots, 0, 2 * capacity * sizeof(struct slot));
    for (size_t i = 0; old && i <= old->mask; i++) {
        size_t at = old->slots[i].hash;
        if (!old->slots[i].entry)
            continue;
        while (store->slots[at & store->mask].entry)
            at++;
        store->slots[at & store->mask] = old->slots[i];
    }
    if (old)
        memcpy(store->entries, old->entries, table->count * stride);
    store_free(old);
    table->store = store;
    return 0;
}

static int keep_key(const weir_type *type, void *to, const void *key) {
    const weir_bytes *bytes = key;
    if (type == &weir_bytes_type)
        return weir_bytes_clone(bytes->data, bytes->size, to);
    return type_copy(type, to, key, 1);
}

static NOINLINE void *add(weir_table *table, const void *key) {
    if (!table || !key) {
        weir_fail(WEIR_EINVAL, "weir_table_put: needs a table and a key");
        return NULL;
    }
    if ((!table->store || table->count == table->store->capacity) && grow(table) < 0)
        return NULL;
    uint32_t hash;
    struct slot *slot = find_rarely(table, key, &hash);
    char *entry = entry_at(table->store, table->count);
    int result = keep_key(table->key_type, entry, key);
    if (result < 0) {
        weir_throw(weir_catch(result));
        return NULL;
    }
    *slot = (struct slot){hash, (uint32_t)++table->count};
    return memset(entry + table->store->value_at, 0, table->value_type->size);
}

static ALWAYS_INLINE void *get(const weir_table *table, const void *key) {
    if (unlikely(!table || !key || !table->store))
        return NULL;
    uint32_t hash;
    size_t entry = find(table, key, &hash)->entry;
    return entry ? entry_at(table->store, entry - 1) + table->store->value_at : NULL;
}

void *weir_table_get(const weir_table *table, const void *key) {
    return get(table, key);
}

void *weir_table_put(weir_table *table, const void *key) {
    void *value = get(table, key);
    return likely(value) ? value : add(table, key);
}

/* Pull later slots of the same run back over the gap, so that no probe stops short of them. */
static void free_slot(struct weir_table_store *store, size_t gap) {
    size_t mask = store->mask;
    for (size_t at = (gap + 1) & mask; store->slots[at].entry; at = (at + 1) & mask) {
        if (((at - store->slots[at].hash) & mask) >= ((at - gap) & mask)) {
            store->slots[gap] = store->slots[at];
            gap = at;
        }
    }
    store->slots[gap].entry = 0;
}

static void drop_entry(const weir_table *table, char *entry) {
    type_drop(table->key_type, entry, 1);
    type_drop(table->value_type, entry + table->store->value_at, 1);
}

bool weir_table_remove(weir_table *table, const void *key) {
    if (!table || !key || !table->store)
        return false;
    struct weir_table_store *store = table->store;
    uint32_t hash;
    struct slot *slot = find_rarely(table, key, &hash);
    uint32_t number = slot->entry;
    if (!number)
        return false;
    free_slot(store, (size_t)(slot - store->slots));
    char *entry = entry_at(store, number - 1), *last = entry_at(store, --table->count);
    drop_entry(table, entry);
    if (entry != last) {
        size_t at = hash_key(table->key_type, shape_of(table->key_type), last);
        while (store->slots[at & store->mask].entry != table->count + 1)
            at++;
        store->slots[at & store->mask].entry = number;
        memcpy(entry, last, store->stride);
    }
    return true;
}

const void *weir_table_key(const weir_table *table, size_t index) {
    return table && index < table->count ? entry_at(table->store, index) : NULL;
}

void *weir_table_value(const weir_table *table, size_t index) {
    char *entry = (char *)weir_table_key(table, index);
    return entry ? entry + table->store->value_at : NULL;
}

void weir_table_drop(weir_table *table) {
    if (!table)
        return;
    for (size_t i = 0; i < table->count; i++)
        drop_entry(table, entry_at(table->store, i));
    store_free(table->store);
    *table = (weir_table)WEIR_TABLE(table->key_type, table->value_type);
}

static void tables_drop(void *tables, size_t n) {
    for (size_t i = 0; i < n; i++)
        weir_table_drop((weir_table *)tables + i);
}

static int copy_entries(weir_table *to, const weir_table *from) {
    *to = (weir_table)WEIR_TABLE(from->key_type, from->value_type);
    for (size_t i = 0; i < from->count; i++) {
        void *value = add(to, weir_table_key(from, i));
        if (!value)
            return weir_error_code(weir__this.error);
        int result = type_copy(from->value_type, value, weir_table_value(from, i), 1);
        if (result < 0) {
            memset(value, 0, from->value_type->size);
            return result;
        }
    }
    return 0;
}

static int tables_copy(void *to, const void *from, size_t n) {
    for (size_t i = 0; i < n; i++) {
        int result = copy_entries((weir_table *)to + i, (const weir_table *)from + i);
        if (result < 0) {
            tables_drop(to, i + 1);
            return result;
        }
    }
    return 0;
}

const weir_type weir_table_type = WEIR_OWNING(weir_table, tables_copy, tables_drop);
