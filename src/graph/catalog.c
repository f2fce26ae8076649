#include "graph/catalog.h"

#include <string.h>

#include "base/memory.h"
#include "base/names.h"

static const struct graph_op ops[] = {
    {"Abs", "eltwise", {1, 1}, {1, 1}, ALG_ABS},
    {"Clamp", "eltwise", {1, 1}, {1, 1}, ALG_CLIP, "min", "max"},
    {"Elu", "eltwise", {1, 1}, {1, 1}, ALG_ELU, "alpha"},
    {"Exp", "eltwise", {1, 1}, {1, 1}, ALG_EXP},
    {"GELU", "eltwise", {1, 1}, {1, 1}, ALG_GELU_ERF},
    {"HardSigmoid", "eltwise", {1, 1}, {1, 1}, ALG_HARDSIGMOID, "alpha", "beta"},
    {"HardSwish", "eltwise", {1, 1}, {1, 1}, ALG_HARDSWISH},
    {"ReLU", "eltwise", {1, 1}, {1, 1}, ALG_RELU},
    {"LeakyReLU", "eltwise", {1, 1}, {1, 1}, ALG_RELU, "alpha"},
    {"Log", "eltwise", {1, 1}, {1, 1}, ALG_LOG},
    {"Mish", "eltwise", {1, 1}, {1, 1}, ALG_MISH},
    {"Round", "eltwise", {1, 1}, {1, 1}, ALG_ROUND},
    {"Sigmoid", "eltwise", {1, 1}, {1, 1}, ALG_LOGISTIC},
    {"SoftPlus", "eltwise", {1, 1}, {1, 1}, ALG_SOFT_RELU, "beta"},
    {"Sqrt", "eltwise", {1, 1}, {1, 1}, ALG_SQRT},
    {"Square", "eltwise", {1, 1}, {1, 1}, ALG_SQUARE},
    {"Tanh", "eltwise", {1, 1}, {1, 1}, ALG_TANH},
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
    {"Add", "binary", {2, 2}, {1, 1}, ALG_ADD},
    {"Subtract", "binary", {2, 2}, {1, 1}, ALG_SUB},
    {"Multiply", "binary", {2, 2}, {1, 1}, ALG_MUL},
    {"Divide", "binary", {2, 2}, {1, 1}, ALG_DIV},
    {"Maximum", "binary", {2, 2}, {1, 1}, ALG_MAX},
    {"Minimum", "binary", {2, 2}, {1, 1}, ALG_MIN},
    {"BiasAdd", "binary", {2, 2}, {1, 1}, ALG_ADD},
    {"SquaredDifference", "binary", {2, 2}, {1, 1}, ALG_SUB},
    {"GreaterEqual", "binary", {2, 2}, {1, 1}, ALG_GE},
    {"Select", "binary", {3, 3}, {1, 1}, ALG_SELECT},
    {"AvgPool", "pool", {1, 1}, {1, 1}},
    {"MaxPool", "pool", {1, 1}, {1, 1}, ALG_MAX},
    {"AvgPoolBackward", "pool", {1, 2}, {1, 1}},
    {"MaxPoolBackward", "pool", {2, 2}, {1, 1}, ALG_MAX},
    {"Convolution", "conv", {2, 3}, {1, 1}},
    {"ConvolutionBackwardData", "conv", {2, 3}, {1, 1}},
    {"ConvolutionBackwardWeights", "conv", {2, 3}, {1, 1}},
    {"ConvTranspose", "deconv", {2, 3}, {1, 1}},
    {"ConvTransposeBackwardData", "deconv", {2, 2}, {1, 1}},
    {"ConvTransposeBackwardWeights", "deconv", {2, 3}, {1, 1}},
    {"MatMul", "matmul", {2, 3}, {1, 1}},
    {"Quantize", "reorder", {1, 1}, {1, 1}},
    {"Dequantize", "reorder", {1, 1}, {1, 1}},
    {"DynamicQuantize", "reorder", {2, 3}, {1, 1}},
    {"DynamicDequantize", "reorder", {2, 3}, {1, 1}},
    {"StaticReshape", "reorder", {1, 1}, {1, 1}},
    {"StaticTranspose", "reorder", {1, 1}, {1, 1}},
    {"TypeCast", "reorder", {1, 1}, {1, 1}},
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
};

const struct graph_op *catalog_find(const char *kind) {
    static const struct graph_op unknown = {"an unknown op"};
    for (int i = 0; i < COUNT_OF(ops); i++) {
        if (strcmp(ops[i].kind, kind) == 0)
            return &ops[i];
    }
    return &unknown;
}

const char *catalog_nearest(const char *kind) {
    return names_nearest(NAMES_IN(ops, kind), kind);
}

const struct graph_op *catalog_find_function(enum algorithm algorithm, bool is_leaky) {
    algorithm = algorithm == ALG_GELU_TANH ? ALG_GELU_ERF
                : algorithm == ALG_CLIP_V2 ? ALG_CLIP
                                           : algorithm;
    // Pow has no kernel, and a comparison or a Select has boolean tensors.
    for (int i = 0; algorithm != ALG_POW && algorithm < ALG_EQ && i < COUNT_OF(ops); i++) {
        if (ops[i].algorithm == algorithm &&
            (algorithm != ALG_RELU || is_leaky == (ops[i].alpha != NULL)))
            return &ops[i];
    }
    return NULL;
}

bool catalog_is_backward(const struct graph_op *op) {
    return strstr(op->kind, "Backward") != NULL;
}
