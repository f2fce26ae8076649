#include "roof/kernels.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"

enum {
    SSE41 = 1 << 0,
    AVX = 1 << 1,
    AVX2 = 1 << 2,
    AVX_VNNI = 1 << 3,
    AVX512 = 1 << 4,
    AVX512_VNNI = 1 << 5,
    AVX512_BF16 = 1 << 6,
    AVX512_FP16 = 1 << 7,
    AMX = 1 << 8,
    AMX_FP16 = 1 << 9,
    AVX10_2 = 1 << 10,
    AMX_FP8 = 1 << 11,
};

// clang-format off
#define VECTORS "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", \
                "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"

// An iteration does `body` for each accumulator `\r`. Register 15, or tiles 6 and 7, hold factors.
enum { SUMS = 15, TILE_SUMS = 6 };
#define EACH_SUM(body) ".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14\n" body "\n.endr\n"
#define LOOP(body) ".p2align 6\n1:\n" body "dec %0\njnz 1b\n"

#define SSE_KERNEL(name, body) \
    static void name(int64_t iterations) { \
        __asm__ volatile("pxor %%xmm15, %%xmm15\n" EACH_SUM("pxor %%xmm\\r, %%xmm\\r") \
                         LOOP(EACH_SUM(body)) : "+r"(iterations) : : VECTORS, "cc"); \
    }
#define AVX_KERNEL(name, body) \
    static void name(int64_t iterations) { \
        __asm__ volatile("vzeroall\n" LOOP(EACH_SUM(body)) "vzeroupper" \
                         : "+r"(iterations) : : VECTORS, "cc"); \
    }
#define SSE(op) op " %%xmm15, %%xmm\\r\n"
#define CHAIN(op, v) op " %%" v "15, %%" v "\\r, %%" v "\\r\n"
#define ADD_TO(op, v) op " %%" v "15, %%" v "15, %%" v "\\r\n"

// Newer instructions are spelled in bytes, since the assemblers of 2020 lack them.
#define REGISTER_BYTE "0xc7 + 8 * (\\r & 7)"
#define VEX_YMM(opcode) ".byte 0xc4, 0xc2 - 16 * (\\r & 8), 0x05, " #opcode ", " REGISTER_BYTE
#define EVEX_ZMM(map, prefix, opcode) \
    ".byte 0x62, 0xd0 + " #map " - 16 * (\\r & 8), 4 + " #prefix ", 0x48, " #opcode ", " REGISTER_BYTE
#define VPDPBUSD_YMM VEX_YMM(0x50)
#define VPDPBUSD_ZMM EVEX_ZMM(2, 1, 0x50)
#define VDPBF16PS_ZMM EVEX_ZMM(2, 2, 0x52)
#define VFMADD231PH_ZMM EVEX_ZMM(6, 1, 0xb8)
#define LDTILECFG_RAX ".byte 0xc4, 0xe2, 0x78, 0x49, 0x00\n"
#define TILERELEASE ".byte 0xc4, 0xe2, 0x78, 0x49, 0xc0\n"
#define TILE_PRODUCT(prefix, opcode) ".byte 0xc4, 0xe2, 0x40 + " #prefix ", " #opcode ", 0xc6 + 8 * \\r"
#define TDPBUSD TILE_PRODUCT(1, 0x5e)
#define TDPBF16PS TILE_PRODUCT(2, 0x5c)
#define TDPFP16PS TILE_PRODUCT(3, 0x5c)

// Eight tiles of 16 rows of 64 bytes. Loading this also fills them with zeros.
static const struct {
    uint8_t palette, reserved[15];
    uint16_t row_bytes[16];
    uint8_t rows[16];
} tiles = {1, {0}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};

#define AMX_KERNEL(name, body) \
    static void name(int64_t iterations) { \
        __asm__ volatile(LDTILECFG_RAX LOOP(".irp r,0,1,2,3,4,5\n" body "\n.endr\n") TILERELEASE \
                         : "+r"(iterations) : "a"(&tiles) : "cc", "memory"); \
    }

SSE_KERNEL(sse_f64, SSE("mulpd") SSE("addpd"))
SSE_KERNEL(sse_f32, SSE("mulps") SSE("addps"))
SSE_KERNEL(sse_int8, SSE("pmaddubsw") SSE("pmaddwd") SSE("paddd"))
AVX_KERNEL(avx_f64, CHAIN("vmulpd", "ymm") CHAIN("vaddpd", "ymm"))
AVX_KERNEL(avx_f32, CHAIN("vmulps", "ymm") CHAIN("vaddps", "ymm"))
AVX_KERNEL(avx2_f64, ADD_TO("vfmadd231pd", "ymm"))
AVX_KERNEL(avx2_f32, ADD_TO("vfmadd231ps", "ymm"))
AVX_KERNEL(avx2_int8, CHAIN("vpmaddubsw", "ymm") CHAIN("vpmaddwd", "ymm") CHAIN("vpaddd", "ymm"))
AVX_KERNEL(avx2_vnni, VPDPBUSD_YMM)
AVX_KERNEL(avx512_f64, ADD_TO("vfmadd231pd", "zmm"))
AVX_KERNEL(avx512_f32, ADD_TO("vfmadd231ps", "zmm"))
AVX_KERNEL(avx512_int8, CHAIN("vpmaddubsw", "zmm") CHAIN("vpmaddwd", "zmm") CHAIN("vpaddd", "zmm"))
AVX_KERNEL(avx512_vnni, VPDPBUSD_ZMM)
AVX_KERNEL(avx512_bf16, VDPBF16PS_ZMM)
AVX_KERNEL(avx512_fp16, VFMADD231PH_ZMM)
AMX_KERNEL(amx_int8, TDPBUSD)
AMX_KERNEL(amx_bf16, TDPBF16PS)
AMX_KERNEL(amx_fp16, TDPFP16PS)

#define VECTOR_ROW(name, type, needs, products) {#name, type, needs, 2 * SUMS * (products), 2048, name}
#define TILE_ROW(name, type, needs, depth) {#name, type, needs, 2 * TILE_SUMS * 16 * 16 * (depth), 2048, name}

const struct math_kernel kernels_math[] = {
    VECTOR_ROW(sse_f64, MATH_F64, 0, 2),
    VECTOR_ROW(sse_f32, MATH_F32, 0, 4),
    VECTOR_ROW(sse_int8, MATH_INT8, SSE41, 16),
    VECTOR_ROW(avx_f64, MATH_F64, AVX, 4),
    VECTOR_ROW(avx_f32, MATH_F32, AVX, 8),
    VECTOR_ROW(avx2_f64, MATH_F64, AVX2, 4),
    VECTOR_ROW(avx2_f32, MATH_F32, AVX2, 8),
    VECTOR_ROW(avx2_int8, MATH_INT8, AVX2, 32),
    VECTOR_ROW(avx2_vnni, MATH_INT8, AVX_VNNI, 32),
    VECTOR_ROW(avx512_f64, MATH_F64, AVX512, 8),
    VECTOR_ROW(avx512_f32, MATH_F32, AVX512, 16),
    VECTOR_ROW(avx512_int8, MATH_INT8, AVX512, 64),
    VECTOR_ROW(avx512_vnni, MATH_INT8, AVX512_VNNI, 64),
    VECTOR_ROW(avx512_bf16, MATH_BF16, AVX512_BF16, 32),
    VECTOR_ROW(avx512_fp16, MATH_F16_SUMS, AVX512_FP16, 32),
    TILE_ROW(amx_int8, MATH_INT8, AMX, 64),
    TILE_ROW(amx_bf16, MATH_BF16, AMX, 32),
    TILE_ROW(amx_fp16, MATH_F16, AMX_FP16, 32),
    {0},
};

// A stream's loop does `body` at each offset `\at` of a run. What it stores is not zero, since some
// CPUs leave out stores of zeros.
#define STREAM(name, start, offsets, body, end) \
    static void name(char *const lanes[STREAM_LANES], size_t step, size_t length) { \
        static const _Alignas(64) uint64_t ones[8] = {1, 1, 1, 1, 1, 1, 1, 1}; \
        char *a = lanes[0], *b = lanes[1], *c = lanes[2], *d = lanes[3]; \
        __asm__ volatile(start "\n.p2align 6\n1:\n.irp at," offsets "\n" body ".endr\n" \
                         "add %4, %0\nadd %4, %1\nadd %4, %2\nadd %4, %3\ncmp %5, %0\njb 1b\n" end \
                         : "+&r"(a), "+&r"(b), "+&r"(c), "+&r"(d) \
                         : "r"(step), "r"(a + length), "r"(ones) : VECTORS, "cc", "memory"); \
    }
#define R(v, r, lane) v "movaps \\at(%" #lane "), %%" r "0\n"
#define P(v, r, lane) "prefetcht1 2048+\\at(%" #lane ")\n" R(v, r, lane)
#define W(v, r, lane) v "movaps %%" r "1, \\at(%" #lane ")\n"
#define N(v, r, lane) v "movntps %%" r "1, \\at(%" #lane ")\n"
#define U(v, r, lane) R(v, r, lane) W(v, r, lane)
#define NONE(v, r, lane)
#define PATTERN(name, v, r, offsets, end, A, B, C, D) \
    STREAM(name, v "movaps (%6), %%" r "1", offsets, A(v, r, 0) B(v, r, 1) C(v, r, 2) D(v, r, 3), end)
#define STREAMS(name, v, r, offsets, end) \
    PATTERN(name##_rrrr, v, r, offsets, end, R, R, R, R) \
    PATTERN(name##_pppp, v, r, offsets, end, P, P, P, P) \
    PATTERN(name##_wwww, v, r, offsets, end, W, W, W, W) \
    PATTERN(name##_nnnn, v, r, offsets, end, N, N, N, N) \
    PATTERN(name##_rrww, v, r, offsets, end, R, R, W, W) \
    PATTERN(name##_rrnn, v, r, offsets, end, R, R, N, N) \
    PATTERN(name##_rrw, v, r, offsets, end, R, R, W, NONE) \
    PATTERN(name##_rrn, v, r, offsets, end, R, R, N, NONE) \
    PATTERN(name##_uuuu, v, r, offsets, end, U, U, U, U) \
    static stream_kernel *const name[STREAM_PATTERN_COUNT] = { \
        name##_rrrr, name##_pppp, name##_wwww, name##_nnnn, name##_rrww, \
        name##_rrnn, name##_rrw, name##_rrn, name##_uuuu}

STREAMS(sse_streams, "", "xmm", "0,16,32,48,64,80,96,112", "");
STREAMS(avx_streams, "v", "ymm", "0,32,64,96", "vzeroupper");
STREAMS(avx512_streams, "v", "zmm", "0,64", "vzeroupper");
// clang-format on

stream_kernel *kernels_stream(enum stream_pattern pattern, unsigned features) {
    return (features & AVX512 ? avx512_streams
            : features & AVX  ? avx_streams
                              : sse_streams)[pattern];
}

enum { EAX, EBX, ECX, EDX };

static unsigned read_cpuid(unsigned leaf, unsigned subleaf, int word) {
    unsigned words[4] = {0};
    __get_cpuid_count(leaf, subleaf, &words[EAX], &words[EBX], &words[ECX], &words[EDX]);
    return words[word];
}

// The compiler's test also knows whether the system keeps the registers, but not the newest sets.
unsigned kernels_features(void) {
    static const struct {
        unsigned feature, needs, leaf, subleaf;
        int word, bit;
    } rows[] = {
        {AVX_VNNI, AVX2, 7, 1, EAX, 4},      {AVX512_VNNI, AVX512, 7, 0, ECX, 11},
        {AVX512_BF16, AVX512, 7, 1, EAX, 5}, {AVX512_FP16, AVX512, 7, 0, EDX, 23},
        {AMX, AVX512, 7, 0, EDX, 22},        {AMX_FP16, AMX, 7, 1, EAX, 21},
        {AMX_FP8, AMX, 0x1E, 1, EAX, 4},
    };
    unsigned features =
        (__builtin_cpu_supports("sse4.1") ? SSE41 : 0U) |
        (__builtin_cpu_supports("avx") ? AVX : 0U) |
        (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? AVX2 : 0U) |
        (__builtin_cpu_supports("avx512bw") ? AVX512 : 0U);
    for (int i = 0; i < COUNT_OF(rows); i++) {
        if ((features & rows[i].needs) &&
            (read_cpuid(rows[i].leaf, rows[i].subleaf, rows[i].word) >> rows[i].bit & 1))
            features |= rows[i].feature;
    }
    const bool has_avx10 = read_cpuid(7, 1, EDX) >> 19 & 1;
    return features | (has_avx10 && (read_cpuid(0x24, 0, EBX) & 0xFF) >= 2 ? AVX10_2 : 0U);
}

unsigned kernels_isa_features(const char *isa) {
    enum {
        UP_TO_AVX2 = SSE41 | AVX | AVX2,
        UP_TO_BF16 = UP_TO_AVX2 | AVX512 | AVX512_VNNI | AVX512_BF16,
        UP_TO_FP16 = UP_TO_BF16 | AVX_VNNI | AVX512_FP16,
    };
    static const struct {
        const char *name;
        unsigned features;
    } sets[] = {
        {"sse41", SSE41},
        {"avx", SSE41 | AVX},
        {"avx2", UP_TO_AVX2},
        {"avx2_vnni", UP_TO_AVX2 | AVX_VNNI},
        {"avx2_vnni_2", UP_TO_AVX2 | AVX_VNNI},
        {"avx512_core", UP_TO_AVX2 | AVX512},
        {"avx512_core_vnni", UP_TO_AVX2 | AVX512 | AVX512_VNNI},
        {"avx512_core_bf16", UP_TO_BF16},
        {"avx512_core_fp16", UP_TO_FP16},
        {"avx10_2_512", UP_TO_FP16 | AVX10_2},
        {"avx512_core_amx", UP_TO_FP16 | AMX},
        {"avx512_core_amx_fp16", UP_TO_FP16 | AMX | AMX_FP16},
    };
    for (int i = 0; i < COUNT_OF(sets); i++) {
        if (strcmp(isa, sets[i].name) == 0)
            return sets[i].features;
    }
    return ~0U;
}

// AVX10.2 has a dot product of f16, which tiles outrun. CPUs with tiles of f8 may have them of
// tf32.
unsigned kernels_untried_types(unsigned features) {
    const unsigned of_f16 = 1U << MATH_F16 | 1U << MATH_F16_SUMS | 1U << MATH_F8;
    return ((features & AVX10_2) && !(features & AMX_FP16) ? of_f16 : 0) |
           (features & AMX_FP8 ? 1U << MATH_F8 | 1U << MATH_TF32 : 0);
}

// Linux lets a process use tiles only once it has asked.
unsigned kernels_enable(void) {
    enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    const unsigned features = kernels_features();
    const bool has_tiles =
        (features & AMX) && syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
    return has_tiles ? features : features & ~(unsigned)(AMX | AMX_FP16);
}
#endif
