#include "base/lookup.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"

uint64_t lookup_digest(uint64_t previous, const char *text) {
    uint64_t digest = random_key(previous, 0);
    for (; *text; text++)
        digest = random_key(digest, (unsigned char)*text);
    return digest ? digest : 1;
}

static struct lookup_slot *find(const struct lookup *lookup, uint64_t digest) {
    size_t at = digest & (lookup->capacity - 1);
    while (lookup->slots[at].digest && lookup->slots[at].digest != digest)
        at = (at + 1) & (lookup->capacity - 1);
    return &lookup->slots[at];
}

static void grow(struct lookup *lookup) {
    const struct lookup old = *lookup;
    lookup->capacity = old.capacity ? 2 * old.capacity : 16;
    lookup->slots = memory_new(lookup->capacity, sizeof *lookup->slots);
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.slots[i].digest)
            *find(lookup, old.slots[i].digest) = old.slots[i];
    }
    free(old.slots);
}

int *lookup_at(struct lookup *lookup, const char *key) {
    if (4 * lookup->count >= 3 * lookup->capacity)
        grow(lookup);
    const uint64_t digest = lookup_digest(0, key);
    struct lookup_slot *slot = find(lookup, digest);
    lookup->count += !slot->digest;
    slot->digest = digest;
    return &slot->value;
}

int lookup_get(const struct lookup *lookup, const char *key) {
    return lookup->capacity ? find(lookup, lookup_digest(0, key))->value : 0;
}

void lookup_free(struct lookup *lookup) {
    free(lookup->slots);
    *lookup = (struct lookup){0};
}
