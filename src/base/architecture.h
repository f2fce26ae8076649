// The processor architectures that dnnprobe runs on, and whose instruction sets are whose.
#pragma once

#include "base/error.h"

enum architecture { ARCHITECTURE_X86_64, ARCHITECTURE_AARCH64 };

#ifdef __aarch64__
#define THIS_ARCHITECTURE ARCHITECTURE_AARCH64
#else
#define THIS_ARCHITECTURE ARCHITECTURE_X86_64
#endif

// The next three take a value of --isa in either case. Any other word is no architecture's.
bool architecture_has_isa(enum architecture architecture, const char *isa);

// Fails for an instruction set of the other architecture.
bool architecture_check_isa(enum architecture architecture, const char *isa, struct error *error);

// The length of an SVE instruction set's vectors in bytes. 0 for any other.
int architecture_sve_bytes(const char *isa);

// Shortens the SVE vectors of the calling thread, and of those that it starts, to what `isa` has.
// oneDNN's kernels work only on vectors of their own length, and no variable sets that.
bool architecture_limit_vectors(const char *isa, struct error *error);
