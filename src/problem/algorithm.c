#include "problem/algorithm.h"

#include <string.h>
#include <strings.h>

#include "base/names.h"
#include "base/text.h"

static const char *const algorithm_names[ALG_COUNT] = {
    [ALG_ABS] = "abs",
    [ALG_CLIP] = "clip",
    [ALG_CLIP_V2] = "clip_v2",
    [ALG_CLIP_V2_DST] = "clip_v2_dst",
    [ALG_ELU] = "elu",
    [ALG_ELU_DST] = "elu_dst",
    [ALG_EXP] = "exp",
    [ALG_EXP_DST] = "exp_dst",
    [ALG_GELU_ERF] = "gelu_erf",
    [ALG_GELU_TANH] = "gelu_tanh",
    [ALG_HARDSIGMOID] = "hardsigmoid",
    [ALG_HARDSWISH] = "hardswish",
    [ALG_LINEAR] = "linear",
    [ALG_LOG] = "log",
    [ALG_LOGISTIC] = "logistic",
    [ALG_LOGISTIC_DST] = "logistic_dst",
    [ALG_MISH] = "mish",
    [ALG_POW] = "pow",
    [ALG_RELU] = "relu",
    [ALG_RELU_DST] = "relu_dst",
    [ALG_ROUND] = "round",
    [ALG_SOFT_RELU] = "soft_relu",
    [ALG_SQRT] = "sqrt",
    [ALG_SQRT_DST] = "sqrt_dst",
    [ALG_SQUARE] = "square",
    [ALG_SWISH] = "swish",
    [ALG_TANH] = "tanh",
    [ALG_TANH_DST] = "tanh_dst",
    [ALG_ADD] = "add",
    [ALG_SUB] = "sub",
    [ALG_MUL] = "mul",
    [ALG_DIV] = "div",
    [ALG_MAX] = "max",
    [ALG_MIN] = "min",
    [ALG_EQ] = "eq",
    [ALG_NE] = "ne",
    [ALG_GE] = "ge",
    [ALG_GT] = "gt",
    [ALG_LE] = "le",
    [ALG_LT] = "lt",
    [ALG_SELECT] = "select",
    [ALG_PRELU] = "prelu",
    [ALG_SUM] = "sum",
    [ALG_DEPTHWISE] = "dw",
};

const char *algorithm_name(enum algorithm algorithm) {
    return algorithm == ALG_UNDEF ? "undef" : algorithm_names[algorithm];
}

bool algorithm_parse(const char *kind, const char *text, enum algorithm *algorithm,
                     struct error *error) {
    if (strncasecmp(text, "eltwise_", 8) == 0 || strncasecmp(text, "binary_", 7) == 0)
        text = strchr(text, '_') + 1;
    char name[128];
    text_copy(name, sizeof name, strcasecmp(text, "srelu") == 0 ? "soft_relu" : text);
    char *suffix = strcasestr(name, "_use_dst_for_bwd");
    if (suffix && suffix[strlen("_use_dst_for_bwd")] == '\0')
        memcpy(suffix, "_dst", sizeof "_dst");

    int index = 0;
    if (!names_parse(NAMES(algorithm_names), kind, name, &index, error))
        return false;
    *algorithm = (enum algorithm)index;
    return true;
}

enum algorithm algorithm_forward(enum algorithm algorithm) {
    switch (algorithm) {
    case ALG_CLIP_V2_DST: return ALG_CLIP_V2;
    case ALG_ELU_DST: return ALG_ELU;
    case ALG_EXP_DST: return ALG_EXP;
    case ALG_LOGISTIC_DST: return ALG_LOGISTIC;
    case ALG_RELU_DST: return ALG_RELU;
    case ALG_SQRT_DST: return ALG_SQRT;
    case ALG_TANH_DST: return ALG_TANH;
    default: return algorithm;
    }
}
