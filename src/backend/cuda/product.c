// Matmul and inner product through cuBLASLt. Its matrices are column-major, so it is asked for the
// transposed product: A is the weights, B is src, and a row of dst is a column of D.
#include <stdlib.h>
#include <string.h>

#include "backend/cuda/matrices.h"
#include "base/memory.h"

enum { MOST_ALGORITHMS = 8, TRAITS = 4, WORKSPACE_BYTES = 32 << 20 };
enum layout_name { A, B, D, LAYOUTS };

struct product {
    struct matrices matrices;
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t layouts[LAYOUTS];
    cublasLtMatmulPreference_t preference;
    cublasLtMatmulHeuristicResult_t algorithms[MOST_ALGORITHMS];
    int32_t traits[MOST_ALGORITHMS][TRAITS]; // that name those which have been offered
    int count, current, offered;
};

static cudaDataType_t type_of(enum dtype dtype) {
    switch (dtype) {
    case DTYPE_BF16: return CUDA_R_16BF;
    case DTYPE_F16: return CUDA_R_16F;
    case DTYPE_S32: return CUDA_R_32I;
    case DTYPE_S8: return CUDA_R_8I;
    default: return CUDA_R_32F;
    }
}

static cublasStatus_t describe_matrix(const struct matrix *matrix, int64_t length, int32_t batch,
                                      cublasLtMatrixLayout_t *layout) {
    cublasStatus_t status = cublasLtMatrixLayoutCreate(
        layout, type_of(matrix->dtype), (uint64_t)(matrix->is_transposed ? matrix->rows : length),
        (uint64_t)(matrix->is_transposed ? length : matrix->rows), matrix->leading);
    if (!status && batch > 1)
        status = cublasLtMatrixLayoutSetAttribute(*layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                                                  &batch, sizeof batch);
    if (!status && batch > 1)
        status =
            cublasLtMatrixLayoutSetAttribute(*layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                             &matrix->batch_stride, sizeof matrix->batch_stride);
    return status;
}

// An algorithm's own flags do not tell: on an H100, one with TF32's errors claims no tensor cores.
static bool allows_tensor_cores(const struct problem *problem, const struct product *product) {
    return product->matrices.factors[SIDE_SOURCE].dtype != DTYPE_F32 ||
           problem->fpmath.mode != FPMATH_STRICT;
}

static cublasStatus_t describe_operation(const struct problem *problem, struct product *product) {
    const struct matrix *factors = product->matrices.factors;
    const enum dtype input = factors[SIDE_SOURCE].dtype;
    const bool allows_tf32 = input == DTYPE_F32 && allows_tensor_cores(problem, product);
    const int32_t for_a = factors[SIDE_WEIGHTS].is_transposed ? CUBLAS_OP_N : CUBLAS_OP_T;
    const int32_t for_b = factors[SIDE_SOURCE].is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    cublasStatus_t status = cublasLtMatmulDescCreate(&product->operation,
                                                     input == DTYPE_S8 ? CUBLAS_COMPUTE_32I
                                                     : allows_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                                   : CUBLAS_COMPUTE_32F,
                                                     input == DTYPE_S8 ? CUDA_R_32I : CUDA_R_32F);
    if (!status)
        status = cublasLtMatmulDescSetAttribute(product->operation, CUBLASLT_MATMUL_DESC_TRANSA,
                                                &for_a, sizeof for_a);
    if (!status)
        status = cublasLtMatmulDescSetAttribute(product->operation, CUBLASLT_MATMUL_DESC_TRANSB,
                                                &for_b, sizeof for_b);
    return status;
}

// The other ways to split a sum keep its parts in dst's type.
static cublasStatus_t describe_preference(struct product *product) {
    const uint64_t workspace = WORKSPACE_BYTES;
    const uint32_t schemes = dtype_size(product->matrices.result.dtype) < 4
                                 ? CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE
                                 : CUBLASLT_REDUCTION_SCHEME_MASK;
    cublasStatus_t status = cublasLtMatmulPreferenceCreate(&product->preference);
    if (!status)
        status = cublasLtMatmulPreferenceSetAttribute(product->preference,
                                                      CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                      &workspace, sizeof workspace);
    if (!status)
        status = cublasLtMatmulPreferenceSetAttribute(product->preference,
                                                      CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                                                      &schemes, sizeof schemes);
    return status;
}

static cublasStatus_t describe(const struct problem *problem, struct product *product) {
    const struct matrices *matrices = &product->matrices;
    const struct matrix *weights = &matrices->factors[SIDE_WEIGHTS];
    const int32_t batch = (int32_t)matrices->batch;
    cublasStatus_t status = describe_operation(problem, product);
    if (!status)
        status = describe_matrix(weights, matrices->depth, batch, &product->layouts[A]);
    if (!status)
        status = describe_matrix(&matrices->factors[SIDE_SOURCE], matrices->depth, batch,
                                 &product->layouts[B]);
    if (!status)
        status = describe_matrix(&matrices->result, weights->rows, batch, &product->layouts[D]);
    return status ? status : describe_preference(product);
}

// Every attribute that is asked for has four bytes. Algorithms may differ in others alone, such as
// their swizzle or their cluster, so the later ones of a name are numbered.
static bool name_algorithm(struct plan *plan, const cublasLtMatmulAlgo_t *algorithm) {
    static const cublasLtMatmulAlgoConfigAttributes_t names[TRAITS] = {
        CUBLASLT_ALGO_CONFIG_ID, CUBLASLT_ALGO_CONFIG_TILE_ID, CUBLASLT_ALGO_CONFIG_STAGES_ID,
        CUBLASLT_ALGO_CONFIG_SPLITK_NUM};
    struct product *product = plan->state;
    int32_t *traits = product->traits[product->offered];
    for (int i = 0; i < TRAITS; i++) {
        if (cublasLtMatmulAlgoConfigGetAttribute(algorithm, names[i], &traits[i], sizeof *traits,
                                                 &(size_t){0}))
            return false;
    }
    int namesakes = 0;
    for (int i = 0; i < product->offered; i++)
        namesakes += memcmp(product->traits[i], traits, sizeof product->traits[i]) == 0;
    product->offered++;
    text_format(plan->kernel, sizeof plan->kernel, "cublaslt:algo%d:t%ds%dk%d", traits[0],
                traits[1], traits[2], traits[3]);
    if (namesakes)
        text_append(plan->kernel, sizeof plan->kernel, ":%d", namesakes + 1);
    return true;
}

static bool next(struct plan *plan) {
    struct product *product = plan->state;
    while (++product->current < product->count) {
        const cublasLtMatmulHeuristicResult_t *found = &product->algorithms[product->current];
        plan->route.bytes[SLOT_WORKSPACE] = found->workspaceSize;
        if (found->state == CUBLAS_STATUS_SUCCESS && name_algorithm(plan, &found->algo))
            return true;
    }
    return false;
}

static void forget(struct product *product) {
    if (product->preference)
        cublasLtMatmulPreferenceDestroy(product->preference);
    for (int i = 0; i < LAYOUTS && product->layouts[i]; i++)
        cublasLtMatrixLayoutDestroy(product->layouts[i]);
    if (product->operation)
        cublasLtMatmulDescDestroy(product->operation);
    *product = (struct product){.current = -1};
}

// Asks cuBLASLt for its algorithms, of which there may be none.
static bool list_algorithms(struct plan *plan, bool pads_rows, struct outcome *outcome) {
    struct product *product = plan->state;
    forget(product);
    product->matrices = matrices_arrange(plan, pads_rows);
    plan->has_tensor_cores = allows_tensor_cores(plan->problem, product);
    if (product->matrices.batch > INT32_MAX)
        return outcome_skip(outcome, SKIP_LIBRARY_LIMIT, "cuBLASLt takes less than 2^31 batches");
    if (!gpu_cublas_succeeded(describe(plan->problem, product), "describe the matrices", outcome))
        return false;
    if (plan->device->model)
        return outcome_skip(outcome, SKIP_LIBRARY_LIMIT,
                            "cuBLASLt lists its algorithms only on a device");
    const cublasLtMatrixLayout_t *layouts = product->layouts;
    int count = 0;
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        plan->device->cublas, product->operation, layouts[A], layouts[B], layouts[D], layouts[D],
        product->preference, MOST_ALGORITHMS, product->algorithms, &count);
    product->count = status ? 0 : count;
    return status == CUBLAS_STATUS_NOT_SUPPORTED ||
           gpu_cublas_succeeded(status, "find an algorithm", outcome);
}

// For int8, cuBLASLt may have no algorithm for a few rows of src, but one for more.
static bool start(struct plan *plan, struct outcome *outcome) {
    const int tries = dtype_is_int8(plan->problem->dtypes[MAIN_SRC]) ? 2 : 1;
    plan->state = memory_new(1, sizeof(struct product));
    for (int i = 0; i < tries; i++) {
        if (!list_algorithms(plan, i > 0, outcome))
            return false;
        if (next(plan))
            return true;
    }
    return outcome_skip(outcome, SKIP_LIBRARY_LIMIT,
                        "cuBLASLt has no algorithm for these matrices");
}

static bool queue(struct plan *plan, struct outcome *outcome) {
    static const int32_t integers[] = {1, 0};
    static const float floats[] = {1, 0};
    const struct product *product = plan->state;
    const struct matrices *matrices = &product->matrices;
    const struct device_memory *memories = plan->memories;
    const bool is_integer = matrices->result.dtype == DTYPE_S32;
    void *result = memories[matrices->result.slot].data;
    return gpu_cublas_succeeded(
        cublasLtMatmul(
            plan->device->cublas, product->operation, is_integer ? (const void *)integers : floats,
            memories[matrices->factors[SIDE_WEIGHTS].slot].data, product->layouts[A],
            memories[matrices->factors[SIDE_SOURCE].slot].data, product->layouts[B],
            is_integer ? (const void *)&integers[1] : &floats[1], result, product->layouts[D],
            result, product->layouts[D], &product->algorithms[product->current].algo,
            memories[SLOT_WORKSPACE].data, memories[SLOT_WORKSPACE].bytes, plan->device->stream),
        "multiply", outcome);
}

static void release(struct plan *plan) {
    forget(plan->state);
    free(plan->state);
}

const struct core product_core = {start, next, NULL, queue, release};
