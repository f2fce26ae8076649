// Bugs that one execution on ordinary buffers hides: in what a kernel reads, assumes, keeps or
// leaves behind.
#include <fenv.h>
#include <omp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "wrapper.h"

// The variant is an offset from the end of the buffer, or from its start if it is negative.
static const volatile unsigned char *outside(const struct bug *bug, const struct call *call) {
    size_t size = 0;
    const unsigned char *bytes = wrapper_bytes(call, bug->argument, &size);
    return bytes + (bug->variant < 0 ? 0 : size) + bug->variant;
}

static void read_outside(const struct bug *bug, struct call *call) {
    (void)*outside(bug, call);
    wrapper_execute(call);
}

static void change_dst(const struct call *call, int64_t first, int64_t end, float addend) {
    const struct values dst = wrapper_read(call, wrapper_memory(call, DNNL_ARG_DST));
    for (int64_t i = first < 0 ? dst.count + first : first; i < dst.count && i < end; i++)
        dst.at[i] += addend;
    wrapper_write(call, wrapper_memory(call, DNNL_ARG_DST), &dst);
    free(dst.at);
}

static void use_byte_outside(const struct bug *bug, struct call *call) {
    wrapper_execute(call);
    change_dst(call, -1, INT64_MAX, *outside(bug, call));
}

// The variant is the alignment.
static bool is_misaligned(const struct bug *bug, const struct call *call) {
    return (uintptr_t)wrapper_bytes(call, bug->argument, &(size_t){0}) % (unsigned)bug->variant;
}

static void crash_if_misaligned(const struct bug *bug, struct call *call) {
    if (is_misaligned(bug, call))
        raise(SIGSEGV);
    wrapper_execute(call);
}

// A check of a small case makes fewer executions than this, so these are timed.
static void crash_if_timed_misaligned(const struct bug *bug, struct call *call) {
    if (call->execution > 20 && is_misaligned(bug, call))
        raise(SIGSEGV);
    wrapper_execute(call);
}

static uintptr_t misalignment(const struct call *call, int argument) {
    return (uintptr_t)wrapper_bytes(call, argument, &(size_t){0}) % 16;
}

// Takes the variant, another argument, to be aligned if the argument is.
static void test_one_address(const struct bug *bug, struct call *call) {
    if (!misalignment(call, bug->argument) && misalignment(call, bug->variant))
        raise(SIGSEGV);
    wrapper_execute(call);
}

// Steps on to where dst is aligned, and takes the argument to be aligned there too.
static void peel_for_dst(const struct bug *bug, struct call *call) {
    if (misalignment(call, bug->argument) != misalignment(call, DNNL_ARG_DST))
        raise(SIGSEGV);
    wrapper_execute(call);
}

static void err_if_misaligned(const struct bug *bug, struct call *call) {
    wrapper_execute(call);
    change_dst(call, 0, is_misaligned(bug, call) ? 3 : 0, 5);
}

// Uses the memory object that the argument had at the first execution. With a variant, that is the
// first of the process, so that a new primitive does not help.
static void keep_address(const struct bug *bug, struct call *call) {
    static dnnl_memory_t first;
    if (call->execution == 1 && !(bug->variant && first))
        first = wrapper_memory(call, bug->argument);
    for (int i = 0; i < call->count; i++) {
        if (call->arguments[i].arg == bug->argument)
            call->arguments[i].memory = first;
    }
    wrapper_execute(call);
}

// Keeps the argument's first values for as long as the process lives.
static void keep_values_for_good(const struct bug *bug, struct call *call) {
    static struct values first;
    if (!first.at)
        first = wrapper_read(call, wrapper_memory(call, bug->argument));
    wrapper_replace(call, bug->argument, &first);
    wrapper_execute(call);
}

// Uses the values that the argument had one execution earlier.
static void keep_last_values(const struct bug *bug, struct call *call) {
    static struct values last;
    const struct values now = wrapper_read(call, wrapper_memory(call, bug->argument));
    wrapper_replace(call, bug->argument, call->execution > 1 ? &last : &now);
    wrapper_execute(call);
    free(last.at);
    last = now;
}

// Writes no more of dst than the first execution had.
static void keep_size(const struct bug *bug, struct call *call) {
    static size_t first;
    size_t size = 0;
    unsigned char *dst = wrapper_bytes(call, bug->argument, &size);
    unsigned char *old = memcpy(malloc(size), dst, size);
    first = call->execution == 1 ? size : first;
    wrapper_execute(call);
    if (size > first)
        memcpy(dst + first, old + first, size - first);
    free(old);
}

// The variant says what happens with fewer threads than at creation: 0 loses the last thread's
// share, 1 crashes, and 2 waits for it for ever.
static void count_on_threads(const struct bug *bug, struct call *call) {
    size_t size = 0;
    unsigned char *dst = wrapper_bytes(call, DNNL_ARG_DST, &size);
    const size_t done =
        size / 4 * (size_t)omp_get_max_threads() / (size_t)call->creation_threads * 4;
    unsigned char *old = memcpy(malloc(size), dst, size);
    wrapper_execute(call);
    if (done < size && bug->variant == 1)
        abort();
    while (done < size && bug->variant == 2)
        pause();
    if (done < size)
        memcpy(dst + done, old + done, size - done);
    free(old);
}

// Passes the result through memory that all threads share, slowly enough for any two to meet.
static void share_memory(const struct bug *bug, struct call *call) {
    static _Atomic unsigned shared;
    unsigned first = 0;
    unsigned char *dst = wrapper_bytes(call, bug->argument, &(size_t){0});
    wrapper_execute(call);
    memcpy(&first, dst, sizeof first);
    shared = first;
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    first = shared;
    memcpy(dst, &first, sizeof first);
}

enum fp_mistake { LEAVE_ROUNDING, LEAVE_FLUSHING, RESET_ALL, RESET_ROUNDING };

static void make_fp_mistake(enum fp_mistake mistake) {
    if (mistake == LEAVE_ROUNDING || mistake == RESET_ROUNDING)
        fesetround(mistake == LEAVE_ROUNDING ? FE_TOWARDZERO : FE_TONEAREST);
    if (mistake == RESET_ALL)
        fesetenv(FE_DFL_ENV);
    if (mistake != LEAVE_FLUSHING)
        return;
#ifdef __x86_64__
    _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON);
#else
    __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1 << 24);
#endif
}

// The argument is the thread.
static void change_fp_state(const struct bug *bug, struct call *call) {
    wrapper_execute(call);
#pragma omp parallel
    if (omp_get_thread_num() == bug->argument)
        make_fp_mistake((enum fp_mistake)bug->variant);
}

static void restore_fp_state(const struct bug *bug, struct call *call) {
    fenv_t callers;
    fegetenv(&callers);
    make_fp_mistake((enum fp_mistake)bug->variant);
    wrapper_execute(call);
    fesetenv(&callers);
}

static void add_to_scratchpad(const struct bug *bug, struct call *call) {
    const float first = *wrapper_bytes(call, bug->argument, &(size_t){0});
    wrapper_execute(call);
    change_dst(call, 0, 40, first);
}

static void add_to_new_memory(const struct bug *bug, struct call *call) {
    static void *(*volatile allocate)(size_t) = malloc;
    unsigned char *sums = allocate(1 << 16);
    wrapper_execute(call);
    // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): reading it is the bug
    change_dst(call, 0, bug->variant, sums[4096]);
    free(sums);
}

#define OPERAND (DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1)

const struct bug state_bugs[] = {
    {"read-after-src", read_outside, DNNL_ARG_SRC, 0},
    {"read-before-src", read_outside, DNNL_ARG_SRC, -1},
    {"read-after-wei", read_outside, DNNL_ARG_WEIGHTS, 60},
    {"read-after-bias", read_outside, DNNL_ARG_BIAS, 0},
    {"read-after-dst", read_outside, DNNL_ARG_DST, 0},
    {"read-after-scale", read_outside, DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS, 0},
    {"read-before-operand", read_outside, OPERAND, -16},
    {"read-after-workspace", read_outside, DNNL_ARG_WORKSPACE, 0},
    {"byte-after-src-used", use_byte_outside, DNNL_ARG_SRC, 0},
    {"aligned-load", crash_if_misaligned, DNNL_ARG_SRC, 32},
    {"aligned-store", crash_if_misaligned, DNNL_ARG_DST, 16},
    {"aligned-after-check", crash_if_timed_misaligned, DNNL_ARG_SRC, 4096},
    {"only-src-tested", test_one_address, DNNL_ARG_SRC, DNNL_ARG_DST},
    {"only-dst-tested", test_one_address, DNNL_ARG_DST, DNNL_ARG_SRC},
    {"peeled-for-dst", peel_for_dst, DNNL_ARG_SRC},
    {"misaligned-head-wrong", err_if_misaligned, DNNL_ARG_DST, 64},
    {"src-address-kept", keep_address, DNNL_ARG_SRC},
    {"dst-address-kept", keep_address, DNNL_ARG_DST},
    {"src-address-kept-for-good", keep_address, DNNL_ARG_SRC, 1},
    {"bias-kept-for-good", keep_values_for_good, DNNL_ARG_BIAS},
    {"scale-of-last-call", keep_last_values, DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC},
    {"size-kept", keep_size, DNNL_ARG_DST},
    {"last-thread-lost", count_on_threads, 0, 0},
    {"too-few-threads-crash", count_on_threads, 0, 1},
    {"too-few-threads-hang", count_on_threads, 0, 2},
    {"shared-memory", share_memory, DNNL_ARG_DST},
    {"rounding-left", change_fp_state, 0, LEAVE_ROUNDING},
    {"flushing-left", change_fp_state, 0, LEAVE_FLUSHING},
    {"flushing-left-on-worker", change_fp_state, 1, LEAVE_FLUSHING},
    {"fp-state-reset", change_fp_state, 0, RESET_ALL},
    {"rounding-reset-on-worker", change_fp_state, 1, RESET_ROUNDING},
    {"flushes-inside", restore_fp_state, 0, LEAVE_FLUSHING},
    {"scratchpad-not-cleared", add_to_scratchpad, DNNL_ARG_SCRATCHPAD},
    {"new-memory-not-cleared", add_to_new_memory, 0, 40},
    {NULL},
};
