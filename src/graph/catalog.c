#include "graph/catalog.h"

#include <string.h>

#include "base/memory.h"

static const struct graph_op ops[] = {
    {"Abs", CLASS_UNARY, ALG_ABS},
    {"Clamp", CLASS_UNARY, ALG_CLIP, "min", "max"},
    {"Elu", CLASS_UNARY, ALG_ELU, "alpha"},
    {"Exp", CLASS_UNARY, ALG_EXP},
    {"GELU", CLASS_UNARY, ALG_GELU_ERF},
    {"HardSigmoid", CLASS_UNARY, ALG_HARDSIGMOID, "alpha", "beta"},
    {"HardSwish", CLASS_UNARY, ALG_HARDSWISH},
    {"ReLU", CLASS_UNARY, ALG_RELU},
    {"LeakyReLU", CLASS_UNARY, ALG_RELU, "alpha"},
    {"Log", CLASS_UNARY, ALG_LOG},
    {"Mish", CLASS_UNARY, ALG_MISH},
    {"Round", CLASS_UNARY, ALG_ROUND},
    {"Sigmoid", CLASS_UNARY, ALG_LOGISTIC},
    {"SoftPlus", CLASS_UNARY, ALG_SOFT_RELU, "beta"},
    {"Sqrt", CLASS_UNARY, ALG_SQRT},
    {"Square", CLASS_UNARY, ALG_SQUARE},
    {"Tanh", CLASS_UNARY, ALG_TANH},
    {"Add", CLASS_BINARY, ALG_ADD},
    {"Subtract", CLASS_BINARY, ALG_SUB},
    {"Multiply", CLASS_BINARY, ALG_MUL},
    {"Divide", CLASS_BINARY, ALG_DIV},
    {"Maximum", CLASS_BINARY, ALG_MAX},
    {"Minimum", CLASS_BINARY, ALG_MIN},
    {"AvgPool", CLASS_POOL},
    {"MaxPool", CLASS_POOL, ALG_MAX},
    {"Convolution", CLASS_CONVOLUTION},
    {"MatMul", CLASS_MATMUL},
    {"Quantize", CLASS_QUANTIZE},
    {"Dequantize", CLASS_DEQUANTIZE},
    {"StaticReshape", CLASS_RESHAPE},
    {"StaticTranspose", CLASS_TRANSPOSE},
    {"TypeCast", CLASS_CAST},
};

const struct graph_op *catalog_find(const char *kind) {
    static const struct graph_op unknown = {"an op without a reference", CLASS_UNKNOWN};
    for (int i = 0; i < COUNT_OF(ops); i++) {
        if (strcmp(ops[i].kind, kind) == 0)
            return &ops[i];
    }
    return &unknown;
}

const struct graph_op *catalog_find_function(enum algorithm algorithm, bool is_leaky) {
    algorithm = algorithm == ALG_GELU_TANH ? ALG_GELU_ERF
                : algorithm == ALG_CLIP_V2 ? ALG_CLIP
                                           : algorithm;
    for (int i = 0; i < COUNT_OF(ops); i++) {
        if (ops[i].class <= CLASS_BINARY && ops[i].algorithm == algorithm &&
            (algorithm != ALG_RELU || is_leaky == (ops[i].alpha != NULL)))
            return &ops[i];
    }
    return NULL;
}
