// Mistakes in choosing which scale, zero point, bias or operand serves an element.
#include <inttypes.h>

#include "base/number.h"
#include "check/diagnose/hypothesis.h"

// Each guess may dequantise the weights again. All together get about this many elements.
#define MOST_WORK 4e8

enum remap {
    REMAP_FIRST,
    REMAP_PREVIOUS, // the first keeps its own
    REMAP_NEXT,     // the last keeps its own
    REMAP_PREVIOUS_AROUND,
    REMAP_NEXT_AROUND,
    REMAP_REVERSED,
    REMAP_PAIRS_SWAPPED,
    REMAP_HALVED,
    REMAP_DOUBLED,
    REMAP_MODULO, // `at` is the length of the first block
    REMAP_ONE,    // only `at` is wrong, and takes `from`
    REMAP_COUNT
};

struct guess {
    enum remap remap;
    int64_t at, from;
};

struct search {
    struct diagnosis *diagnosis;
    int place, axis;
    int64_t group; // how many elements along the axis share one value
    const struct tensor *real;
    struct tensor copy;
    double work;
};

static int64_t source_of(struct guess guess, int64_t index, int64_t count) {
    switch (guess.remap) {
    case REMAP_FIRST: return 0;
    case REMAP_PREVIOUS: return number_max(index - 1, 0);
    case REMAP_NEXT: return number_min(index + 1, count - 1);
    case REMAP_PREVIOUS_AROUND: return (index + count - 1) % count;
    case REMAP_NEXT_AROUND: return (index + 1) % count;
    case REMAP_REVERSED: return count - 1 - index;
    case REMAP_PAIRS_SWAPPED: return number_min(index ^ 1, count - 1);
    case REMAP_HALVED: return index / 2;
    case REMAP_DOUBLED: return number_min(2 * index, count - 1);
    case REMAP_MODULO: return index % guess.at;
    default: return index == guess.at ? guess.from : index;
    }
}

static bool can_go_on(struct search *search) {
    search->work += signature_bytes(search->diagnosis->operands->signature, false);
    return !search->diagnosis->name && search->work < MOST_WORK;
}

static void try_guess(struct search *search, struct guess guess) {
    const struct shape *shape = &search->real->shape;
    const int64_t count = shape->dims[search->axis];
    const int64_t inner = shape_count_between(shape, search->axis + 1, shape->rank);
    if (!can_go_on(search))
        return;
    for (int64_t i = 0; i < shape_count(shape); i++) {
        const int64_t index = i / inner % count;
        tensor_set(&search->copy, i,
                   tensor_get(search->real, i + (source_of(guess, index, count) - index) * inner));
    }
    int64_t example = 0;
    while (example < count - 1 && source_of(guess, example, count) == example)
        example++;
    const char *unit = search->group > 1 ? "group" : "index";
    char advice[200];
    text_format(advice, sizeof advice,
                " is read at the wrong place along dimension %d: %s %" PRId64
                " gets the value of %s %" PRId64 "%s",
                search->axis, unit, example, unit, source_of(guess, example, count),
                guess.remap == REMAP_ONE ? "" : ", and others likewise");
    diagnosis_try_tensor(search->diagnosis, search->place, &search->copy,
                         search->group > 1 ? "wrong-group" : "wrong-index", advice);
}

// The groups begin a few elements early or late, so the guess has a value for each element.
static void try_moved_boundaries(struct search *search, int64_t shift) {
    struct shape shape = search->real->shape;
    const int64_t count = shape.dims[search->axis];
    const int64_t inner = shape_count_between(&shape, search->axis + 1, shape.rank);
    const int64_t length = shape.dims[search->axis] *= search->group;
    struct tensor spread;
    if (!can_go_on(search) || !tensor_create(&spread, search->real->dtype, &shape))
        return;
    for (int64_t i = 0; i < shape_count(&shape); i++) {
        const int64_t group =
            number_min(number_max(i / inner % length + shift, 0) / search->group, count - 1);
        tensor_set(
            &spread, i,
            tensor_get(search->real, (i / inner / length * count + group) * inner + i % inner));
    }
    char advice[200];
    text_format(advice, sizeof advice,
                " changes from one group to the next %" PRId64
                " element%s too %s along dimension %d",
                number_max(shift, -shift), shift * shift > 1 ? "s" : "",
                shift > 0 ? "early" : "late", search->axis);
    diagnosis_try_tensor(search->diagnosis, search->place, &spread, "wrong-group", advice);
    tensor_free(&spread);
}

static void try_axis(struct search *search) {
    enum { MOST_SINGLES = 128 };
    const int64_t count = search->real->shape.dims[search->axis];
    for (enum remap remap = 0; remap < REMAP_MODULO; remap++)
        try_guess(search, (struct guess){remap});
    for (int64_t block = 2; block < count && block <= 64; block *= 2)
        try_guess(search, (struct guess){REMAP_MODULO, block});
    for (int64_t shift = 1; shift < search->group; shift *= 2) {
        try_moved_boundaries(search, shift);
        try_moved_boundaries(search, -shift);
    }
    // Any group may be the wrong one, but of channels only the last are likely.
    const int64_t first = count - (search->group > 1 ? MOST_SINGLES : 1);
    for (int64_t at = count - 1; at >= number_max(first, 0); at--) {
        try_guess(search, (struct guess){REMAP_ONE, at, number_max(at - 1, 0)});
        try_guess(search, (struct guess){REMAP_ONE, at, number_min(at + 1, count - 1)});
        try_guess(search, (struct guess){REMAP_ONE, at, 0});
    }
}

// How many elements along an axis share a scale or a zero point.
static int64_t group_of(const struct signature *signature, const struct argument *argument,
                        int axis) {
    const char *port = argument->index == QUANTIZED_WEI   ? PORT_WEI
                       : argument->index == QUANTIZED_SRC ? PORT_SRC
                                                          : PORT_DST;
    const struct argument *whole = signature_get(signature, port, 0);
    return argument_is_quantization(argument) && whole && whole->shape.rank == argument->shape.rank
               ? number_max(whole->shape.dims[axis] / argument->shape.dims[axis], 1)
               : 1;
}

// A single wrong output would fit one of so many guesses by chance.
void hypotheses_on_indices(struct diagnosis *diagnosis) {
    const struct signature *signature = diagnosis->operands->signature;
    struct search search = {diagnosis};
    for (; diagnosis->wrong_count > 1 && search.place < signature->count; search.place++) {
        const struct argument *argument = &signature->at[search.place];
        search.real = &diagnosis->operands->tensors[search.place];
        if (argument->is_output ||
            !(argument_is_quantization(argument) || argument_has(argument, PORT_IS_BROADCAST)) ||
            shape_count(&argument->shape) < 2 ||
            !tensor_create(&search.copy, argument->dtype, &argument->shape))
            continue;
        for (search.axis = 0; search.axis < argument->shape.rank; search.axis++) {
            search.group = group_of(signature, argument, search.axis);
            if (argument->shape.dims[search.axis] > 1)
                try_axis(&search);
        }
        tensor_free(&search.copy);
    }
}
