// Plug-ins that tests write.
#pragma once

// The body of a plain f32 matmul, in the terms of plugin_write.
#define PLUGIN_MATMUL                                                                              \
    "for (int64_t m = 0; m < M; m++) for (int64_t n = 0; n < N; n++) { float sum = 0;"             \
    "for (int64_t k = 0; k < K; k++) sum += a[m * K + k] * b[k * N + n]; c[m * N + n] = sum; }"

// Writes the source of a matmul kernel named "mine". `body` has the call, the tensors src, wei and
// dst, their data a, b and c, and the sizes M, N and K. `members` are further ones of the kernel,
// and `before` may define what they name.
void plugin_write(const char *path, const char *before, const char *body, const char *members);
