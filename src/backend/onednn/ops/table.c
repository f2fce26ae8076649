#include "backend/onednn/ops/table.h"

#include <string.h>

extern const struct adapter conv_adapter, deconv_adapter, ip_adapter, matmul_adapter, pool_adapter,
    eltwise_adapter, binary_adapter, reorder_adapter, softmax_adapter, lnorm_adapter,
    concat_adapter, bnorm_adapter, gnorm_adapter, lrn_adapter, reduction_adapter, sum_adapter,
    shuffle_adapter, prelu_adapter, resampling_adapter, rnn_adapter;

static const struct adapter *const adapters[] = {
    &conv_adapter,    &deconv_adapter,  &ip_adapter,      &matmul_adapter,     &pool_adapter,
    &eltwise_adapter, &binary_adapter,  &reorder_adapter, &softmax_adapter,    &lnorm_adapter,
    &concat_adapter,  &bnorm_adapter,   &gnorm_adapter,   &lrn_adapter,        &reduction_adapter,
    &sum_adapter,     &shuffle_adapter, &prelu_adapter,   &resampling_adapter, &rnn_adapter};

const struct adapter *adapter_find(const struct problem *problem) {
    for (int i = 0; i < COUNT_OF(adapters); i++) {
        if (strcmp(adapters[i]->op, problem->op->name) == 0)
            return adapters[i];
    }
    return NULL;
}
