#include "ops/sdpa/mistakes.h"

// A row for each size of block, whose number stands between the two parts of the advice.
// clang-format off
#define FOR_BLOCKS(first, name, before, after, is_loose)                                           \
    [first] = {name, before "8" after, is_loose}, {name, before "16" after, is_loose},             \
    {name, before "32" after, is_loose}, {name, before "64" after, is_loose},                      \
    {name, before "128" after, is_loose}, {name, before "256" after, is_loose},                    \
    {name, before "512" after, is_loose}

#define SUBTRACT_MAXIMUM "The exponentials overflow or vanish; subtract each row's maximum first."
#define START_BELOW \
    "A row of low scores vanishes, as if a 0 were among them; start its maximum at -inf."
#define ONE_FEWER "The causal mask is off by one: each query loses the last key that it should see."
#define SCALE_SCORES ", and rounded to their type; scale the scores, or state --scores-dt."
#define KEEP_SCORES "; keep the scores in f32, or state their type with --scores-dt."

const struct mistake sdpa_mistakes[] = {
    [SDPA_SEES_ONE_MORE] = {"wrong-mask",
        "The causal mask is off by one: each query sees the first key that should be hidden."},
    [SDPA_SEES_ONE_FEWER] = {"wrong-mask", ONE_FEWER},
    [SDPA_OTHER_CORNER] = {"wrong-mask",
        "The causal mask starts from the other corner. From the top left, query i sees the keys up "
        "to i; from the bottom right, up to i + keys - queries, which is all for one query."},
    [SDPA_MASK_OF_FIRST_BATCH] = {"wrong-mask",
        "Every batch gets the mask of the first; check the mask's stride along the batch."},
    [SDPA_MASK_OF_FIRST_HEAD] = {"wrong-mask",
        "Every head gets the mask of the first; check the mask's stride along the heads."},
    [SDPA_MASK_OF_FIRST_QUERY] = {"wrong-mask",
        "Every query gets the mask's first row; check the mask's stride along the queries."},
    [SDPA_MASK_OF_KV_HEAD] = {"wrong-mask",
        "The mask is indexed by the head of the keys; use that of the queries."},
    [SDPA_MASK_BY_FLAT_HEAD] = {"wrong-mask",
        "The mask is indexed by batch * heads + head, though it is broadcast along the heads."},
    [SDPA_MASK_TRANSPOSED] = {"wrong-mask",
        "The mask is read transposed; its rows are the queries."},
    [SDPA_MASK_ONE_LATE] = {"wrong-mask", "Each key gets the mask's entry for the key after it."},
    [SDPA_MASK_ONE_EARLY] = {"wrong-mask", "Each key gets the mask's entry for the key before it."},
    [SDPA_MASK_INVERTED] = {"wrong-mask", "The mask is inverted: it keeps what it should hide."},
    [SDPA_MASK_AS_BOOLEANS] = {"wrong-mask",
        "The mask only hides keys; its finite values must be added to the scores too."},
    [SDPA_MASK_TWICE] = {"wrong-mask", "The mask is added twice."},
    [SDPA_MASK_WITHOUT_LOG2E] = {"wrong-mask",
        "The kernel takes powers of 2, but has not multiplied the mask by log2(e)."},
    [SDPA_OTHER_TRIANGLE] = {"wrong-mask",
        "The causal mask keeps the other triangle: the keys from the diagonal on."},
    [SDPA_HIDDEN_SCORE_IS_ZERO] = {"wrong-mask",
        "A hidden key gets a score of 0, and so still counts; give it -inf."},

    [SDPA_HEADS_INTERLEAVED] = {"wrong-head",
        "Head h reads the keys and values of head h % kv_heads; it must read those of "
        "h / (heads / kv_heads)."},
    [SDPA_FIRST_KV_HEAD] = {"wrong-head", "Every head reads the keys and values of the first."},
    [SDPA_FIRST_BATCH] = {"wrong-head", "Every batch reads the keys and values of the first."},

    [SDPA_SCALE_WITHOUT_ROOT] = {"wrong-scale",
        "The scores are scaled by 1/d in place of 1/sqrt(d), or by that twice."},
    [SDPA_SCALE_SQUARED] = {"wrong-scale", "The scores are scaled twice."},
    [SDPA_SCALE_MISSING] = {"wrong-scale", "The scores are not scaled."},
    [SDPA_SCALE_INVERTED] = {"wrong-scale",
        "The scale is inverted: the kernel multiplies where it should divide, or the reverse."},
    [SDPA_SCALE_OF_VALUE_SIZE] = {"wrong-scale",
        "The scores are scaled by the head size of the values; use that of the queries and keys."},
    [SDPA_SCALE_OF_HEAD_SIZE] = {"wrong-scale",
        "The scores are scaled by 1/sqrt(d), whatever scale the kernel is given."},
    [SDPA_SCALE_WITHOUT_LOG2E] = {"wrong-scale",
        "The kernel takes powers of 2, but has not multiplied the scores by log2(e)."},
    [SDPA_SCALE_WITH_LOG2E] = {"wrong-scale",
        "The scores are multiplied by log2(e) once too often, or go to exp in place of exp2."},
    [SDPA_SCALE_AFTER_MASK] = {"wrong-scale",
        "The mask is scaled with the scores; add it after the scale."},

    [SDPA_NO_MAXIMUM] = {"exp-overflow", SUBTRACT_MAXIMUM},
    [SDPA_NO_MAXIMUM_GIVES_ZERO] = {"exp-overflow", SUBTRACT_MAXIMUM},
    [SDPA_MAXIMUM_FROM_ZERO] = {"exp-overflow", START_BELOW},
    [SDPA_MAXIMUM_FROM_ZERO_GIVES_ZERO] = {"exp-overflow", START_BELOW},
    [SDPA_EMPTY_ROW_IS_NAN] = {"masked-row",
        "A query that sees no key gives NaN; give zeros, or state --alg=SOFTMAX."},

    [SDPA_PRODUCTS_IN_BF16] = {"reduced-precision",
        "The products of queries and keys are rounded to bf16" KEEP_SCORES},
    [SDPA_SCORES_IN_BF16] = {"reduced-precision", "The scores are rounded to bf16" KEEP_SCORES},
    [SDPA_BOTH_IN_BF16] = {"reduced-precision",
        "The scores are rounded to bf16 before and after the scale" KEEP_SCORES},
    [SDPA_PRODUCTS_IN_F16] = {"reduced-precision",
        "The products of queries and keys are rounded to f16" KEEP_SCORES},
    [SDPA_SCORES_IN_F16] = {"reduced-precision", "The scores are rounded to f16" KEEP_SCORES},
    [SDPA_BOTH_IN_F16] = {"reduced-precision",
        "The scores are rounded to f16 before and after the scale" KEEP_SCORES},
    [SDPA_SCALE_IN_QUERY] = {"reduced-precision",
        "The queries are multiplied by the scale" SCALE_SCORES},
    [SDPA_BINARY_SCALE_IN_QUERY] = {"reduced-precision",
        "The queries are multiplied by the scale and log2(e)" SCALE_SCORES},
    [SDPA_PROBABILITIES_IN_BF16] = {"reduced-precision",
        "The probabilities are rounded to bf16; keep them as wide as the values."},
    [SDPA_PROBABILITIES_IN_F16] = {"reduced-precision",
        "The probabilities are rounded to f16; keep them as wide as the values."},

    FOR_BLOCKS(SDPA_SUM_NOT_RESCALED, "not-rescaled", "When a block of ",
        " keys raises the maximum, the running sum is not multiplied by exp(old - new).", false),
    FOR_BLOCKS(SDPA_OUTPUT_NOT_RESCALED, "not-rescaled", "When a block of ",
        " keys raises the maximum, the running output is not multiplied by exp(old - new).", false),
    FOR_BLOCKS(SDPA_NOTHING_RESCALED, "not-rescaled", "When a block of ",
        " keys raises the maximum, neither sum nor output is multiplied by exp(old - new).", false),
    FOR_BLOCKS(SDPA_PADDING_COUNTED, "padding-counted", "The keys are padded to a multiple of ",
        ", and the padding counts with a score of 0; mask it with -inf.", false),

    [SDPA_MASK_IGNORED] = {"mask-ignored", "The mask has no effect.", true},
    [SDPA_HIDDEN_BLOCK_IS_NAN] = {"masked-row",
        "A query whose first block of keys is all hidden gives NaN; while the running maximum is "
        "-inf, exp(-inf - maximum) must count as 0.", true},
    [SDPA_SEES_ONE_FEWER_GIVES_NAN] = {"wrong-mask", ONE_FEWER, true},
    [SDPA_FIRST_KEY_UNMASKED] = {"wrong-mask", "The first key gets no mask.", true},
    [SDPA_LAST_KEY_UNMASKED] = {"wrong-mask", "The last key gets no mask.", true},
    [SDPA_LOSES_LAST_KEY] = {"lost-tail",
        "The last key is left out; check the end of that loop.", true},
    [SDPA_LOSES_FIRST_KEY] = {"lost-term", "The first key is left out.", true},
    FOR_BLOCKS(SDPA_LOSES_LAST_BLOCK, "lost-tail", "The last block of up to ",
        " keys is left out; check the end of that loop.", true),
    FOR_BLOCKS(SDPA_MASKS_WHOLE_BLOCKS, "wrong-mask", "The causal mask only skips whole blocks of ",
        " keys; mask the block on the diagonal key by key.", true),
    FOR_BLOCKS(SDPA_TAIL_UNMASKED, "wrong-mask", "The keys after the last whole block of ",
        " get no mask.", true),

    [SDPA_ANY_DIAGONAL] = {"wrong-mask",
        "The causal mask's diagonal is moved by several keys; check its offset.", true},
    [SDPA_ANY_TAIL] = {"lost-tail",
        "The last keys are left out, in all heads or some; check the end of that loop.", true},
    [SDPA_SOME_OFF_BY_ONE] = {"wrong-mask",
        "The causal mask is off by one for some queries; check it at the edges of tiles.", true},
    [SDPA_ANY_CAUSAL_ENDS] = {"wrong-mask",
        "The causal mask ends at the wrong key for some queries; check that it uses each query's "
        "place in its own sequence, and not in a tile or a group of heads.", true},
    [SDPA_ANY_KV_HEAD] = {"wrong-head",
        "Some heads read the keys and values of another head or batch; head h must read those of "
        "h / (heads / kv_heads).", true},
    [SDPA_ANY_KEY_HEAD] = {"wrong-head",
        "Some heads read the keys of another head or batch, though their own values.", true},
    [SDPA_ANY_VALUE_HEAD] = {"wrong-head",
        "Some heads read the values of another head or batch, though their own keys.", true},
    [SDPA_ANY_QUERY_HEAD] = {"wrong-head",
        "Some heads read the queries of another head or batch.", true},
    [SDPA_ANY_WHOLE_HEAD] = {"wrong-head",
        "Some heads get the results of another head or batch.", true},
    [SDPA_ANY_SCALE] = {"wrong-scale",
        "All scores are multiplied by another factor than the case's scale.", true},

    [SDPA_LEAVES_GRADIENT_UNSCALED] = {"wrong-scale",
        "This gradient lacks the scale, which belongs in both diff_query and diff_key."},
    [SDPA_LOSES_CORRECTION] = {"lost-correction",
        "The softmax's gradient lacks its second term; subtract each query's sum of diff_dst * dst."},
    [SDPA_READS_FIRST_STATS] = {"wrong-stats", "Every head reads the statistics of the first."},
    [SDPA_TAKES_STATS_FOR_BINARY] = {"wrong-stats",
        "The statistics are natural logarithms; multiply them by log2(e) before they go to exp2."},
    [SDPA_LOSES_LAST_HEAD] = {"lost-head",
        "The last of the heads that share a key and a value is missing from their sum."},
    [SDPA_KEEPS_FIRST_HEAD] = {"lost-head",
        "Of the heads that share a key and a value, only the first counts; sum them all."},
    [SDPA_KEEPS_LAST_HEAD] = {"lost-head",
        "The heads that share a key and a value overwrite each other's gradient; sum them."},
    [SDPA_AVERAGES_HEADS] = {"wrong-scale",
        "The heads that share a key and a value are averaged; sum them."},
    [SDPA_LOSES_LAST_QUERY] = {"lost-tail",
        "The last query is left out; check the end of that loop.", true},
    FOR_BLOCKS(SDPA_LOSES_LAST_QUERIES, "lost-tail", "The last block of up to ",
        " queries is left out; check the end of that loop.", true),
    {0},
};
// clang-format on
