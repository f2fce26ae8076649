// The changes that may get attention fused, or get it a kernel that works head by head.
#include <omp.h>

#include "ops/sdpa/sdpa.h"
#include "problem/editor.h"

enum {
    FAMILY_MASK = FAMILY_BROADCAST,
    FAMILY_THREADS = FAMILY_NATIVE,
    FAMILY_SOFTMAX = FAMILY_PADDING
};

static struct sdpa_params *edit_params(struct editor *editor) {
    return MUTABLE_PARAMS_OF(editor_edit(editor), sdpa_params);
}

static void suggest_layouts(struct editor *editor) {
    static const struct {
        enum sdpa_tensor tensor;
        const char *tag, *summary;
    } rows[] = {
        {SDPA_QUERY, "abx", "the query in plain row-major order"},
        {SDPA_KEY, "abdc", "the elements of each key together"},
        {SDPA_KEY, "abx", "the keys transposed in memory"},
        {SDPA_VALUE, "abx", "the value in plain row-major order"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        struct sdpa_params *params = edit_params(editor);
        text_copy(params->tags[rows[i].tensor].text, TAG_SIZE, rows[i].tag);
        params->strides[rows[i].tensor] = (struct shape){0};
        editor_offer(editor, EFFECT_NONE, FAMILY_ATTRIBUTE + (int)rows[i].tensor, "%s",
                     rows[i].summary);
    }
}

// oneDNN gives each thread whole heads only if there are more than two for each.
static void suggest_threads(struct editor *editor) {
    const struct problem *original = editor->original;
    const struct sdpa_geometry geometry = sdpa_geometry(original);
    const int given = original->creation_threads ? original->creation_threads
                                                 : original->settings.environment.threads;
    const int64_t threads = (geometry.batch * geometry.heads - 1) / 2;
    if (original->settings.environment.engine.kind != ENGINE_CPU || threads < 1 ||
        threads >= (given ? given : omp_get_max_threads()))
        return;
    editor_edit(editor)->creation_threads = (int)threads;
    editor->edited.execution_threads = (int)threads;
    editor_offer(editor, EFFECT_NONE, FAMILY_THREADS,
                 "on %d thread%s, since batch x heads must be more than twice their number",
                 (int)threads, threads == 1 ? "" : "s");
}

static void suggest_masks(struct editor *editor) {
    const struct sdpa_geometry geometry = sdpa_geometry(editor->original);
    const struct sdpa_params *params = sdpa_params(editor->original);
    if (geometry.is_causal && geometry.diagonal >= geometry.keys - 1) {
        edit_params(editor)->mask = SDPA_MASK_NONE;
        editor_offer(editor, EFFECT_NONE, FAMILY_MASK, "without the mask, which hides no key");
    }
    if (geometry.is_causal || params->mask == SDPA_MASK_SELECT) {
        edit_params(editor)->mask = geometry.is_causal ? SDPA_MASK_BUFFER_2D : SDPA_MASK_BUFFER;
        editor_offer(editor, EFFECT_PADDED, FAMILY_MASK,
                     "the mask as a buffer of zeros and minus infinities");
    }
    if (sdpa_is_training(editor->original)) {
        edit_params(editor)->softmax = SDPA_PLAIN_SOFTMAX;
        editor_offer(editor, params->mask == SDPA_MASK_NONE ? EFFECT_NONE : EFFECT_ATTRIBUTE,
                     FAMILY_SOFTMAX, "a softmax that gives NaN for a query that sees no key");
    }
}

static void set_plain_type(struct sdpa_params *params, enum sdpa_tensor tensor, enum dtype dtype) {
    params->dtypes[tensor] = dtype;
    if (tensor != SDPA_DST)
        params->scales[tensor] = params->zero_points[tensor] = (struct quantization_entry){0};
}

static void suggest_types(struct editor *editor) {
    const struct sdpa_params *original = sdpa_params(editor->original);
    const enum dtype query = original->dtypes[SDPA_QUERY];
    struct sdpa_params *params = edit_params(editor);
    for (enum sdpa_tensor tensor = SDPA_KEY; tensor <= SDPA_VALUE; tensor++) {
        if (params->scales[tensor].mask.policy)
            params->scales[tensor].dtype = query;
    }
    editor_offer(editor, EFFECT_TYPE, FAMILY_TYPE + 1, "the scales in the query's type, %s",
                 dtype_name(query));
    set_plain_type(edit_params(editor), SDPA_KEY, query);
    set_plain_type(params, SDPA_VALUE, query);
    editor_offer(editor, query == DTYPE_F32 ? EFFECT_PADDED : EFFECT_TYPE, FAMILY_TYPE + 1,
                 "the keys and values in the query's type, %s", dtype_name(query));
    edit_params(editor)->scores_dtype = DTYPE_F32;
    editor_offer(editor, EFFECT_TYPE, FAMILY_TYPE + 2, "the scores in f32");
    edit_params(editor)->dtypes[SDPA_DST] = query;
    editor_offer(editor, EFFECT_TYPE, FAMILY_TYPE + 3, "dst in the query's type, %s",
                 dtype_name(query));
    for (int i = 0; i < 2; i++) {
        const enum dtype dtype = i ? DTYPE_BF16 : DTYPE_F32;
        edit_params(editor)->scores_dtype = DTYPE_F32;
        params->mask_dtype = DTYPE_F32;
        for (enum sdpa_tensor tensor = 0; tensor < SDPA_TENSORS; tensor++)
            set_plain_type(params, tensor, dtype);
        editor_offer(editor, EFFECT_TYPE, FAMILY_TYPE, "computed in %s", dtype_name(dtype));
    }
}

void sdpa_suggest(struct editor *editor) {
    editor_offer_option(editor, "fuse", "true", EFFECT_NONE, "fused");
    suggest_threads(editor);
    suggest_masks(editor);
    suggest_layouts(editor);
    suggest_types(editor);
}
