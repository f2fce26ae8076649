// An f32 matmul on a GPU, with tiles in shared memory.
//
//     dnnprobe run --engine=cuda --plugin=gemm_cuda.cu --matmul 1000x1001:1001x1002
#include <cuda_runtime.h>
#include <dnnprobe/plugin.h>

enum { TILE = 16, MOST_TILES_OF_ROWS = 65535 };

__global__ void gemm(int64_t M, int64_t N, int64_t K, const float *a, const float *b, float *c) {
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    const int x = threadIdx.x, y = threadIdx.y;
    const int64_t m = (int64_t)blockIdx.y * TILE + y, n = (int64_t)blockIdx.x * TILE + x;
    float sum = 0;
    for (int64_t k = 0; k < K; k += TILE) {
        a_tile[y][x] = m < M && k + x < K ? a[m * K + k + x] : 0;
        b_tile[y][x] = n < N && k + y < K ? b[(k + y) * N + n] : 0;
        __syncthreads();
        for (int i = 0; i < TILE; i++)
            sum += a_tile[y][i] * b_tile[i][x];
        __syncthreads();
    }
    if (m < M && n < N)
        c[m * N + n] = sum;
}

static unsigned tiles(int64_t size) {
    return (unsigned)((size + TILE - 1) / TILE);
}

static const char *setup(dnnprobe_call *call) {
    return tiles(dnnprobe_find(call, "dst")->dims[0]) > MOST_TILES_OF_ROWS
               ? "M is too large for one grid"
               : NULL;
}

// It only queues the kernel. The tensors' data are pointers to the device's memory.
static const char *run(const dnnprobe_call *call) {
    const dnnprobe_tensor *src = dnnprobe_find(call, "src"), *dst = dnnprobe_find(call, "dst");
    const int64_t M = dst->dims[0], N = dst->dims[1], K = src->dims[1];
    gemm<<<dim3(tiles(N), tiles(M)), dim3(TILE, TILE), 0, (cudaStream_t)call->stream>>>(
        M, N, K, (const float *)src->data, (const float *)dnnprobe_data(call, "wei"),
        (float *)dst->data);
    const cudaError_t status = cudaGetLastError();
    return status == cudaSuccess ? NULL : cudaGetErrorString(status);
}

static const dnnprobe_kernel kernels[] = {
    {.name = "tiled", .op = "matmul", .run = run, .setup = setup, .device = DNNPROBE_CUDA},
};
DNNPROBE_EXPORT(kernels)
