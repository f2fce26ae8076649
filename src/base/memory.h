// Allocation of memory for bookkeeping.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

// Sets what ends the process when memory for bookkeeping runs out. Without it, the process aborts.
void memory_on_exhaustion(void (*handler)(void));

// Zeroed memory for bookkeeping. These end the process if there is none, so are not for tensors.
void *memory_new(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
char *memory_copy_string(const char *string) __attribute__((returns_nonnull));

// Gives an array of `count` elements, which only ever grew through this, room for one more.
void *memory_make_room(void *array, int64_t count, size_t size) __attribute__((returns_nonnull));
