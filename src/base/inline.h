#pragma once

// For a function that must become part of its caller: to share its instruction set, or so that a
// constant argument picks one version of a loop.
#define INLINE static inline __attribute__((always_inline))
