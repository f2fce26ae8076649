// Usage: loop SIZE
// Times plain_gemm on square matrices as its author would, and prints the median call in ms.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "kernel.h"

enum { BATCHES = 101, PAGE = 4096 };

static double now_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static float *new_matrix(int64_t size) {
    float *matrix = aligned_alloc(PAGE, ((size_t)(size * size) * sizeof(float) / PAGE + 1) * PAGE);
    for (int64_t i = 0; i < size * size; i++)
        matrix[i] = (float)(i % 13) / 7;
    return matrix;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int count, char **arguments) {
    if (count != 2)
        return 2;
    const int64_t size = strtol(arguments[1], NULL, 10);
    const int64_t calls = 1 + 1000000 / (size * size * size);
    float *a = new_matrix(size), *b = new_matrix(size), *c = new_matrix(size);
    double ms[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        const double start = now_ms();
        for (int64_t call = 0; call < calls; call++)
            plain_gemm(size, size, size, a, b, c);
        ms[batch] = (now_ms() - start) / (double)calls;
    }
    qsort(ms, BATCHES, sizeof *ms, compare);
    printf("%.9f\n", ms[BATCHES / 2]);
    free(a);
    free(b);
    free(c);
    return 0;
}
