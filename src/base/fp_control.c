#include "base/fp_control.h"

#include <fenv.h>
#include <omp.h>
#include <stddef.h>

#ifdef __x86_64__
#include <xmmintrin.h>

// The fields of MXCSR. Its lowest six bits only record exceptions.
enum { FLUSHING = 0x8040, ROUNDING = 0x6000, UPWARD = 0x4000, TRAPS = 0x1F80, NO_TRAPS = TRAPS };
enum { OTHER_MODES = 0 };

static unsigned read_register(void) {
    return _mm_getcsr();
}

static void write_register(unsigned bits) {
    _mm_setcsr(bits);
}
#else
// The fields of AArch64's FPCR.
enum { FLUSHING = 1 << 24, ROUNDING = 3 << 22, UPWARD = 1 << 22, TRAPS = 0x9F00, NO_TRAPS = 0 };
// These change results too: FIZ, AH, NEP, EBF, FZ16, DN and AHP.
enum { OTHER_MODES = 7 | 1 << 13 | 1 << 19 | 3 << 25 };

static unsigned read_register(void) {
    unsigned long bits = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(bits));
    return (unsigned)bits;
}

static void write_register(unsigned bits) {
    __asm__ volatile("msr fpcr, %0" : : "r"((unsigned long)bits));
}
#endif

static int rounding_of(struct fp_control control) {
    return control.rounds_upward ? FE_UPWARD : FE_TONEAREST;
}

static unsigned bits_of(struct fp_control control) {
    return NO_TRAPS | (control.rounds_upward ? UPWARD : 0) | (control.flushes ? FLUSHING : 0);
}

static void set_own(struct fp_control control) {
    fesetround(rounding_of(control));
    write_register(bits_of(control));
}

// GNU's OpenMP leaves each thread its own state. LLVM's and Intel's give a team the state of its
// caller, and the caller its own back when the region ends.
struct fp_control fp_control_set(struct fp_control control, int threads) {
    set_own(control);
#pragma omp parallel num_threads(threads)
    set_own(control);
    control.flushes = read_register() & FLUSHING;
    return control;
}

// On x86 fegetround reads the x87 unit, which has a rounding mode of its own.
static const char *changed_part(struct fp_control control) {
    const unsigned changed = read_register() ^ bits_of(control);
    if (changed & ROUNDING || fegetround() != rounding_of(control))
        return "the rounding mode";
    if (changed & OTHER_MODES)
        return "the handling of NaNs, subnormals or 16-bit floats";
    return changed & FLUSHING ? "flush-to-zero" : changed & TRAPS ? "the exception masks" : NULL;
}

struct fp_change fp_control_take_change(struct fp_control control, int threads) {
    const bool is_usual = !control.rounds_upward && !control.flushes;
    struct fp_change change = {NULL, threads};
#pragma omp parallel num_threads(threads)
    {
        const char *part = changed_part(control);
        if (part || !is_usual)
            set_own((struct fp_control){0});
        if (part) {
#pragma omp critical(fp_change)
            if (omp_get_thread_num() < change.thread)
                change = (struct fp_change){part, omp_get_thread_num()};
        }
    }
    if (change.part || !is_usual)
        set_own((struct fp_control){0});
    return change;
}
