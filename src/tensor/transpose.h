// Transposing small blocks of elements in registers, with the vectors that every 64-bit CPU has.
#pragma once

#include <stdint.h>

enum { VECTOR_BYTES = 16 };

typedef uint8_t vector_of_bytes __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t vector_of_halves __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t vector_of_words __attribute__((vector_size(VECTOR_BYTES)));

#ifdef __clang__
#define SHUFFLE(type, a, b, ...)                                                                   \
    (vector_of_bytes) __builtin_shufflevector((type)(a), (type)(b), __VA_ARGS__)
#else
#define SHUFFLE(type, a, b, ...)                                                                   \
    (vector_of_bytes) __builtin_shuffle((type)(a), (type)(b), (type){__VA_ARGS__})
#endif

// The elements of both vectors in turn, as two vectors.
static inline __attribute__((always_inline)) void
transpose_zip(int64_t size, vector_of_bytes a, vector_of_bytes b, vector_of_bytes zipped[2]) {
    if (size == 1) {
        zipped[0] =
            SHUFFLE(vector_of_bytes, a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
        zipped[1] = SHUFFLE(vector_of_bytes, a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14,
                            30, 15, 31);
    } else if (size == 2) {
        zipped[0] = SHUFFLE(vector_of_halves, a, b, 0, 8, 1, 9, 2, 10, 3, 11);
        zipped[1] = SHUFFLE(vector_of_halves, a, b, 4, 12, 5, 13, 6, 14, 7, 15);
    } else {
        zipped[0] = SHUFFLE(vector_of_words, a, b, 0, 4, 1, 5);
        zipped[1] = SHUFFLE(vector_of_words, a, b, 2, 6, 3, 7);
    }
}

// Rearranges `count` rows of one vector each into their columns, one after another. Elements have
// 1, 2 or 4 bytes, and `count` is a power of two up to the length of a row. Both must be constants.
static inline __attribute__((always_inline)) void
transpose_rows(int64_t size, int64_t count, vector_of_bytes rows[VECTOR_BYTES]) {
#pragma GCC unroll 4
    for (int64_t done = 1; done < count; done *= 2) {
        vector_of_bytes zipped[VECTOR_BYTES];
#pragma GCC unroll 8
        for (int64_t i = 0; i < count / 2; i++)
            transpose_zip(size, rows[i], rows[i + count / 2], &zipped[2 * i]);
#pragma GCC unroll 16
        for (int64_t i = 0; i < count; i++)
            rows[i] = zipped[i];
    }
}
