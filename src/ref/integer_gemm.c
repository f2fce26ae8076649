#include "ref/integer_gemm.h"

#include <stddef.h>

#ifdef __x86_64__
#include <immintrin.h>
#include <string.h>

#include "base/number.h"

#define WITH_VNNI __attribute__((target("avx512f,avx512bw,avx512vl,avx512vnni")))
#define INLINE static inline __attribute__((always_inline)) WITH_VNNI

// A lane holds two neighbouring terms of one column. The sums of a block fill 24 registers.
enum { LANES = 16, BLOCK_VECTORS = 4, BLOCK_ROWS = 6, BLOCK_COLUMNS = BLOCK_VECTORS * LANES };

// Some columns of the right matrix, as they are multiplied. They fit in the first-level cache.
struct strip {
    __m512i pairs[INTEGER_GEMM_DEPTH / 2][BLOCK_VECTORS];
    __mmask16 masks[BLOCK_VECTORS]; // the lanes that have a column
    int64_t column, pair_count;
};

static uint32_t first_bits(int64_t count, int64_t most) {
    return (uint32_t)((UINT64_C(1) << number_min(number_max(count, 0), most)) - 1);
}

INLINE __m512i load_widened(const int16_t *values, __mmask16 mask) {
    return _mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16(mask, values));
}

INLINE void pack_rows(const struct integer_gemm *gemm, int64_t vector, struct strip *strip) {
    const int64_t columns = gemm->columns;
    const int64_t depth = gemm->depth;
    const int16_t *values = gemm->right + strip->column + vector * LANES;
    const __mmask16 mask = strip->masks[vector];
    for (int64_t term = 0; term < depth; term += 2) {
        __m512i pair = load_widened(values + term * columns, mask);
        if (term + 1 < depth)
            pair |= _mm512_slli_epi32(load_widened(values + (term + 1) * columns, mask), 16);
        strip->pairs[term / 2][vector] = pair;
    }
}

// Zipping the first half of the vectors with the second four times over transposes them.
INLINE void transpose(__m512i vectors[LANES]) {
    const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(LANES / 2));
#pragma GCC unroll 4
    for (int done = 1; done < LANES; done *= 2) {
        __m512i zipped[LANES];
#pragma GCC unroll 16
        for (int i = 0; i < LANES; i++)
            zipped[i] = _mm512_permutex2var_epi32(vectors[i / 2], i % 2 ? high : low,
                                                  vectors[i / 2 + LANES / 2]);
#pragma GCC unroll 16
        for (int i = 0; i < LANES; i++)
            vectors[i] = zipped[i];
    }
}

INLINE void pack_columns(const struct integer_gemm *gemm, int64_t vector, struct strip *strip) {
    const int64_t first = strip->column + vector * LANES;
    const int64_t last = gemm->columns - 1;
    const int64_t depth = gemm->depth;
    for (int64_t pair = 0; pair < strip->pair_count; pair += LANES) {
        const __mmask32 mask = first_bits(depth - 2 * pair, 2 * (int64_t)LANES);
        __m512i vectors[LANES];
#pragma GCC unroll 16
        for (int i = 0; i < LANES; i++)
            vectors[i] = _mm512_maskz_loadu_epi16(
                mask, gemm->right + number_min(first + i, last) * depth + 2 * pair);
        transpose(vectors);
#pragma GCC unroll 16
        for (int i = 0; i < LANES; i++)
            strip->pairs[pair + i][vector] = vectors[i];
    }
}

INLINE void add_squares(const struct strip *strip, int64_t vector, double *sums) {
    const __mmask8 low_mask = (__mmask8)strip->masks[vector];
    const __mmask8 high_mask = (__mmask8)(strip->masks[vector] >> LANES / 2);
    __m512d low = _mm512_maskz_loadu_pd(low_mask, sums);
    __m512d high = _mm512_maskz_loadu_pd(high_mask, sums + LANES / 2);
    for (int64_t i = 0; i < strip->pair_count; i++) {
        const __m512i squares = _mm512_madd_epi16(strip->pairs[i][vector], strip->pairs[i][vector]);
        low += _mm512_cvtepi32_pd(_mm512_castsi512_si256(squares));
        high += _mm512_cvtepi32_pd(_mm512_extracti64x4_epi64(squares, 1));
    }
    _mm512_mask_storeu_pd(sums, low_mask, low);
    _mm512_mask_storeu_pd(sums + LANES / 2, high_mask, high);
}

// GCC keeps a sum in memory if its type is not the one that the instruction has.
typedef int32_t sum_vector __attribute__((vector_size(sizeof(__m512i))));

// `rows` and `vectors` must be constants, so that the sums stay in registers.
INLINE void multiply_block(const struct integer_gemm *gemm, const struct strip *strip, int64_t row,
                           int64_t rows, int64_t vectors) {
    const int64_t columns = gemm->columns;
    const int64_t depth = gemm->depth;
    const int16_t *left = gemm->left + row * depth;
    int32_t *product = gemm->product + row * columns + strip->column;
    sum_vector sums[BLOCK_ROWS * BLOCK_VECTORS];
#pragma GCC unroll 24
    for (int64_t i = 0; i < rows * vectors; i++)
        sums[i] = (sum_vector)_mm512_maskz_loadu_epi32(gemm->adds ? strip->masks[i % vectors] : 0,
                                                       product + i / vectors * columns +
                                                           i % vectors * LANES);
    for (int64_t pair = 0; pair < strip->pair_count; pair++) {
#pragma GCC unroll 24
        for (int64_t i = 0; i < rows * vectors; i++) {
            int32_t both = 0;
            memcpy(&both, left + i / vectors * depth + 2 * pair, sizeof both);
            sums[i] = (sum_vector)_mm512_dpwssd_epi32((__m512i)sums[i], _mm512_set1_epi32(both),
                                                      strip->pairs[pair][i % vectors]);
        }
    }
#pragma GCC unroll 24
    for (int64_t i = 0; i < rows * vectors; i++)
        _mm512_mask_storeu_epi32(product + i / vectors * columns + i % vectors * LANES,
                                 strip->masks[i % vectors], (__m512i)sums[i]);
}

INLINE void multiply_strip(const struct integer_gemm *gemm, const struct strip *strip,
                           int64_t vectors) {
    int64_t row = 0;
    for (; row + BLOCK_ROWS <= gemm->rows; row += BLOCK_ROWS)
        multiply_block(gemm, strip, row, BLOCK_ROWS, vectors);
    for (; row < gemm->rows; row++)
        multiply_block(gemm, strip, row, 1, vectors);
}

WITH_VNNI static void multiply(const struct integer_gemm *gemm) {
    struct strip strip;
    memset(strip.masks, 0, sizeof strip.masks);
    strip.pair_count = number_divide_up(gemm->depth, 2);
    for (strip.column = 0; strip.column < gemm->columns; strip.column += BLOCK_COLUMNS) {
        const int64_t columns = number_min(gemm->columns - strip.column, BLOCK_COLUMNS);
        const int64_t vectors = number_divide_up(columns, LANES);
        for (int64_t vector = 0; vector < vectors; vector++) {
            strip.masks[vector] = (__mmask16)first_bits(columns - vector * LANES, LANES);
            if (gemm->is_transposed)
                pack_columns(gemm, vector, &strip);
            else
                pack_rows(gemm, vector, &strip);
            add_squares(&strip, vector, gemm->right_squares + strip.column + vector * LANES);
        }
        switch (vectors) {
        case 1: multiply_strip(gemm, &strip, 1); break;
        case 2: multiply_strip(gemm, &strip, 2); break;
        case 3: multiply_strip(gemm, &strip, 3); break;
        default: multiply_strip(gemm, &strip, BLOCK_VECTORS);
        }
    }
}

integer_gemm_function *integer_gemm_find(void) {
    return __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw") &&
                   __builtin_cpu_supports("avx512vl")
               ? multiply
               : NULL;
}
#else
integer_gemm_function *integer_gemm_find(void) {
    return NULL;
}
#endif
