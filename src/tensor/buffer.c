#include "tensor/buffer.h"

#include <fcntl.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/bulk.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/vector.h"

enum { GUARD = BUFFER_GUARD, PIECE = 65536, ALIGNED_STEP = 128 };

bool buffer_create(struct buffer *buffer, size_t bytes) {
    unsigned char *block = bulk_new_timed(bytes + 2 * (size_t)GUARD);
    *buffer = (struct buffer){block ? block + GUARD : NULL, bytes};
    return block != NULL;
}

// The whole pages between the two outer ones. No two placements start at one address.
static size_t room_for(size_t bytes) {
    return (size_t)number_round_up((int64_t)bytes + 3 * (int64_t)ALIGNED_STEP,
                                   (int64_t)bulk_page_bytes());
}

bool buffer_create_movable(struct buffer *buffer, size_t bytes) {
    unsigned char *block = bulk_new_protectable(room_for(bytes) + 2 * bulk_page_bytes());
    *buffer = (struct buffer){block ? block + bulk_page_bytes() : NULL, bytes, .block = block};
    return block != NULL;
}

// A memmove by a short distance, on all threads. Each first saves the end of its share that its
// neighbour will overwrite.
static void shift_bytes(unsigned char *to, const unsigned char *from, size_t bytes) {
    const size_t distance = (size_t)(to > from ? to - from : from - to);
#pragma omp parallel if (bytes > 16 * (size_t)PIECE)
    {
        const size_t threads = (size_t)omp_get_num_threads();
        const size_t start = bytes * (size_t)omp_get_thread_num() / threads;
        const size_t length = bytes * ((size_t)omp_get_thread_num() + 1) / threads - start;
        const size_t edge = distance < length ? distance : length;
        const size_t edge_start = to > from ? start : start + length - edge;
        const size_t rest_start = to > from ? start + edge : start;
        unsigned char *saved = memory_resize(NULL, edge + 1, 1);
        memcpy(saved, from + edge_start, edge);
#pragma omp barrier
        memmove(to + rest_start, from + rest_start, length - edge);
        memcpy(to + edge_start, saved, edge);
        free(saved);
    }
}

void buffer_move(struct buffer *buffer, enum placement placement, size_t skew,
                 bool keeps_contents) {
    if (!buffer->block)
        return;
    const size_t offsets[] = {[PLACED_AT_END] = room_for(buffer->bytes) - buffer->bytes - skew,
                              [PLACED_INSIDE] = ALIGNED_STEP + skew};
    unsigned char *data = buffer->block + bulk_page_bytes() + offsets[placement];
    if (keeps_contents)
        shift_bytes(data, buffer->data, buffer->bytes);
    buffer->data = data;
    buffer->placement = placement;
}

unsigned char *buffer_fence(const struct buffer *buffer) {
    if (buffer->block && buffer->placement == PLACED_AT_END)
        return buffer->block + bulk_page_bytes() + room_for(buffer->bytes);
    return buffer->placement == PLACED_AT_START ? buffer->block : NULL;
}

bool buffer_map(struct buffer *buffer, const char *path, size_t offset, size_t bytes) {
    const size_t margin = (size_t)number_max(sysconf(_SC_PAGESIZE), GUARD);
    const size_t total = offset + bytes + 3 * margin;
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    unsigned char *mapping =
        mmap(NULL, total, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const bool ok = mapping != MAP_FAILED && lseek(file, 0, SEEK_END) >= (off_t)(offset + bytes) &&
                    mmap(mapping + margin, offset + bytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_FIXED, file, 0) != MAP_FAILED;
    close(file);
    if (ok)
        *buffer = (struct buffer){mapping + margin + offset, bytes, mapping, total};
    else if (mapping != MAP_FAILED)
        munmap(mapping, total);
    return ok;
}

void buffer_free(struct buffer *buffer) {
    if (buffer->mapping)
        munmap(buffer->mapping, buffer->mapping_bytes);
    else if (buffer->block)
        bulk_free(buffer->block);
    else if (buffer->data)
        bulk_free(buffer->data - GUARD);
    *buffer = (struct buffer){0};
}

static unsigned char poison_byte(enum poison poison, int64_t offset) {
    return (unsigned char)(offset & 1 ? poison >> 8 : poison & 0xFF);
}

VECTORIZED static void write_pattern(unsigned char *data, int64_t start, int64_t end,
                                     enum poison poison) {
    const unsigned char pair[] = {poison_byte(poison, start), poison_byte(poison, start + 1)};
    for (; start + 1 < end; start += 2)
        memcpy(data + start, pair, 2);
    if (start < end)
        data[start] = pair[0];
}

void buffer_arm(struct buffer *buffer, enum poison poison) {
    const int64_t bytes = (int64_t)buffer->bytes;
    write_pattern(buffer->data, -GUARD, 0, poison);
    write_pattern(buffer->data, bytes, bytes + GUARD, poison);
}

void buffer_poison(struct buffer *buffer, enum poison poison) {
    const int64_t bytes = (int64_t)buffer->bytes;
#pragma omp parallel for schedule(static) if (bytes > PIECE)
    for (int64_t start = 0; start < bytes; start += PIECE)
        write_pattern(buffer->data, start, number_min(start + PIECE, bytes), poison);
}

// A guard that equals itself two bytes on is its first two bytes, repeated.
static bool is_intact(const unsigned char *data, int64_t start, enum poison poison) {
    return data[start] == poison_byte(poison, start) &&
           data[start + 1] == poison_byte(poison, start + 1) &&
           memcmp(data + start, data + start + 2, GUARD - 2) == 0;
}

bool buffer_is_breached(const struct buffer *buffer, enum poison poison, int64_t *offset) {
    const int64_t bytes = (int64_t)buffer->bytes;
    const bool after = !is_intact(buffer->data, bytes, poison);
    if (!after && is_intact(buffer->data, -GUARD, poison))
        return false;
    for (*offset = after ? bytes : -1; buffer->data[*offset] == poison_byte(poison, *offset);)
        *offset += after ? 1 : -1;
    return true;
}

VECTORIZED static uint64_t sum_words(const unsigned char *data, int64_t first, int64_t end) {
    // The processor does not prefetch across the end of a small page.
    enum { STEP = 128, AHEAD = 512 }; // in words
    uint64_t sum = 0;
    for (; first < end; first += STEP) {
        for (int64_t i = 0; i < STEP; i += 8)
            __builtin_prefetch(data + 8 * (first + i + AHEAD));
        for (int64_t i = first; i < number_min(first + STEP, end); i++) {
            uint64_t word = 0;
            memcpy(&word, data + 8 * i, 8);
            // An odd weight is invertible, and makes the place of a word count. Folding first keeps
            // changes to the sign bits of two words from cancelling.
            sum += (word ^ word >> 29) * (2 * (uint64_t)i + 1);
        }
    }
    return sum;
}

// Each thread reads its share backward, since what was written or read last is still in the cache.
uint64_t buffer_checksum(const struct buffer *buffer) {
    const int64_t words = (int64_t)(buffer->bytes / 8);
    uint64_t sum = 0;
    memcpy(&sum, buffer->data + 8 * words, buffer->bytes % 8);
#pragma omp parallel reduction(+ : sum) if (words > PIECE / 8)
    {
        const int64_t share = number_round_up(number_divide_up(words, omp_get_num_threads()), 8);
        const int64_t first = share * omp_get_thread_num();
        for (int64_t end = number_min(first + share, words); end > first; end -= 4 * PIECE / 8)
            sum += sum_words(buffer->data, number_max(end - 4 * PIECE / 8, first), end);
    }
    return sum;
}

uint64_t buffer_copy_in(struct buffer *buffer, const void *data) {
    const int64_t words = (int64_t)(buffer->bytes / 8);
    const unsigned char *bytes = data;
    uint64_t sum = 0;
    memcpy(buffer->data + 8 * words, bytes + 8 * words, buffer->bytes % 8);
    memcpy(&sum, bytes + 8 * words, buffer->bytes % 8);
#pragma omp parallel for schedule(static) reduction(+ : sum) if (words > PIECE)
    for (int64_t first = 0; first < words; first += PIECE / 8) {
        const int64_t end = number_min(first + PIECE / 8, words);
        memcpy(buffer->data + 8 * first, bytes + 8 * first, 8 * (size_t)(end - first));
        sum += sum_words(bytes, first, end);
    }
    return sum;
}
