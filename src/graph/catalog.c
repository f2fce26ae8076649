#include "graph/catalog.h"

#include <string.h>

#include "base/memory.h"

static const struct graph_op ops[] = {
    {"Abs", "eltwise", {1, 1}, {1, 1}, ALG_ABS, .class = CLASS_UNARY},
    {"Clamp", "eltwise", {1, 1}, {1, 1}, ALG_CLIP, "min", "max", .class = CLASS_UNARY},
    {"Elu", "eltwise", {1, 1}, {1, 1}, ALG_ELU, "alpha", .class = CLASS_UNARY},
    {"Exp", "eltwise", {1, 1}, {1, 1}, ALG_EXP, .class = CLASS_UNARY},
    {"GELU", "eltwise", {1, 1}, {1, 1}, ALG_GELU_ERF, .class = CLASS_UNARY},
    {"HardSigmoid",
     "eltwise",
     {1, 1},
     {1, 1},
     ALG_HARDSIGMOID,
     "alpha",
     "beta",
     .class = CLASS_UNARY},
    {"HardSwish", "eltwise", {1, 1}, {1, 1}, ALG_HARDSWISH, .class = CLASS_UNARY},
    {"ReLU", "eltwise", {1, 1}, {1, 1}, ALG_RELU, .class = CLASS_UNARY},
    {"LeakyReLU", "eltwise", {1, 1}, {1, 1}, ALG_RELU, "alpha", .class = CLASS_UNARY},
    {"Log", "eltwise", {1, 1}, {1, 1}, ALG_LOG, .class = CLASS_UNARY},
    {"Mish", "eltwise", {1, 1}, {1, 1}, ALG_MISH, .class = CLASS_UNARY},
    {"Round", "eltwise", {1, 1}, {1, 1}, ALG_ROUND, .class = CLASS_UNARY},
    {"Sigmoid", "eltwise", {1, 1}, {1, 1}, ALG_LOGISTIC, .class = CLASS_UNARY},
    {"SoftPlus", "eltwise", {1, 1}, {1, 1}, ALG_SOFT_RELU, "beta", .class = CLASS_UNARY},
    {"Sqrt", "eltwise", {1, 1}, {1, 1}, ALG_SQRT, .class = CLASS_UNARY},
    {"Square", "eltwise", {1, 1}, {1, 1}, ALG_SQUARE, .class = CLASS_UNARY},
    {"Tanh", "eltwise", {1, 1}, {1, 1}, ALG_TANH, .class = CLASS_UNARY},
    {"Pow", "eltwise", {1, 1}, {1, 1}, ALG_POW},
    {"Reciprocal", "eltwise", {1, 1}, {1, 1}, ALG_POW},
    {"AbsBackward", "eltwise", {2, 2}, {1, 1}, ALG_ABS},
    {"ClampBackward", "eltwise", {2, 2}, {1, 1}, ALG_CLIP, "min", "max"},
    {"EluBackward", "eltwise", {2, 2}, {1, 1}, ALG_ELU, "alpha"},
    {"GELUBackward", "eltwise", {2, 2}, {1, 1}, ALG_GELU_ERF},
    {"HardSigmoidBackward", "eltwise", {2, 2}, {1, 1}, ALG_HARDSIGMOID, "alpha", "beta"},
    {"HardSwishBackward", "eltwise", {2, 2}, {1, 1}, ALG_HARDSWISH},
    {"ReLUBackward", "eltwise", {2, 2}, {1, 1}, ALG_RELU},
    {"MishBackward", "eltwise", {2, 2}, {1, 1}, ALG_MISH},
    {"SigmoidBackward", "eltwise", {2, 2}, {1, 1}, ALG_LOGISTIC},
    {"SoftPlusBackward", "eltwise", {2, 2}, {1, 1}, ALG_SOFT_RELU, "beta"},
    {"SqrtBackward", "eltwise", {2, 2}, {1, 1}, ALG_SQRT},
    {"TanhBackward", "eltwise", {2, 2}, {1, 1}, ALG_TANH},
    {"Add", "binary", {2, 2}, {1, 1}, ALG_ADD, .class = CLASS_BINARY},
    {"Subtract", "binary", {2, 2}, {1, 1}, ALG_SUB, .class = CLASS_BINARY},
    {"Multiply", "binary", {2, 2}, {1, 1}, ALG_MUL, .class = CLASS_BINARY},
    {"Divide", "binary", {2, 2}, {1, 1}, ALG_DIV, .class = CLASS_BINARY},
    {"Maximum", "binary", {2, 2}, {1, 1}, ALG_MAX, .class = CLASS_BINARY},
    {"Minimum", "binary", {2, 2}, {1, 1}, ALG_MIN, .class = CLASS_BINARY},
    {"BiasAdd", "binary", {2, 2}, {1, 1}, ALG_ADD},
    {"SquaredDifference", "binary", {2, 2}, {1, 1}, ALG_SUB},
    {"GreaterEqual", "binary", {2, 2}, {1, 1}, ALG_GE},
    {"Select", "binary", {3, 3}, {1, 1}, ALG_SELECT},
    {"AvgPool", "pool", {1, 1}, {1, 1}, .class = CLASS_POOL},
    {"MaxPool", "pool", {1, 1}, {1, 1}, ALG_MAX, .class = CLASS_POOL},
    {"AvgPoolBackward", "pool", {1, 2}, {1, 1}},
    {"MaxPoolBackward", "pool", {2, 2}, {1, 1}, ALG_MAX},
    {"Convolution", "conv", {2, 3}, {1, 1}, .class = CLASS_CONVOLUTION},
    {"ConvolutionBackwardData", "conv", {2, 3}, {1, 1}},
    {"ConvolutionBackwardWeights", "conv", {2, 3}, {1, 1}},
    {"ConvTranspose", "deconv", {2, 3}, {1, 1}},
    {"ConvTransposeBackwardData", "deconv", {2, 2}, {1, 1}},
    {"ConvTransposeBackwardWeights", "deconv", {2, 3}, {1, 1}},
    {"MatMul", "matmul", {2, 3}, {1, 1}, .class = CLASS_MATMUL},
    {"Quantize", "reorder", {1, 1}, {1, 1}, .class = CLASS_QUANTIZE},
    {"Dequantize", "reorder", {1, 1}, {1, 1}, .class = CLASS_DEQUANTIZE},
    {"DynamicQuantize", "reorder", {2, 3}, {1, 1}},
    {"DynamicDequantize", "reorder", {2, 3}, {1, 1}},
    {"StaticReshape", "reorder", {1, 1}, {1, 1}, .class = CLASS_RESHAPE},
    {"StaticTranspose", "reorder", {1, 1}, {1, 1}, .class = CLASS_TRANSPOSE},
    {"TypeCast", "reorder", {1, 1}, {1, 1}, .class = CLASS_CAST},
    {"Reorder", "reorder", {1, 1}, {1, 1}},
    {"SoftMax", "softmax", {1, 1}, {1, 2}},
    {"LogSoftmax", "softmax", {1, 1}, {1, 1}, ALG_LOG},
    {"SoftMaxBackward", "softmax", {2, 2}, {1, 1}},
    {"LogSoftmaxBackward", "softmax", {2, 2}, {1, 1}, ALG_LOG},
    {"LayerNorm", "lnorm", {1, 3}, {1, 3}},
    {"RMSNorm", "lnorm", {1, 2}, {1, 1}},
    {"LayerNormBackward", "lnorm", {4, 6}, {1, 3}},
    {"GroupNorm", "gnorm", {1, 3}, {1, 3}},
    {"BatchNormInference", "bnorm", {5, 5}, {1, 1}},
    {"BatchNormForwardTraining", "bnorm", {3, 5}, {5, 5}},
    {"BatchNormTrainingBackward", "bnorm", {4, 5}, {1, 3}},
    {"ReduceL1", "reduction", {1, 2}, {1, 1}},
    {"ReduceL2", "reduction", {1, 2}, {1, 1}},
    {"ReduceMax", "reduction", {1, 2}, {1, 1}},
    {"ReduceMean", "reduction", {1, 2}, {1, 1}},
    {"ReduceMin", "reduction", {1, 2}, {1, 1}},
    {"ReduceProd", "reduction", {1, 2}, {1, 1}},
    {"ReduceSum", "reduction", {1, 2}, {1, 1}},
    {"BiasAddBackward", "reduction", {1, 1}, {1, 1}},
    {"Concat", "concat", {1, 64}, {1, 1}},
    {"PReLU", "prelu", {2, 2}, {1, 1}},
    {"PReLUBackward", "prelu", {3, 3}, {2, 2}},
    {"Interpolate", "resampling", {1, 2}, {1, 1}},
    {"InterpolateBackward", "resampling", {2, 3}, {1, 1}},
    {"GenIndex", NULL, {1, 1}, {1, 1}},
    {"Dropout", NULL, {4, 4}, {1, 2}},
    {"Wildcard", NULL, {0, 64}, {1, 8}},
};

const struct graph_op *catalog_find(const char *kind) {
    static const struct graph_op unknown = {"an op without a reference"};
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
        if (ops[i].class && ops[i].class <= CLASS_BINARY && ops[i].algorithm == algorithm &&
            (algorithm != ALG_RELU || is_leaky == (ops[i].alpha != NULL)))
            return &ops[i];
    }
    return NULL;
}

bool catalog_is_backward(const struct graph_op *op) {
    return strstr(op->kind, "Backward") != NULL;
}
