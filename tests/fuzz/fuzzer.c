// libFuzzer's entry. DNNPROBE_FUZZ names the target.
#include <stdlib.h>

#include "targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *name = getenv("DNNPROBE_FUZZ");
    targets_run(name ? name : "", data, size);
    return 0;
}
