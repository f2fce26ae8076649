// benchdnn's smoke lists for the drivers that dnnprobe has, with benchdnn's own counts.
#pragma once

#include "base/text.h"

// The RNNs have no smoke list, so the shortest CI lists stand for one.
static const struct smoke_list {
    const char *driver, *name;
    int cases;
    int least_run; // on a CPU with f32 and int8 only
} smoke_lists[] = {
    {"conv", "conv_smoke", 252, 84},
    {"deconv", "deconv_smoke", 224, 74},
    {"matmul", "matmul_smoke", 208, 69},
    {"ip", "ip_smoke", 48, 24},
    {"pool", "pool_smoke", 396, 132},
    {"reorder", "reorder_smoke", 1152, 384},
    {"eltwise", "eltwise_smoke", 210, 70},
    {"binary", "binary_smoke", 250, 83},
    {"softmax", "softmax_smoke", 104, 34},
    {"lnorm", "lnorm_smoke", 188, 62},
    {"concat", "concat_smoke", 150, 50},
    {"bnorm", "bnorm_smoke", 100, 24},
    {"gnorm", "gnorm_smoke", 188, 62},
    {"lrn", "lrn_smoke", 144, 48},
    {"reduction", "reduction_smoke", 784, 261},
    {"sum", "sum_smoke", 52, 17},
    {"shuffle", "shuffle_smoke", 20, 6},
    {"prelu", "prelu_smoke", 32, 10},
    {"resampling", "resampling_smoke", 72, 24},
    {"sdpa", "sdpa_smoke", 16, 0},
    {"rnn", "gru_ci", 1092, 50},
    {"rnn", "augru_ci", 240, 5},
};

// The arguments that run a list.
static inline void smoke_list_arguments(const struct smoke_list *list, char *text, size_t size) {
    text_format(text, size, "--%s --batch=\"$SOURCE_ROOT/../shared/benchdnn-inputs/%s/test_%s\"",
                list->driver, list->driver, list->name);
}
