#include "ref/prediction.h"

#include <math.h>

#include "base/inline.h"
#include "tensor/floats.h"

// clang-format off
#define EACH_OPERATION(DO)                                                                    \
    DO(ALG_ABS) DO(ALG_ADD) DO(ALG_CLIP) DO(ALG_CLIP_V2) DO(ALG_DIV) DO(ALG_EQ) DO(ALG_GE)    \
    DO(ALG_GT) DO(ALG_LE) DO(ALG_LT) DO(ALG_MAX) DO(ALG_MIN) DO(ALG_MUL) DO(ALG_NE)           \
    DO(ALG_RELU) DO(ALG_SQRT) DO(ALG_SQUARE) DO(ALG_SUB)
// clang-format on

static bool is_one_operation(const struct step *step) {
    const struct function *function = &step->function;
    // The other stages may be fused, and so have bounds that follow their inputs.
    if (step->distort || step->input_error != 0 || step->operand_error != 0 ||
        approximation_exists(function->approximation) ||
        function->alpha != (double)(float)function->alpha ||
        function->beta != (double)(float)function->beta ||
        (step->operand.tensor && !floats_hold(step->operand.tensor->dtype)))
        return false;
#define CASE(algorithm) case algorithm:
    switch (function->algorithm) {
        EACH_OPERATION(CASE)
        return true;
    default: return false;
    }
#undef CASE
}

bool prediction_is_possible(const struct epilogue *epilogue, const struct tensor *source) {
    return floats_hold(source->dtype) && !epilogue->is_stochastic &&
           (epilogue->count == 0 || (epilogue->count == 1 && is_one_operation(epilogue->steps)));
}

// `y` is the operand of a binary algorithm.
INLINE float operate(enum algorithm algorithm, float x, float y, float alpha, float beta) {
    switch (algorithm) {
    case ALG_ABS: return fabsf(x);
    case ALG_ADD: return x + y;
    case ALG_DIV: return x / y;
    case ALG_EQ: return x == y ? 1 : 0;
    case ALG_GE: return x >= y ? 1 : 0;
    case ALG_GT: return x > y ? 1 : 0;
    case ALG_LE: return x <= y ? 1 : 0;
    case ALG_LT: return x < y ? 1 : 0;
    case ALG_MAX: return x > y ? x : y;
    case ALG_MIN: return x < y ? x : y;
    case ALG_MUL: return x * y;
    case ALG_NE: return x != y ? 1 : 0;
    case ALG_RELU: return x > 0 ? x : alpha * x;
    case ALG_SQRT: return sqrtf(x);
    case ALG_SQUARE: return x * x;
    case ALG_SUB: return x - y;
    default: x = alpha > x ? alpha : x; return beta < x ? beta : x;
    }
}

// Zero only if the result is exact, unless it underflows. Taking the larger term from a sum is
// exact, and so is a product of two factors of 12 bits.
INLINE uint32_t doubt_of(enum algorithm algorithm, float x, float y, float alpha, float result) {
    enum { LOW_BITS = 0xFFF };
    switch (algorithm) {
    case ALG_ADD: return floats_bits(result - x - y) << 1 | floats_bits(result - y - x) << 1;
    case ALG_SUB: return floats_bits(result - x + y) << 1 | floats_bits(result + y - x) << 1;
    case ALG_MUL:
    case ALG_SQUARE: return (floats_bits(x) | floats_bits(y)) & LOW_BITS;
    case ALG_RELU: return alpha == 0 ? 0 : (floats_bits(x) | floats_bits(alpha)) & LOW_BITS;
    case ALG_DIV:
    case ALG_SQRT: return 1;
    default: return 0;
    }
}

INLINE bool apply_as(enum algorithm algorithm, const struct function *function, bool asks_exactness,
                     int64_t count, const float *x, const float *y, struct prediction *prediction) {
    const float alpha = (float)function->alpha;
    const float beta = (float)function->beta;
    float *restrict results = prediction->room;
    uint32_t largest = 0;
    uint32_t doubt = !asks_exactness;
    for (int64_t i = 0; i < count; i++) {
        const uint32_t first = floats_bits(x[i]) << 1;
        const uint32_t second = floats_bits(y[i]) << 1;
        largest = first > largest ? first : largest;
        largest = second > largest ? second : largest;
        results[i] = operate(algorithm, x[i], y[i], alpha, beta);
    }
    for (int64_t i = 0; asks_exactness && i < count; i++)
        doubt |= doubt_of(algorithm, x[i], y[i], alpha, results[i]);
    prediction->values = results;
    prediction->is_exact = !doubt;
    return largest < floats_bits(INFINITY) << 1;
}

VECTORIZED static bool apply(const struct function *function, bool asks_exactness, int64_t count,
                             const float *restrict x, const float *restrict y,
                             struct prediction *restrict prediction) {
#define CASE(algorithm)                                                                            \
    case algorithm: return apply_as(algorithm, function, asks_exactness, count, x, y, prediction);
    switch (function->algorithm) {
        EACH_OPERATION(CASE)
    default: return false;
    }
#undef CASE
}

VECTORIZED static const float *view_operand(const struct broadcast *operand, int64_t start,
                                            int64_t count, float *restrict room) {
    if (operand->rank == 1 && operand->repeat[0] == 1)
        return floats_view(operand->tensor, start, count, room);
    LINE_ALIGNED double wide[RUN_LENGTH];
    broadcast_load(operand, start, count, wide);
    for (int64_t i = 0; i < count; i++)
        room[i] = (float)wide[i];
    return room;
}

bool prediction_make(const struct epilogue *epilogue, const struct tensor *source, int64_t start,
                     int64_t count, struct prediction *prediction) {
    const struct step *step = epilogue->steps;
    const bool asks_exactness = epilogue->dtype != DTYPE_F32;
    if (epilogue->count == 0) {
        prediction->values = floats_view(source, start, count, prediction->room);
        prediction->is_exact = asks_exactness;
        return true;
    }
    LINE_ALIGNED float first[RUN_LENGTH];
    LINE_ALIGNED float second[RUN_LENGTH];
    const float *x = floats_view(source, start, count, first);
    const float *y = step->operand.tensor ? view_operand(&step->operand, start, count, second) : x;
    return apply(&step->function, asks_exactness, count, x, y, prediction);
}
