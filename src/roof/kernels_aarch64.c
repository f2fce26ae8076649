#include "roof/kernels.h"

#ifdef __aarch64__
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

#include "base/memory.h"

// SVE's kernels have a row for each length of vector, of which a CPU has one.
enum {
    FP16 = 1 << 0,
    FHM = 1 << 1,
    DOT = 1 << 2,
    I8MM = 1 << 3,
    BF16 = 1 << 4,
    SVE_256 = 1 << 5,
    SVE_512 = 1 << 6,
    SVE_WIDER = 1 << 7,
    SME = 1 << 8,
};

// clang-format off
#define VECTORS "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", \
                "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24"

// An iteration has an instruction for each accumulator `\r`, and register 24 holds the factors.
// Instructions are spelled as numbers, so that the assembler needs no extension.
enum { SUMS = 24 };
#define EACH_SUM(body) \
    ".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23\n" body "\n.endr\n"
#define KERNEL(name, start, opcode) \
    static void name(int64_t iterations) { \
        __asm__ volatile(start "movi v24.16b, 0\n" EACH_SUM("movi v\\r\\().16b, 0") "1:\n" \
                         EACH_SUM(".inst " #opcode " + (24 << 16) + (24 << 5) + \\r") \
                         "subs %0, %0, 1\nb.ne 1b" : "+r"(iterations) : : VECTORS, "cc"); \
    }
#define PTRUE_P0 ".inst 0x2518e3e0\n"

KERNEL(neon_f64, "", 0x4e60cc00)      // fmla .2d
KERNEL(neon_f32, "", 0x4e20cc00)      // fmla .4s
KERNEL(neon_fp16, "", 0x4e400c00)     // fmla .8h
KERNEL(neon_fmlal, "", 0x4e20ec00)
KERNEL(neon_smlal, "", 0x0e208000)    // of bytes
KERNEL(neon_sdot, "", 0x4e809400)
KERNEL(neon_smmla, "", 0x4e80a400)
KERNEL(neon_bfdot, "", 0x6e40fc00)
KERNEL(neon_bfmmla, "", 0x6e40ec00)
KERNEL(sve_f64, PTRUE_P0, 0x65e00000) // fmla .d
KERNEL(sve_f32, PTRUE_P0, 0x65a00000) // fmla .s
KERNEL(sve_fp16, PTRUE_P0, 0x65600000) // fmla .h
KERNEL(sve_sdot, "", 0x44800000)
KERNEL(sve_smmla, "", 0x45009800)
KERNEL(sve_bfmmla, "", 0x6460e400)

#define ROW(name, type, needs, products) {#name, type, needs, 2 * SUMS * (products), 1024, name}
#define SVE_ROWS(name, type, needs, products) \
    {#name "_256", type, SVE_256 | (needs), 4 * SUMS * (products), 1024, name}, \
    {#name "_512", type, SVE_512 | (needs), 8 * SUMS * (products), 1024, name}

// Products are counted for 128 bits. At that length, SVE is no faster than NEON.
const struct math_kernel kernels_math[] = {
    ROW(neon_f64, MATH_F64, 0, 2),
    ROW(neon_f32, MATH_F32, 0, 4),
    ROW(neon_fp16, MATH_F16_SUMS, FP16, 8),
    ROW(neon_fmlal, MATH_F16, FHM, 4),
    ROW(neon_smlal, MATH_INT8, 0, 8),
    ROW(neon_sdot, MATH_INT8, DOT, 16),
    ROW(neon_smmla, MATH_INT8, I8MM, 32),
    ROW(neon_bfdot, MATH_BF16, BF16, 8),
    ROW(neon_bfmmla, MATH_BF16, BF16, 16),
    SVE_ROWS(sve_f64, MATH_F64, 0, 2),
    SVE_ROWS(sve_f32, MATH_F32, 0, 4),
    SVE_ROWS(sve_fp16, MATH_F16_SUMS, 0, 8),
    SVE_ROWS(sve_sdot, MATH_INT8, 0, 16),
    SVE_ROWS(sve_smmla, MATH_INT8, I8MM, 32),
    SVE_ROWS(sve_bfmmla, MATH_BF16, BF16, 16),
    {0},
};

// A stream's loop does `body` at each offset `\at` of a run.
#define STREAM(name, start, offsets, body) \
    static void name(char *const lanes[STREAM_LANES], size_t step, size_t length) { \
        char *a = lanes[0], *b = lanes[1], *c = lanes[2], *d = lanes[3]; \
        __asm__ volatile(start "movi v2.16b, 1\nmovi v3.16b, 1\n1:\n.irp at," offsets "\n" body \
                         ".endr\nadd %0, %0, %4\nadd %1, %1, %4\nadd %2, %2, %4\nadd %3, %3, %4\n" \
                         "cmp %0, %5\nb.lo 1b" \
                         : "+&r"(a), "+&r"(b), "+&r"(c), "+&r"(d) : "r"(step), "r"(a + length) \
                         : "v0", "v1", "v2", "v3", "cc", "memory"); \
    }
#define STREAMS(name, start, offsets, R, P, W, N) \
    STREAM(name##_rrrr, start, offsets, R(0) R(1) R(2) R(3)) \
    STREAM(name##_pppp, start, offsets, P(0) R(0) P(1) R(1) P(2) R(2) P(3) R(3)) \
    STREAM(name##_wwww, start, offsets, W(0) W(1) W(2) W(3)) \
    STREAM(name##_nnnn, start, offsets, N(0) N(1) N(2) N(3)) \
    STREAM(name##_rrww, start, offsets, R(0) R(1) W(2) W(3)) \
    STREAM(name##_rrnn, start, offsets, R(0) R(1) N(2) N(3)) \
    STREAM(name##_rrw, start, offsets, R(0) R(1) W(2)) \
    STREAM(name##_rrn, start, offsets, R(0) R(1) N(2)) \
    STREAM(name##_uuuu, start, offsets, R(0) W(0) R(1) W(1) R(2) W(2) R(3) W(3)) \
    static stream_kernel *const name[STREAM_PATTERN_COUNT] = { \
        name##_rrrr, name##_pppp, name##_wwww, name##_nnnn, name##_rrww, \
        name##_rrnn, name##_rrw, name##_rrn, name##_uuuu}

#define LDP(lane) "ldp q0, q1, [%" #lane ", \\at]\n"
#define PRFM(lane) "prfm pldl2keep, [%" #lane ", 2048 + \\at]\n"
#define STP(lane) "stp q2, q3, [%" #lane ", \\at]\n"
#define STNP(lane) "stnp q2, q3, [%" #lane ", \\at]\n"
STREAMS(neon_streams, "", "0,32,64,96", LDP, PRFM, STP, STNP);

// Only vectors of 512 bits move more than a pair of NEON's.
#define LDR(lane) "ldr z0, [%" #lane ", #\\at, mul vl]\n"
#define PRFB(lane) "prfb pldl2keep, p0, [%" #lane ", #30 + \\at, mul vl]\n"
#define STR(lane) "str z2, [%" #lane ", #\\at, mul vl]\n"
#define STNT(lane) "stnt1b {z2.b}, p0, [%" #lane ", #\\at, mul vl]\n"
STREAMS(sve_512_streams, ".arch_extension sve\n" PTRUE_P0, "0,1", LDR, PRFB, STR, STNT);
// clang-format on

stream_kernel *kernels_stream(enum stream_pattern pattern, unsigned features) {
    return features & SVE_512 ? sve_512_streams[pattern] : neon_streams[pattern];
}

unsigned kernels_features(void) {
    static const struct {
        unsigned feature;
        unsigned long vector;
        int bit;
    } rows[] = {{FP16, AT_HWCAP, 10},  {DOT, AT_HWCAP, 20},   {FHM, AT_HWCAP, 23},
                {I8MM, AT_HWCAP2, 13}, {BF16, AT_HWCAP2, 14}, {SME, AT_HWCAP2, 23}};
    const int state = prctl(PR_SVE_GET_VL, 0UL, 0UL, 0UL, 0UL);
    const int bytes = state < 0 ? 0 : state & PR_SVE_VL_LEN_MASK;
    unsigned features = bytes <= 16   ? 0U
                        : bytes == 32 ? SVE_256
                        : bytes == 64 ? SVE_512
                                      : SVE_WIDER;
    for (int i = 0; i < COUNT_OF(rows); i++)
        features |= getauxval(rows[i].vector) >> rows[i].bit & 1 ? rows[i].feature : 0;
    return features;
}

// Vectors that are cut short are no faster than whole ones, so those stand for them.
unsigned kernels_isa_features(const char *isa) {
    const bool is_narrow = strcmp(isa, "advanced_simd") == 0 || strcmp(isa, "sve_128") == 0;
    return is_narrow ? ~(unsigned)(SVE_256 | SVE_512 | SVE_WIDER) : ~0U;
}

unsigned kernels_untried_types(unsigned features) {
    return features & (SME | SVE_WIDER) ? ~0U : 0;
}

unsigned kernels_enable(void) {
    return kernels_features();
}
#endif
