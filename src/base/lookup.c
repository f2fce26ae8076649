#include "base/lookup.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"

uint64_t lookup_digest(uint64_t previous, const char *text) {
    uint64_t digest = random_key(previous, 0);
    for (; *text; text++)
        digest = random_key(digest, (unsigned char)*text);
    return digest ? digest : 1;
}

uint64_t lookup_quick_digest(uint64_t previous, const char *text) {
    size_t left = strlen(text);
    uint64_t digest = random_key(previous, left);
    uint64_t word = 0;
    for (; left >= sizeof word; text += sizeof word, left -= sizeof word) {
        memcpy(&word, text, sizeof word);
        digest = random_key(digest, word);
    }
    for (word = 0; *text; text++)
        word = word << 8 | (unsigned char)*text;
    digest = random_key(digest, word);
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
    return lookup_at_digest(lookup, lookup_digest(0, key));
}

int *lookup_at_digest(struct lookup *lookup, uint64_t digest) {
    if (4 * lookup->count >= 3 * lookup->capacity)
        grow(lookup);
    struct lookup_slot *slot = find(lookup, digest);
    lookup->count += !slot->digest;
    slot->digest = digest;
    return &slot->value;
}

int lookup_get(const struct lookup *lookup, const char *key) {
    return lookup_get_digest(lookup, lookup_digest(0, key));
}

int lookup_get_digest(const struct lookup *lookup, uint64_t digest) {
    return lookup->capacity ? find(lookup, digest)->value : 0;
}

void lookup_free(struct lookup *lookup) {
    free(lookup->slots);
    *lookup = (struct lookup){0};
}
