#include "roof/demand.h"

#include <math.h>
#include <string.h>

#include "backend/plugin/prepare.h"
#include "base/architecture.h"
#include "graph/graph.h"
#include "problem/op.h"
#include "problem/work.h"
#include "run/timing.h"

// A type of 4 bits is taken for one of 8, since no CPU multiplies it as it is. Twice an f4_e2m1 is
// a small integer.
static unsigned math_types(enum dtype dtype, enum fpmath_mode fpmath) {
    static const unsigned of_f32[] = {
        [FPMATH_STRICT] = 1U << MATH_F32,
        [FPMATH_TF32] = 1U << MATH_TF32,
        [FPMATH_F16] = 1U << MATH_F16,
        [FPMATH_BF16] = 1U << MATH_BF16 | 1U << MATH_F16,
        [FPMATH_ANY] = 1U << MATH_BF16 | 1U << MATH_F16,
    };
    switch (dtype) {
    case DTYPE_F64: return 1U << MATH_F64;
    case DTYPE_F32: return of_f32[fpmath];
    case DTYPE_BF16: return 1U << MATH_BF16;
    case DTYPE_F16: return 1U << MATH_F16;
    case DTYPE_F4_E2M1: return 1U << MATH_F8 | 1U << MATH_INT8;
    default: return dtype_is_integer(dtype) ? 1U << MATH_INT8 : 1U << MATH_F8;
    }
}

// The Arm Compute Library's kernels do so by default.
static bool may_sum_in_f16(const struct problem *problem) {
    const enum accumulation mode = problem->accumulation;
    return mode == ACCUMULATE_RELAXED || mode == ACCUMULATE_ANY || mode == ACCUMULATE_F16 ||
           problem->declared.accumulator == DTYPE_F16 || THIS_ARCHITECTURE == ARCHITECTURE_AARCH64;
}

static unsigned find_types(const struct problem *problem, const struct work *work) {
    unsigned types = 0;
    for (enum dtype dtype = DTYPE_F32; dtype < DTYPE_COUNT; dtype++)
        types |= work->product_types >> dtype & 1 ? math_types(dtype, work->fpmath) : 0;
    return types | ((types >> MATH_F16 & 1) && may_sum_in_f16(problem) ? 1U << MATH_F16_SUMS : 0);
}

// Some GPUs multiply types of 4 bits as they are, at rates that the peaks lack.
static bool may_multiply_in_4_bits(const struct problem *problem, const struct work *work) {
    bool has_such = false;
    for (enum dtype dtype = DTYPE_F32; dtype < DTYPE_COUNT; dtype++)
        has_such = has_such || ((work->product_types >> dtype & 1) && dtype_info(dtype)->bits == 4);
    return has_such && problem->settings.environment.engine.kind != ENGINE_CPU;
}

static bool is_graph_constant(const struct problem *problem, const struct signature *signature,
                              const struct argument *argument) {
    return problem_is_graph(problem) && signature->graph->tensors[argument->index].is_constant;
}

static bool holds_weights(const struct problem *problem, const struct signature *signature,
                          const struct argument *argument) {
    return argument_is(argument, PORT_WEI) || argument_has(argument, PORT_HOLDS_WEIGHTS) ||
           is_graph_constant(problem, signature, argument);
}

// A plug-in, or the Arm Compute Library, may keep weights in the type that it rounds them to.
static double element_bytes(const struct problem *problem, const struct signature *signature,
                            const struct work *work, const struct argument *argument) {
    const bool may_narrow =
        problem->settings.environment.plugin[0] || THIS_ARCHITECTURE == ARCHITECTURE_AARCH64;
    return may_narrow && holds_weights(problem, signature, argument) &&
                   argument->dtype == DTYPE_F32 && work->fpmath != FPMATH_STRICT &&
                   work->fpmath != FPMATH_TF32
               ? 2
               : dtype_info(argument->dtype)->bits / 8.0;
}

// A GPU loses all that it has cached. On a CPU, flushing misses the copies that the library has in
// memory of its own, such as those of a graph's constants.
static bool is_flushed(const struct problem *problem, const struct result *result,
                       const struct signature *signature, const struct argument *argument) {
    const struct settings *settings = &problem->settings;
    if (settings->cold_cache == COLD_NONE || settings->environment.engine.kind != ENGINE_CPU)
        return settings->cold_cache != COLD_NONE;
    return timing_flushes(settings->cold_cache, argument) &&
           !settings->environment.uses_library_memory &&
           !is_graph_constant(problem, signature, argument) &&
           !(result->has_warm_weights && plugin_is_constant(argument));
}

static void count_bytes(const struct problem *problem, const struct result *result,
                        const struct signature *signature, const struct work *work,
                        struct demand *demand) {
    const int old_contents = signature_old_contents(signature);
    for (int i = 0; i < signature->count; i++) {
        const struct argument *argument = &signature->at[i];
        const double bytes = (double)shape_count(&argument->shape) * work->used[i] *
                             element_bytes(problem, signature, work, argument);
        const bool is_read = !argument->is_output || argument->is_accumulated;
        demand->read_bytes += is_read ? bytes : 0;
        demand->written_bytes += argument->is_output ? bytes : 0;
        demand->cold_bytes +=
            is_read && is_flushed(problem, result, signature, argument) ? bytes : 0;
        if (i == old_contents || argument->is_overwritten || argument->is_accumulated)
            demand->rewritten_bytes += bytes;
    }
    demand->rewritten_bytes = fmin(demand->rewritten_bytes, demand->written_bytes);
}

bool demand_count(const struct problem *given, const struct result *result, struct demand *demand) {
    struct problem problem = *given;
    struct signature signature = {0};
    struct work work;
    *demand = (struct demand){0};
    problem.declared = result->declared;
    // Winograd's algorithm saves multiplications, and how many depends on the kernel's tiles.
    bool ok = !strstr(result->kernel, "wino") &&
              op_declare(&problem, &signature, &(struct error){""}) &&
              signature_output_count(&signature);
    if (ok) {
        work_count(&problem, &signature, &work);
        demand->operations = work.operations;
        demand->types = work.operations > 0 ? find_types(&problem, &work) : 0;
        count_bytes(&problem, result, &signature, &work, demand);
        // A kernel may return at once if its main input is empty, even with other outputs.
        ok = !work.is_unknown && shape_count(&signature.at[0].shape) &&
             !may_multiply_in_4_bits(&problem, &work);
        work_free(&work);
    }
    signature_free(&signature);
    return ok;
}
