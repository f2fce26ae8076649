#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// An allocator belongs to its process.
static void (*exhaustion_handler)(void);

void memory_on_exhaustion(void (*handler)(void)) {
    exhaustion_handler = handler;
}

static void *require(void *block) {
    if (!block) {
        if (exhaustion_handler)
            exhaustion_handler();
        fputs("dnnprobe: out of memory\n", stderr);
        abort();
    }
    return block;
}

void *memory_new(size_t count, size_t size) {
    return require(calloc(count ? count : 1, size));
}

void *memory_resize(void *block, size_t count, size_t size) {
    return require(reallocarray(block, count ? count : 1, size));
}

void *memory_make_room(void *array, int64_t count, size_t size) {
    return array && count & (count - 1) ? array
                                        : memory_resize(array, count ? 2 * (size_t)count : 1, size);
}

char *memory_copy_string(const char *string) {
    return require(strdup(string));
}
