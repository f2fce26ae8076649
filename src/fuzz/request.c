#include "fuzz/request.h"

#include <stdlib.h>

#include "base/memory.h"

bool fuzz_request_apply(const struct fuzz_request *request, struct problem *problem,
                        struct error *error) {
    bool ok = true;
    for (int i = 0; ok && i < request->options.count; i++) {
        char *copy = memory_copy_string(request->options.items[i].text);
        char *value = copy;
        const enum option_id id = option_named(text_next_field(&value, '='), problem->op);
        ok = op_takes(problem->op, id)
                 ? option_apply(id, value, problem, error) ||
                       FAIL_IN(error, "--%s=%.200s", copy, value)
                 : FAIL(error, "--%s is not an option of --%s", copy, problem->op->name);
        free(copy);
    }
    return ok;
}

void fuzz_request_use_library(const struct fuzz_request *request, int library,
                              struct problem *problem) {
    option_apply(OPTION_LIB, request->libraries.items[library].text, problem, &(struct error){""});
}

void fuzz_request_free(struct fuzz_request *request) {
    free(request->ops);
    words_free(&request->libraries);
    words_free(&request->options);
}
