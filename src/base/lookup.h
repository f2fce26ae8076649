// Numbers looked up by text. Only a 64-bit digest of each text is kept, so a million long keys
// take 32 MB, and any two of them collide with odds of one in thirty million.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Zero-initialise it, and release it with lookup_free.
struct lookup {
    struct lookup_slot {
        uint64_t digest; // 0 if the slot is empty
        int value;
    } * slots;
    size_t capacity, count;
};

// The same on every machine. `previous` is 0, or the digest of what came before.
uint64_t lookup_digest(uint64_t previous, const char *text);

// Several times as fast on long keys, but not the same on every machine.
uint64_t lookup_quick_digest(uint64_t previous, const char *text);

// The number stored under `key`, which starts at 0. The pointer is good until the next call.
int *lookup_at(struct lookup *lookup, const char *key);
int *lookup_at_digest(struct lookup *lookup, uint64_t digest);

// The number stored under `key`, or 0.
int lookup_get(const struct lookup *lookup, const char *key);
int lookup_get_digest(const struct lookup *lookup, uint64_t digest);

void lookup_free(struct lookup *lookup);
