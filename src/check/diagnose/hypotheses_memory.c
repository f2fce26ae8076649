// Mistakes about what lies where in a buffer, and about whose data it holds.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "check/buffers.h"
#include "check/diagnose/diagnose.h"
#include "check/diagnose/hypothesis.h"
#include "tensor/pack.h"

enum misplacement { NIBBLES_SWAPPED, GAPS_IGNORED, ROW_MAJOR, MISPLACEMENT_COUNT };

static const struct {
    const char *name, *how;
} misplacements[MISPLACEMENT_COUNT] = {
    {"swapped-nibbles", " has the two halves of each byte swapped; the first of two 4-bit "
                        "neighbours is the low half"},
    {"strides-ignored", " is taken to be dense, but its rows have gaps; follow its strides"},
    {"strides-ignored", " is taken to be row-major, but it has another layout; follow its strides"},
};

static bool extract_swapped(const struct buffer *buffer, const struct layout *layout,
                            struct tensor *tensor) {
    unsigned char *bytes = memory_new(buffer->bytes + 1, 1);
    for (size_t i = 0; i < buffer->bytes; i++)
        bytes[i] = (unsigned char)(buffer->data[i] << 4 | buffer->data[i] >> 4);
    pack_extract(bytes, layout, tensor);
    free(bytes);
    return true;
}

// Fills `tensor` with what a kernel that makes the mistake takes the buffer to hold. False if the
// mistake does not apply.
static bool extract_misplaced(const struct trial *trial, int place, enum misplacement mistake,
                              struct tensor *tensor) {
    const struct layout *layout = &trial->layouts[place];
    const struct buffer *buffer = &trial->buffers[place];
    if (mistake == NIBBLES_SWAPPED)
        return dtype_info(layout->dtype)->bits == 4 && extract_swapped(buffer, layout, tensor);
    if (mistake == GAPS_IGNORED && (layout->block_count || !layout_has_gaps(layout)))
        return false;
    const struct tag order = layout_tag(layout);
    const struct layout assumed = mistake == ROW_MAJOR
                                      ? layout_dense(layout->dtype, &layout->shape)
                                      : layout_plain(layout->dtype, &layout->shape, &order);
    if (layout_equal(&assumed, layout) || assumed.bytes > buffer->bytes)
        return false;
    pack_extract(buffer->data, &assumed, tensor);
    return true;
}

static bool make_like(const struct trial *trial, int place, struct tensor *tensor) {
    const struct tensor *real = &trial->tensors[place];
    return buffers_has_buffer(trial, place) && !trial->layouts[place].is_opaque &&
           shape_count(&real->shape) > 1 && tensor_create(tensor, real->dtype, &real->shape);
}

bool diagnose_output_layout(const struct trial *trial, const struct failure *failure,
                            struct check_result *check) {
    struct tensor tensor;
    // With few outputs, another order can be right by chance.
    if (failure->judgement->tally.errors < 4 || !make_like(trial, failure->output, &tensor))
        return false;
    for (enum misplacement i = 0; i < MISPLACEMENT_COUNT && !*check->diagnosis; i++) {
        struct judgement judgement = {0};
        char advice[sizeof check->advice];
        if (!extract_misplaced(trial, failure->output, i, &tensor))
            continue;
        judge_output(failure->reference, &tensor, 0, REFERENCE_FAST, &judgement);
        text_format(advice, sizeof advice, "%s%s.", trial->signature.at[failure->output].name,
                    misplacements[i].how);
        if (!judgement.tally.errors)
            check_result_diagnose(check, misplacements[i].name, advice);
        judge_free(&judgement);
    }
    tensor_free(&tensor);
    return *check->diagnosis;
}

void hypotheses_on_memory(struct diagnosis *diagnosis) {
    const struct trial *trial = diagnosis->trial;
    for (int place = 0; place < trial->signature.count; place++) {
        struct tensor tensor;
        if (trial->signature.at[place].is_output || !make_like(trial, place, &tensor))
            continue;
        for (enum misplacement i = 0; i < MISPLACEMENT_COUNT; i++) {
            if (extract_misplaced(trial, place, i, &tensor))
                diagnosis_try_tensor(diagnosis, place, &tensor, misplacements[i].name,
                                     misplacements[i].how);
        }
        tensor_free(&tensor);
    }
}

// This finds what a library keeps for longer than one primitive, which no new primitive shows.
void hypotheses_on_history(struct diagnosis *diagnosis) {
    static const char advice[] = " is still that of the first execution; read it anew each time";
    const struct trial *trial = diagnosis->trial;
    const struct signature *signature = &trial->signature;
    struct tensor *first = memory_new((size_t)signature->count, sizeof *first);
    struct recipe recipe = {0};
    // Other data changes most outputs, and a few that are all alike would fit by chance.
    const struct tally *tally = &diagnosis->judgement->tally;
    bool can_try =
        trial->recipe.pass != PASS_MAIN &&
        (2 * tally->errors >= tally->total || (tally->errors >= 4 && tally->least < tally->most));
    for (int i = 0; can_try && i < signature->count; i++)
        can_try = tensor_create(&first[i], signature->at[i].dtype, &signature->at[i].shape);
    if (can_try) {
        recipe_make(trial->problem, signature, trial->limits, PASS_MAIN, &recipe);
        recipe_fill(&recipe, signature, NULL, first);
        diagnosis_try_tensors(diagnosis, first, "stale-state", "Every input", advice);
    }
    for (int i = 0; can_try && i < signature->count; i++) {
        if (!signature->at[i].is_output && !argument_is(&signature->at[i], PORT_INTERMEDIATE))
            diagnosis_try_tensor(diagnosis, i, &first[i], "stale-state", advice);
    }
    for (int i = 0; i < signature->count; i++)
        tensor_free(&first[i]);
    recipe_free(&recipe);
    free(first);
}
