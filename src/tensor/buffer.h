// Memory that a kernel works on, with guards on both sides that show stray writes.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Two-byte patterns that are NaN as f16, bf16, f32 or f64, and differ in every byte and nibble.
// A kernel that uses memory that it should not gives NaN, or another result with the other poison.
enum poison { POISON_FIRST = 0xFFF5, POISON_SECOND = 0x7FFA, POISON_NONE = 0 };

enum { BUFFER_GUARD = 4096 }; // bytes on each side

// Where the contents of a movable buffer lie in its block.
enum placement {
    PLACED_AT_START, // on a page boundary
    PLACED_AT_END,   // ending on a page boundary, or a skew of under 128 bytes before it
    PLACED_INSIDE,   // 128 bytes past a page boundary, and then by a skew of up to 128 more
};

struct buffer {
    unsigned char *data; // page-aligned, unless it is a view or has been moved
    size_t bytes;
    unsigned char *mapping; // NULL unless it is a view of a file
    size_t mapping_bytes;
    unsigned char *block; // NULL unless it is movable
    enum placement placement;
};

// False if there is no memory. The guards are not set until buffer_arm.
bool buffer_create(struct buffer *buffer, size_t bytes);

// The same with room to move the contents, and pages on both sides that can be protected.
bool buffer_create_movable(struct buffer *buffer, size_t bytes);

// Gives a movable buffer another address, and leaves any other as it is. Its guards are then unset.
void buffer_move(struct buffer *buffer, enum placement placement, size_t skew, bool keeps_contents);

// The page that the contents of a movable buffer lie against, or NULL.
unsigned char *buffer_fence(const struct buffer *buffer);

// A private view of a file's bytes from `offset`, with guards as for any buffer. Nothing is copied
// but the pages that are written to, and the file never changes. False if it cannot be mapped.
bool buffer_map(struct buffer *buffer, const char *path, size_t offset, size_t bytes);

void buffer_free(struct buffer *buffer);

// Fills the guards, or the contents, with a pattern.
void buffer_arm(struct buffer *buffer, enum poison poison);
void buffer_poison(struct buffer *buffer, enum poison poison);

// Whether a guard has changed. If so, *offset is the changed byte nearest to the contents,
// counted from their start.
bool buffer_is_breached(const struct buffer *buffer, enum poison poison, int64_t *offset);

// A checksum of the contents, which any change within one 8-byte word alters.
uint64_t buffer_checksum(const struct buffer *buffer);

// Fills the whole buffer from `data`, and returns its checksum.
uint64_t buffer_copy_in(struct buffer *buffer, const void *data);
