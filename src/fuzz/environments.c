#include "fuzz/environments.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"

// A limit that the CPU does not reach, or that the library does not know, gives a set that is
// listed already.
static void find_older_isas(struct environments *environments, struct supervisor *supervisor,
                            struct problem *problem, const char *newest) {
    const int limits = option_get(OPTION_ISA)->choices.count;
    struct words seen = {0};
    struct error ignored;
    words_add(&seen, newest, 0);
    for (int isa = 1; isa < limits && environments->older_count < MOST_OLDER_ISAS; isa++) {
        if (option_isa_is_foreign(isa))
            continue;
        problem->settings.environment.isa = isa;
        const struct environment *environment = &problem->settings.environment;
        const struct device_info *device = supervisor_prepare(supervisor, environment, &ignored);
        if (device && !words_contain(&seen, device->isa)) {
            words_add(&seen, device->isa, 0);
            environments->older_isas[environments->older_count++] = environment->isa;
        }
    }
    words_free(&seen);
}

bool environments_probe(struct environments *environments, const struct fuzz_request *request,
                        struct supervisor *supervisor, struct device_info *devices,
                        struct error *error) {
    struct problem *problem = memory_new(1, sizeof *problem);
    op_start_problem(request->ops[0], problem);
    problem->settings = request->settings;
    bool ok = true;
    for (int i = 0; ok && i < request->libraries.count; i++) {
        fuzz_request_use_library(request, i, problem);
        const struct device_info *device =
            supervisor_prepare(supervisor, &problem->settings.environment, error);
        ok = device;
        if (device)
            devices[i] = *device;
        if (device && (i == 0 || device->most_threads < environments->most_threads))
            environments->most_threads = device->most_threads;
    }
    if (ok && !request->fixed[OPTION_ISA] && !request->settings.environment.plugin[0] &&
        request->settings.environment.engine.kind == ENGINE_CPU)
        find_older_isas(environments, supervisor, problem,
                        devices[request->libraries.count - 1].isa);
    free(problem);
    return ok;
}

void environments_draw(const struct environments *environments, const struct fuzz_request *request,
                       struct dice *dice, struct environment *environment) {
    // Odd counts split work unevenly, and large ones leave some threads without any.
    static const int threads[] = {1, 1, 1, 1, 2, 2, 3, 3, 4, 5, 8, 16};
    *environment = request->settings.environment;
    if (environment->engine.kind != ENGINE_CPU)
        return;
    if (!request->fixed[OPTION_THREADS])
        environment->threads = (int)number_min(threads[dice_below(dice, COUNT_OF(threads))],
                                               environments->most_threads);
    if (environments->older_count && dice_one_in(dice, 2))
        environment->isa = environments->older_isas[dice_below(dice, environments->older_count)];
}
