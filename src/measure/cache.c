#include "measure/cache.h"

enum { LINE = 64 };

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>

// The older instruction waits for each line in turn, which is many times slower.
__attribute__((target("clflushopt"))) static void flush_unordered(const char *data, size_t bytes) {
    for (size_t offset = 0; offset < bytes; offset += LINE)
        _mm_clflushopt((void *)(data + offset));
}

void cache_flush(const void *data, size_t bytes) {
    // Asking the processor is slow in a virtual machine, so it is asked once.
    static _Atomic int has_unordered = -1;
    unsigned words[4] = {0};
    if (has_unordered < 0)
        has_unordered = __get_cpuid_count(7, 0, &words[0], &words[1], &words[2], &words[3]) &&
                        (words[1] & bit_CLFLUSHOPT);
    if (has_unordered)
        flush_unordered(data, bytes);
    for (size_t offset = 0; !has_unordered && offset < bytes; offset += LINE)
        _mm_clflush((const char *)data + offset);
    _mm_mfence();
}
#elif defined(__aarch64__)
void cache_flush(const void *data, size_t bytes) {
    for (size_t offset = 0; offset < bytes; offset += LINE)
        __asm__ volatile("dc civac, %0" : : "r"((const char *)data + offset) : "memory");
    __asm__ volatile("dsb ish" : : : "memory");
}
#else
#error "cache_flush needs this architecture's instruction for flushing a cache line"
#endif
