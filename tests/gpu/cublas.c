// The double's cuBLASLt, with column-major matrices and the rules for int8.
#include <cublasLt.h>
#include <string.h>

#include "double.h"

#define MAY_FAIL                                                                                   \
    if (double_call_fails())                                                                       \
    return CUBLAS_STATUS_INTERNAL_ERROR

// The second algorithm is not supported, and the fourth has the attributes of the first.
enum { ALGORITHMS = 4, WORKSPACE_BYTES = 2000 };

struct matrix {
    enum dtype dtype;
    int64_t rows, columns, leading, batch_stride;
    int32_t batch;
};

struct operation {
    cublasComputeType_t compute;
    cudaDataType_t scale;
    int32_t transposes[2];
};

struct preference {
    uint64_t workspace;
    uint32_t schemes;
};

static cublasStatus_t set(void *field, size_t size, const void *value, size_t given) {
    MAY_FAIL;
    REQUIRE(size == given);
    memcpy(field, value, size);
    return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t destroy(void *object) {
    double_delete(object);
    return CUBLAS_STATUS_SUCCESS;
}

size_t cublasLtGetVersion(void) {
    return 0;
}
const char *cublasLtGetStatusName(UNUSED cublasStatus_t status) {
    return "CUBLAS_STATUS_INTERNAL_ERROR";
}
cublasStatus_t cublasLtDestroy(cublasLtHandle_t lightHandle) {
    return destroy(lightHandle);
}
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t matLayout) {
    return destroy(matLayout);
}
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t matmulDesc) {
    return destroy(matmulDesc);
}
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t pref) {
    return destroy(pref);
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *lightHandle) {
    MAY_FAIL;
    *lightHandle = double_new(1);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *matLayout, cudaDataType type,
                                          uint64_t rows, uint64_t cols, int64_t ld) {
    MAY_FAIL;
    const enum dtype dtype = type == CUDA_R_16F    ? DTYPE_F16
                             : type == CUDA_R_16BF ? DTYPE_BF16
                             : type == CUDA_R_8I   ? DTYPE_S8
                             : type == CUDA_R_32I  ? DTYPE_S32
                                                   : DTYPE_F32;
    REQUIRE(rows > 0 && cols > 0 && ld >= (int64_t)rows);
    struct matrix *matrix = double_new(sizeof *matrix);
    *matrix = (struct matrix){dtype, (int64_t)rows, (int64_t)cols, ld, 0, 1};
    *matLayout = (cublasLtMatrixLayout_t)matrix;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t matLayout,
                                                cublasLtMatrixLayoutAttribute_t attr,
                                                const void *buf, size_t sizeInBytes) {
    struct matrix *matrix = (struct matrix *)matLayout;
    return attr == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT
               ? set(&matrix->batch, sizeof matrix->batch, buf, sizeInBytes)
               : set(&matrix->batch_stride, sizeof matrix->batch_stride, buf, sizeInBytes);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *matmulDesc,
                                        cublasComputeType_t computeType, cudaDataType_t scaleType) {
    MAY_FAIL;
    struct operation *operation = double_new(sizeof *operation);
    *operation = (struct operation){computeType, scaleType};
    *matmulDesc = (cublasLtMatmulDesc_t)operation;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t matmulDesc,
                                              cublasLtMatmulDescAttributes_t attr, const void *buf,
                                              size_t sizeInBytes) {
    return set(&((struct operation *)matmulDesc)->transposes[attr == CUBLASLT_MATMUL_DESC_TRANSB],
               sizeof(int32_t), buf, sizeInBytes);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *pref) {
    MAY_FAIL;
    struct preference *preference = double_new(sizeof *preference);
    preference->schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
    *pref = (cublasLtMatmulPreference_t)preference;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t pref,
                                                    cublasLtMatmulPreferenceAttributes_t attr,
                                                    const void *buf, size_t sizeInBytes) {
    struct preference *preference = (struct preference *)pref;
    return attr == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES
               ? set(&preference->workspace, sizeof preference->workspace, buf, sizeInBytes)
               : set(&preference->schemes, sizeof preference->schemes, buf, sizeInBytes);
}

static void require_shapes(const struct operation *operation, const struct matrix *a,
                           const struct matrix *b, const struct matrix *d) {
    const int32_t *transposes = operation->transposes;
    REQUIRE(d->rows == (transposes[0] ? a->columns : a->rows));
    REQUIRE(d->columns == (transposes[1] ? b->rows : b->columns));
    REQUIRE((transposes[0] ? a->rows : a->columns) == (transposes[1] ? b->columns : b->rows));
    REQUIRE(a->batch == d->batch && b->batch == d->batch && a->dtype == b->dtype);
    if (a->dtype != DTYPE_S8) {
        REQUIRE(operation->scale == CUDA_R_32F && (d->dtype == a->dtype || d->dtype == DTYPE_F32));
        REQUIRE(operation->compute == CUBLAS_COMPUTE_32F ||
                (operation->compute == CUBLAS_COMPUTE_32F_FAST_TF32 && a->dtype == DTYPE_F32));
        return;
    }
    REQUIRE(operation->compute == CUBLAS_COMPUTE_32I && operation->scale == CUDA_R_32I &&
            d->dtype == DTYPE_S32);
    REQUIRE(transposes[0] == CUBLAS_OP_T && transposes[1] == CUBLAS_OP_N);
    REQUIRE((a->rows | a->columns | a->leading | b->leading | d->leading | a->batch_stride |
             b->batch_stride) %
                4 ==
            0);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    UNUSED cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t operationDesc,
    cublasLtMatrixLayout_t Adesc, cublasLtMatrixLayout_t Bdesc, UNUSED cublasLtMatrixLayout_t Cdesc,
    cublasLtMatrixLayout_t Ddesc, cublasLtMatmulPreference_t preference, int requestedAlgoCount,
    cublasLtMatmulHeuristicResult_t heuristicResultsArray[], int *returnAlgoCount) {
    MAY_FAIL;
    const struct preference *wishes = (struct preference *)preference;
    require_shapes((struct operation *)operationDesc, (struct matrix *)Adesc,
                   (struct matrix *)Bdesc, (struct matrix *)Ddesc);
    REQUIRE(requestedAlgoCount >= ALGORITHMS && wishes->workspace >= WORKSPACE_BYTES);
    REQUIRE(dtype_size(((struct matrix *)Ddesc)->dtype) == 4 ||
            !(wishes->schemes & ~(uint32_t)CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE));
    const enum dtype input = ((struct matrix *)Adesc)->dtype;
    const bool has_few_rows = input == DTYPE_S8 && ((struct matrix *)Ddesc)->columns % 8;
    if (double_bug_is("no-engine") || (double_bug_is("fussy") && has_few_rows))
        return CUBLAS_STATUS_NOT_SUPPORTED;
    for (int i = 0; i < ALGORITHMS; i++)
        heuristicResultsArray[i] = (cublasLtMatmulHeuristicResult_t){
            {{(uint64_t)i}},
            i ? WORKSPACE_BYTES : 0,
            i == 1 ? CUBLAS_STATUS_NOT_SUPPORTED : CUBLAS_STATUS_SUCCESS};
    *returnAlgoCount = ALGORITHMS;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t
cublasLtMatmulAlgoConfigGetAttribute(const cublasLtMatmulAlgo_t *algo,
                                     UNUSED cublasLtMatmulAlgoConfigAttributes_t attr, void *buf,
                                     size_t sizeInBytes, size_t *sizeWritten) {
    *sizeWritten = sizeInBytes;
    return set(buf, sizeInBytes, &(int32_t){(int32_t)algo->data[0] % 3}, sizeof(int32_t));
}

static void require_memory(const struct matrix *matrix, const void *data) {
    const int64_t elements = (matrix->batch - 1) * matrix->batch_stride +
                             (matrix->columns - 1) * matrix->leading + matrix->rows;
    REQUIRE((uintptr_t)data % 256 == 0);
    double_require_device(data, (size_t)(elements * dtype_size(matrix->dtype)));
}

cublasStatus_t cublasLtMatmul(UNUSED cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t computeDesc,
                              const void *alpha, const void *A, cublasLtMatrixLayout_t Adesc,
                              const void *B, cublasLtMatrixLayout_t Bdesc, const void *beta,
                              const void *C, cublasLtMatrixLayout_t Cdesc, void *D,
                              cublasLtMatrixLayout_t Ddesc, const cublasLtMatmulAlgo_t *algo,
                              void *workspace, size_t workspaceSizeInBytes, cudaStream_t stream) {
    MAY_FAIL;
    const struct operation *operation = (struct operation *)computeDesc;
    const struct matrix *a = (struct matrix *)Adesc;
    const struct matrix *b = (struct matrix *)Bdesc;
    const struct matrix *d = (struct matrix *)Ddesc;
    const int32_t *transposes = operation->transposes;
    require_shapes(operation, a, b, d);
    require_memory(a, A);
    require_memory(b, B);
    require_memory(d, D);
    REQUIRE(C == D && Cdesc == Ddesc && algo->data[0] != 1);
    const enum dtype scale = operation->scale == CUDA_R_32I ? DTYPE_S32 : DTYPE_F32;
    REQUIRE(double_read(scale, alpha, 0) == 1 && double_read(scale, beta, 0) == 0);
    if (algo->data[0]) {
        REQUIRE(workspaceSizeInBytes >= WORKSPACE_BYTES);
        double_require_device(workspace, workspaceSizeInBytes);
    }
    if (!double_queue(stream, algo->data[0] ? 120 : 30))
        return CUBLAS_STATUS_SUCCESS;
    const bool on_tensor_cores = a->dtype != DTYPE_F32 || double_bug_is("hidden-tensor-cores") ||
                                 operation->compute == CUBLAS_COMPUTE_32F_FAST_TF32;
    const bool loses_term = double_bug_is("lost-term");
#pragma omp parallel for if (d->batch * d->columns * d->rows > 4096)
    for (int64_t index = 0; index < d->batch * d->columns * d->rows; index++) {
        const int64_t row = index % d->rows;
        const int64_t column = index / d->rows % d->columns;
        const int64_t batch = index / d->rows / d->columns;
        const struct double_vector left = {
            A, batch * a->batch_stride + row * (transposes[0] ? a->leading : 1),
            transposes[0] ? 1 : a->leading};
        const struct double_vector right = {
            B, batch * b->batch_stride + column * (transposes[1] ? 1 : b->leading),
            transposes[1] ? b->leading : 1};
        const int64_t depth = (transposes[0] ? a->rows : a->columns) - loses_term;
        double_write(d->dtype, D, batch * d->batch_stride + column * d->leading + row,
                     double_dot(0, a->dtype, left, right, depth, on_tensor_cores));
    }
    return CUBLAS_STATUS_SUCCESS;
}
