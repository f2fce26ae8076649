// A logged call of attention as a case. log/attention.h has the lines that come here.
#include "log/translation.h"
#include "ops/sdpa/sdpa.h"

// The tag that gives a tensor these strides, among those of frameworks; or NULL.
static const char *tag_of_strides(const struct shape *shape, const struct shape *strides) {
    static const char *const tags[] = {"abcd", "abdc", "acbd", "adbc", "cabd", "dabc"};
    for (int i = 0; shape_is_addressable(shape) && i < COUNT_OF(tags); i++) {
        bool fits = true;
        int64_t stride = 1;
        for (int place = SDPA_RANK - 1; place >= 0; place--) {
            const int axis = tags[i][place] - 'a';
            fits = fits && (shape->dims[axis] == 1 || strides->dims[axis] == stride);
            stride *= shape->dims[axis];
        }
        if (fits)
            return tags[i];
    }
    return NULL;
}

static bool read_layout(struct translation *work, const struct logged_tensor *logged,
                        enum sdpa_tensor tensor) {
    static const char *const options[] = {"qtag", "ktag", "vtag", "dtag"};
    struct sdpa_params *params = MUTABLE_PARAMS_OF(&work->problem, sdpa_params);
    const struct shape shape = sdpa_shape(&work->problem, tensor);
    struct shape strides = {0};
    if (logged->has_offset)
        translation_assume(work, ASSUMED_DENSE);
    if (*logged->strides &&
        (!shape_parse(logged->strides, &strides, work->error) || strides.rank != SDPA_RANK))
        return DAMAGED(work, "the strides of %.20s are not four numbers", logged->name);
    const char *tag = strides.rank ? tag_of_strides(&shape, &strides) : logged->tag;
    if (!tag)
        params->strides[tensor] = strides;
    return !tag || !*tag || strcmp(tag, "abcd") == 0 || translation_set(work, options[tensor], tag);
}

// Lines before oneDNN 3.9 lack dst, which then is like the query.
static bool read_tensors(struct translation *work) {
    static const char *const names[] = {"query", "key", "val", "dst"};
    struct sdpa_params *params = MUTABLE_PARAMS_OF(&work->problem, sdpa_params);
    for (enum sdpa_tensor tensor = 0; tensor < SDPA_TENSORS; tensor++) {
        const struct logged_tensor *logged = tensors_find(&work->tensors, names[tensor], 0);
        if (!logged && tensor == SDPA_DST)
            params->dtypes[tensor] = params->dtypes[SDPA_QUERY];
        else if (!logged)
            return DAMAGED(work, "it has no memory descriptor for %s", names[tensor]);
        else if (!dtype_parse(logged->dtype, &params->dtypes[tensor], work->error) ||
                 !read_layout(work, logged, tensor))
            return false;
    }
    return true;
}

// The mask's sizes are "1d", "2d" or its whole shape.
static bool read_mask_dims(struct translation *work, const char *sizes) {
    struct sdpa_params *params = MUTABLE_PARAMS_OF(&work->problem, sdpa_params);
    const struct shape *query = &work->problem.shapes[0];
    struct shape shape = {SDPA_RANK, {1, 1, strcmp(sizes, "1d") == 0 ? 1 : 2, 2}};
    if (*sizes && !text_ends_with(sizes, "d")) {
        if (!shape_parse(sizes, &shape, work->error) || shape.rank != SDPA_RANK)
            return DAMAGED(work, "'%.60s' is not the shape of a mask", sizes);
    } else if (shape_count_between(query, 0, 2) > 1) {
        translation_assume(work, ASSUMED_MASK_SHAPE);
    }
    params->mask_dims = 0;
    for (int axis = 0; axis < SDPA_RANK; axis++)
        params->mask_dims |= (shape.dims[axis] != 1) << axis;
    return true;
}

static bool read_mask(struct translation *work) {
    struct sdpa_params *params = MUTABLE_PARAMS_OF(&work->problem, sdpa_params);
    const struct logged_tensor *mask = tensors_find(&work->tensors, "msk", 0);
    const struct auxiliary kind = translation_auxiliary(work, "msk:");
    if (text_starts_with(kind.text, "causal"))
        params->mask = strstr(kind.text, "bottom") ? SDPA_MASK_BOTTOM_RIGHT : SDPA_MASK_TOP_LEFT;
    if (!mask || params->mask)
        return true;
    const bool selects = strcmp(mask->dtype, "boolean") == 0;
    params->mask = selects ? SDPA_MASK_SELECT : SDPA_MASK_BUFFER;
    return read_mask_dims(work, kind.text) &&
           (selects || translation_set(work, "mdt", mask->dtype));
}

// The lines that name the softmax also name the scale, if there is one.
static bool read_scale(struct translation *work) {
    struct auxiliary scale = translation_auxiliary(work, "scl:");
    const bool names_softmax = *translation_auxiliary(work, "alg:").text;
    scale.text[strcspn(scale.text, ":")] = '\0';
    return (!names_softmax || translation_set_algorithm(work)) &&
           translation_set(work, "scale", *scale.text || !names_softmax ? scale.text : "none");
}

bool sdpa_from_log(struct translation *work) {
    const char *direction = record_direction(work->record);
    if (work->record->is_partition)
        translation_assume(work, ASSUMED_ATTENTION);
    return translation_set_descriptor(work, work->record->fields[FIELD_PROBLEM]) &&
           translation_set(work, "dir", *direction == 'B' ? "BWD_D" : direction) &&
           read_tensors(work) && read_mask(work) && read_scale(work);
}
