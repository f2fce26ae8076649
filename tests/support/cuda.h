// Runs the tool on the CUDA back end: on the test double, or on real cuDNN with a model in place of
// a device. The test is skipped where the module was not built.
#pragma once

#include "support/testing.h"

#include "support/tool.h"

#define DOUBLE "\"${WRAPPER%%/*}/gpu/libcuda_double.so\""
#define SUITE "\"$SOURCE_ROOT/cases/gpu/correctness.yaml\""

// `variables` stand before the command.
static inline const struct tool_run *run_on_double(const char *variables, const char *arguments) {
    tool_require("cuda");
    const struct tool_run *run = tool_shell("%s DNNPROBE_CUDA_MODULE=" DOUBLE
                                            " \"$DNNPROBE\" %s --engine=cuda --json=result.json",
                                            variables, arguments);
    assert_lacks(run->output, "the CUDA test double requires");
    return run;
}

static inline const struct tool_run *run_on_model(const char *model, const char *arguments) {
    tool_require("cuda");
    // cuDNN keeps what it has loaded until the process is gone.
    return tool_shell("LSAN_OPTIONS=detect_leaks=0 \"$DNNPROBE\" %s --engine=cuda --gpu-model=%s "
                      "--mode=I --json=result.json",
                      arguments, model);
}

static inline void assert_all(const struct tool_run *run, const char *statuses) {
    assert_true(tool_case_count(run) > 0);
    for (int i = 0; i < tool_case_count(run); i++) {
        if (!strstr(statuses, tool_text(run, i, "status")))
            tool_fail_case(run, i, "another status was expected");
    }
}
