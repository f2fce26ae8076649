#pragma once

// Put before a loop: no iteration reads what another writes, so it may be vectorised. Unlike
// `omp simd`, this lets GCC keep the loop's own structs in registers.
#ifdef __clang__
#define INDEPENDENT
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif
