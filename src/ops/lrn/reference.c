// The reference of local response normalisation and of its gradient. The scalar code evaluates the
// smallest box around one element, and the fast path boxes that fill the tensor.
#include <math.h>
#include <omp.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "ops/lrn/box.h"
#include "ref/references.h"

static void element(const void *core, int64_t index, double *value, double *error) {
    const struct lrn *lrn = core;
    const int64_t windows = lrn->incoming ? 2 : 1;
    struct box box = {0};
    int64_t place = 0;
    int64_t count = 1;
    for (int axis = BOX_AXES - 1; axis >= 0; index /= lrn->sizes[axis--]) {
        const int64_t at = index % lrn->sizes[axis];
        const int64_t reach =
            axis < WINDOW_AXES ? windows * number_max(lrn->before, lrn->after) : 0;
        box.first[axis] = lrn->is_across && axis < WINDOW_AXES ? 0 : number_max(at - reach, 0);
        box.sizes[axis] = number_min(at + reach + 1, lrn->sizes[axis]) - box.first[axis];
        place += (at - box.first[axis]) * count;
        count *= box.sizes[axis];
    }
    box.group = index;
    double *scratch = memory_resize(NULL, (size_t)count * BOX_ARRAYS, sizeof *scratch);
    box_evaluate(lrn, &box, scratch);
    *value = scratch[place];
    *error = scratch[count + place];
    free(scratch);
}

// A box of the fast path has all of the window's axes, and part of the last one.
static struct box largest_box(const struct lrn *lrn) {
    enum { ELEMENTS = 8192, USEFUL_RUN = 32 };
    struct box box = {.sizes = {lrn->sizes[0], lrn->sizes[1], lrn->sizes[2], 1}};
    box.sizes[WINDOW_AXES] = number_min(
        number_max(ELEMENTS / number_max(box_count(&box), 1), USEFUL_RUN), lrn->sizes[WINDOW_AXES]);
    return box;
}

static int threads_for(const struct lrn *lrn) {
    const struct box box = largest_box(lrn);
    const int64_t total =
        lrn->groups * lrn->sizes[0] * lrn->sizes[1] * lrn->sizes[2] * lrn->sizes[3];
    return total < PARALLEL_THRESHOLD / 4
               ? 1
               : (int)number_min(omp_get_max_threads(), total / box_count(&box));
}

static void pass_on(const struct lrn *lrn, const struct box *box, const double *values,
                    core_sink *sink, void *context) {
    const int64_t run = box_run(lrn, box);
    const int64_t count = box_count(box);
    for (int64_t first = 0; first < count; first += run) {
        const int64_t start = box_index(lrn, box, first);
        for (int64_t i = 0; i < run; i += RUN_LENGTH)
            sink(context, start + i, number_min(RUN_LENGTH, run - i), values + first + i,
                 values + count + first + i);
    }
}

static bool fast_path(const void *core, core_sink *sink, void *context) {
    const struct lrn *lrn = core;
    const struct box largest = largest_box(lrn);
    const int64_t width = largest.sizes[WINDOW_AXES];
    const int64_t parts = number_divide_up(lrn->sizes[WINDOW_AXES], width);
#pragma omp parallel num_threads(threads_for(lrn))
    {
        double *scratch =
            memory_resize(NULL, (size_t)box_count(&largest) * BOX_ARRAYS, sizeof *scratch);
#pragma omp for schedule(static)
        for (int64_t i = 0; i < lrn->groups * parts; i++) {
            struct box box = largest;
            box.group = i / parts;
            box.first[WINDOW_AXES] = i % parts * width;
            box.sizes[WINDOW_AXES] =
                number_min(width, lrn->sizes[WINDOW_AXES] - box.first[WINDOW_AXES]);
            box_evaluate(lrn, &box, scratch);
            pass_on(lrn, &box, scratch, sink, context);
        }
        free(scratch);
    }
    return true;
}

static void arrange_axes(const struct problem *problem, struct lrn *lrn) {
    const struct shape shape = window_input_shape(&problem->window);
    const struct lrn_axes axes = lrn_axes(problem);
    lrn->groups = shape_count_between(&shape, 0, axes.first);
    lrn->first_axis = WINDOW_AXES - (axes.end - axes.first);
    for (int axis = 0; axis < WINDOW_AXES; axis++)
        lrn->sizes[axis] =
            axis < lrn->first_axis ? 1 : shape.dims[axes.first + axis - lrn->first_axis];
    lrn->sizes[WINDOW_AXES] = shape_count_between(&shape, axes.end, shape.rank);
}

double lrn_reference_bytes(const struct problem *problem) {
    struct lrn lrn = {0};
    arrange_axes(problem, &lrn);
    const struct box box = largest_box(&lrn);
    return (double)box_count(&box) * BOX_ARRAYS * sizeof(double) * threads_for(&lrn);
}

static void make_mistake(struct lrn *lrn, const struct lrn_params *params) {
    const bool is_across = params->algorithm == LRN_ACROSS;
    switch (lrn->mistake) {
    case LRN_NOT_DIVIDED: lrn->divisor = 1; break;
    case LRN_DIVIDES_BY_ONE_SIDE: lrn->divisor = (double)params->size; break;
    case LRN_K_IGNORED: lrn->k = 1; break;
    case LRN_BETA_IGNORED: lrn->beta = LRN_USUAL_BETA; break;
    case LRN_ONE_MORE_BEFORE: lrn->before++; break;
    case LRN_ONE_MORE_AFTER: lrn->after++; break;
    case LRN_ONE_LESS_AFTER: lrn->after--; break;
    case LRN_STOPS_AT_8: lrn->block = is_across ? 8 : 0; break;
    case LRN_STOPS_AT_16: lrn->block = is_across ? 16 : 0; break;
    default: break;
    }
}

bool lrn_reference(const struct operands *operands, struct references *references) {
    static const struct core_type type = {element, fast_path};
    const struct problem *problem = operands->problem;
    const struct lrn_params *params = lrn_params(problem);
    const struct tensor *src = operands_require(operands, PORT_SRC);
    const struct dtype_info *saved = dtype_info(src->dtype);
    const bool is_forward = problem_is_forward(problem);
    const bool saves = !is_forward && saved->bits < 32;
    const char *port = is_forward ? PORT_DST : PORT_DIFF_SRC;
    struct reference *reference = references_add(references, port, 0);
    struct lrn *lrn =
        reference_start(reference, &type, sizeof *lrn, operands_require(operands, port));
    *lrn = (struct lrn){
        .src = src,
        .incoming = operands_get(operands, PORT_DIFF_DST, 0),
        .before = (params->size - 1) / 2,
        .after = (params->size - 1) / 2,
        .alpha = (double)params->alpha,
        .beta = (double)params->beta,
        .k = (double)params->k,
        .divisor = lrn_divisor(problem),
        .summing = (problem->op->taps(problem) + 1) * declaration_accumulator(problem).roundoff,
        .is_across = params->algorithm == LRN_ACROSS,
        .is_structured = operands->structured,
        .mistake = operands->mistake,
        .accumulator = declaration_accumulator(problem),
        .functions = problem->declared.functions,
        .saved_rounding = saves ? ldexp(1, -1 - saved->mantissa_bits) : 0,
        .saved_quantum = saves ? ldexp(1, -saved->exponent_bias - saved->mantissa_bits) : 0,
        .saved_most = saves ? lesser(saved->highest, 0x1p120) : 0x1p120,
    };
    arrange_axes(problem, lrn);
    make_mistake(lrn, params);
    epilogue_add_attributes(&reference->epilogue, operands);
    return true;
}
