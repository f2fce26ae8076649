#include "data/companions.h"

#include <stdlib.h>

#include "base/number.h"
#include "base/random.h"
#include "base/vector.h"
#include "data/sparse.h"
#include "problem/companions.h"
#include "problem/op.h"
#include "tensor/broadcast.h"

// A small case is repeated with other seeds until it has made this many draws.
enum { ENOUGH_DRAWS = 4096, MOST_ROUNDS = 256, ROUNDS_FOR_OFFSET = 4 };
#define MOST_OPERATIONS 0x1p25

static int count_rounds(const struct datagen *datagen) {
    const int64_t outputs =
        number_max(shape_count(&signature_output(datagen->signature)->shape), 1);
    const int64_t wanted = number_max(number_divide_up(ENOUGH_DRAWS, outputs), 2);
    const double affordable =
        MOST_OPERATIONS / (op_operations(datagen->problem) + 8 * (double)outputs);
    // Later passes have other seeds, but only a round has another offset.
    const int fewest = datagen->problem->dropout.offset ? ROUNDS_FOR_OFFSET : 1;
    return (int)clamp(lesser((double)wanted, affordable), fewest, MOST_ROUNDS);
}

void companions_choose_data(const struct datagen *datagen) {
    const struct problem *problem = datagen->problem;
    struct fill_rule *scales = datagen_rule(datagen, PORT_SCALE, QUANTIZED_DST);
    if (problem_computes_scales(problem) && scales)
        scales->kind = FILL_NONE;
    // A NaN in src meets no weight that is not stored, but would meet the reference's zeros.
    if (problem->encodings[MAIN_WEI].kind)
        datagen_rule(datagen, PORT_SRC, 0)->has_non_finite = false;
    if (companions_have_draws(problem) && datagen->recipe->pass == PASS_MAIN &&
        !problem_has_user_data(problem))
        datagen->recipe->rounds = count_rounds(datagen);
}

// The first round has the values that the case states.
static uint64_t vary(const struct recipe *recipe, int round, int64_t stated, int place) {
    if (recipe->pass == PASS_MAIN && round == 0)
        return (uint64_t)stated;
    const uint64_t key = random_key(
        random_key((uint64_t)recipe->problem->settings.seed, (uint64_t)place), (uint64_t)stated);
    return random_key(random_key(key, recipe->pass), (uint64_t)round) >> 2;
}

// The lower half comes first, and a tensor of one element has only that.
static void set_words(struct tensor *tensor, uint64_t value) {
    const uint32_t words[] = {(uint32_t)value, (uint32_t)(value >> 32)};
    memcpy(tensor->data, words, tensor_bytes(tensor));
}

void companions_fill(const struct recipe *recipe, const struct signature *signature,
                     const bool *given, struct tensor *tensors) {
    const struct dropout *dropout = &recipe->problem->dropout;
    const int round = recipe->round;
    // Of two rounds in turn, the second has another seed or another offset, and never both.
    const bool moves_offset = dropout->offset && round % ROUNDS_FOR_OFFSET == ROUNDS_FOR_OFFSET - 1;
    for (int i = 0; i < signature->count; i++) {
        const struct argument *argument = &signature->at[i];
        if (given && given[i])
            continue;
        if (argument->encoding.kind && !argument->is_output)
            sparse_thin_out(&tensors[i], argument->encoding, random_key(recipe->rules[i].key, 0));
        else if (argument_is(argument, PORT_DROPOUT_PROBABILITY))
            tensor_set(&tensors[i], 0, (double)dropout->probability);
        else if (argument_is(argument, PORT_DROPOUT_SEED))
            set_words(&tensors[i], vary(recipe, round - moves_offset, dropout->seed, i));
        else if (argument_is(argument, PORT_DROPOUT_OFFSET))
            set_words(&tensors[i], moves_offset ? vary(recipe, round, dropout->offset, i)
                                                : (uint64_t)dropout->offset);
        else if (argument_is(argument, PORT_ROUNDING_SEED))
            set_words(&tensors[i], vary(recipe, round, recipe->problem->rounding.seed, i));
    }
}

static void sum_groups(const struct tensor *whole, struct tensor *sums) {
    const int64_t count = shape_count(&whole->shape);
    memset(sums->data, 0, tensor_bytes(sums));
    if (!count)
        return;
    const struct broadcast groups = broadcast_over(sums, &sums->shape, &whole->shape);
    for (int64_t i = 0; i < count; i++) {
        const int64_t group = broadcast_source(&groups, i);
        tensor_set(sums, group, tensor_get(sums, group) + tensor_get(whole, i));
    }
}

bool companions_derive(const struct signature *signature, int place, bool is_given,
                       struct tensor *tensors, struct error *error) {
    const struct argument *argument = &signature->at[place];
    struct tensor *tensor = &tensors[place];
    if (argument->encoding.kind == ENCODING_PACKED)
        return sparse_encode(argument, tensor, 0, NULL, error);
    const bool is_part = argument_is(argument, PORT_SPARSE_PART);
    if (!is_part && !argument_is(argument, PORT_REDUCTIONS))
        return true;
    const struct argument *whole =
        is_part ? companions_whole_of(signature, argument)
                : signature_quantized(signature, (enum quantized)argument->index);
    const size_t bytes = tensor_bytes(tensor);
    void *theirs = is_given ? memcpy(memory_new(bytes + 1, 1), tensor->data, bytes) : NULL;
    bool ok = true;
    if (is_part)
        ok = sparse_encode(whole, &tensors[whole - signature->at], argument->index % SPARSE_PARTS,
                           tensor, error);
    else
        sum_groups(&tensors[whole - signature->at], tensor);
    if (ok && theirs && memcmp(theirs, tensor->data, bytes) != 0)
        ok = FAIL(error, "%s.npy does not follow from %s; without that file it is computed",
                  argument->name, whole->name);
    free(theirs);
    return ok;
}
