#include "base/architecture.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <sys/prctl.h>

#include "base/memory.h"

static const struct {
    const char *name, *example;
} architectures[] = {
    [ARCHITECTURE_X86_64] = {"x86-64", "avx2"},
    [ARCHITECTURE_AARCH64] = {"AArch64", "sve_256"},
};

int architecture_sve_bytes(const char *isa) {
    static const char *const names[] = {"sve_128", "sve_256", "sve_512"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        if (strcasecmp(isa, names[i]) == 0)
            return 16 << i;
    }
    return 0;
}

bool architecture_has_isa(enum architecture architecture, const char *isa) {
    if (architecture == ARCHITECTURE_AARCH64)
        return strcasecmp(isa, "advanced_simd") == 0 || architecture_sve_bytes(isa);
    return strcasecmp(isa, "sse41") == 0 || strncasecmp(isa, "avx", strlen("avx")) == 0;
}

bool architecture_check_isa(enum architecture architecture, const char *isa, struct error *error) {
    const enum architecture other =
        architecture == ARCHITECTURE_X86_64 ? ARCHITECTURE_AARCH64 : ARCHITECTURE_X86_64;
    return !architecture_has_isa(other, isa) ||
           FAIL(error,
                "--isa=%s is an instruction set of %s, but this machine is %s; name one of its "
                "own, such as %s",
                isa, architectures[other].name, architectures[architecture].name,
                architectures[architecture].example);
}

bool architecture_limit_vectors(const char *isa, struct error *error) {
    const int most_bytes = architecture_sve_bytes(isa);
    // The query fails without SVE, and such a processor is below every limit.
    const int state = most_bytes ? prctl(PR_SVE_GET_VL, 0UL, 0UL, 0UL, 0UL) : -1;
    return state < 0 || (state & PR_SVE_VL_LEN_MASK) <= most_bytes ||
           prctl(PR_SVE_SET_VL, (unsigned long)most_bytes, 0UL, 0UL, 0UL) >= 0 ||
           FAIL(error, "cannot shorten the vectors for --isa=%s: %s", isa, strerror(errno));
}
