#include "problem/signature.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "problem/op.h"
#include "tensor/layout.h"

void signature_free(struct signature *signature) {
    if (signature->graph)
        signature->release_graph(signature->graph);
    free(signature->at);
    *signature = (struct signature){0};
}

void signature_reserve(struct signature *signature, int count) {
    signature->capacity += count;
    signature->at =
        memory_resize(signature->at, (size_t)signature->capacity, sizeof *signature->at);
}

int signature_find(const struct signature *signature, const char *port, int index) {
    for (int i = 0; i < signature->count; i++) {
        if (signature->at[i].index == index && argument_is(&signature->at[i], port))
            return i;
    }
    return -1;
}

const struct argument *signature_get(const struct signature *signature, const char *port,
                                     int index) {
    const int place = signature_find(signature, port, index);
    return place < 0 ? NULL : &signature->at[place];
}

const struct argument *signature_output(const struct signature *signature) {
    int place = 0;
    while (place + 1 < signature->count && !signature->at[place].is_output)
        place++;
    return &signature->at[place];
}

int signature_first_output(const struct signature *signature) {
    return (int)(signature_output(signature) - signature->at);
}

int signature_old_contents(const struct signature *signature) {
    for (int i = 0; i < signature->count; i++) {
        if (signature->at[i].is_overwritten || argument_is(&signature->at[i], PORT_OLD_DST))
            return i;
    }
    return -1;
}

struct argument *signature_add(struct signature *signature, const char *port, enum use use,
                               enum dtype dtype, const struct shape *shape) {
    const struct port *known = port_find(signature->ports, port);
    if (!known)
        error_internal("an op declares %s, which is not among its ports", port);
    if (signature->count == signature->capacity)
        error_internal("an op declares more than the %d tensors that it has room for",
                       signature->capacity);
    struct argument *argument = &signature->at[signature->count++];
    *argument = (struct argument){.port = known,
                                  .dtype = dtype,
                                  .shape = *shape,
                                  .tag = {"any"},
                                  .is_output = use == USE_WRITTEN,
                                  .is_overwritten = use == USE_OVERWRITTEN};
    if (!argument_has(argument, PORT_IS_MANY)) {
        text_copy(argument->name, sizeof argument->name, port);
        return argument;
    }
    for (const struct argument *other = signature->at; other < argument; other++)
        argument->index += other->port == known;
    text_format(argument->name, sizeof argument->name, "%s%d", port, argument->index);
    return argument;
}

bool signature_strides_can_be_written(const struct shape *shape, const struct shape *strides) {
    for (int axis = 0; axis < strides->rank; axis++) {
        if (strides->dims[axis] == 0 && shape->dims[axis] > 1)
            return false;
    }
    return true;
}

bool signature_set_layout(struct argument *argument, const struct tag *tag,
                          const struct shape *strides, struct error *error) {
    static const struct shape none;
    strides = strides ? strides : &none;
    if (!shape_is_addressable(&argument->shape))
        return FAIL(error, "%s, %s, has too many elements to address", argument->name,
                    shape_text(&argument->shape).text);
    if (!tag_resolve(tag, (int)argument->shape.rank, &argument->tag, error) ||
        (strides->rank && !layout_check_strides(&argument->shape, strides, error)))
        return FAIL_IN(error, "%s, %s", argument->name, shape_text(&argument->shape).text);
    argument->strides = *strides;
    return !argument->is_output || signature_strides_can_be_written(&argument->shape, strides) ||
           FAIL(error, "%s is written, so none of its strides can be 0", argument->name);
}

bool signature_add_main(struct signature *signature, const struct problem *problem,
                        const char *port, enum use use, enum main_tensor tensor,
                        const struct shape *shape, struct error *error) {
    struct argument *argument = signature_add(signature, port, use, problem->dtypes[tensor], shape);
    // Those two are the tags that drivers have by default.
    if (problem->strides[tensor].rank && !tag_is_any(&problem->tags[tensor]) &&
        strcmp(problem->tags[tensor].text, "abx") != 0)
        return FAIL(error, "%s has both a tag and --strides; give one", argument->name);
    return signature_set_layout(argument, &problem->tags[tensor], &problem->strides[tensor], error);
}

// Groups make one value serve several neighbours along the last two dimensions.
static bool divide_into_groups(struct argument *argument, const int64_t groups[2],
                               struct error *error) {
    for (int64_t i = 0, axis = argument->shape.rank - 2; groups[0] && i < 2; i++, axis++) {
        if (axis < 0 || !(argument->mask >> axis & 1))
            continue;
        if (argument->shape.dims[axis] % groups[i])
            return FAIL(error,
                        "%s: dimension %" PRId64 " is %" PRId64 ", which groups of %" PRId64
                        " do not divide",
                        argument->name, axis, argument->shape.dims[axis], groups[i]);
        argument->shape.dims[axis] /= groups[i];
    }
    return true;
}

struct policy_masks signature_plain_masks(void) {
    struct policy_masks masks;
    for (int i = 0; i < QUANTIZED_COUNT; i++) {
        masks.per_oc[i] = 2;
        masks.per_ocic[i] = 3;
    }
    return masks;
}

const struct argument *signature_quantized(const struct signature *signature,
                                           enum quantized tensor) {
    static const char *const ports[QUANTIZED_COUNT][3] = {
        [QUANTIZED_SRC] = {PORT_SRC, PORT_DIFF_SRC, PORT_SRC},
        [QUANTIZED_SRC1] = {PORT_SRC1, PORT_SRC1, PORT_SRC1},
        [QUANTIZED_DST] = {PORT_INTERMEDIATE, PORT_DST, PORT_DIFF_DST},
        [QUANTIZED_WEI] = {PORT_WEI, PORT_DIFF_WEI, PORT_WEI},
        [QUANTIZED_DW_DST] = {PORT_DST, PORT_DST, PORT_DST},
        [QUANTIZED_DW_WEI] = {PORT_DW_WEI, PORT_DW_WEI, PORT_DW_WEI},
    };
    const struct argument *found = NULL;
    for (int i = 0; !found && i < 3; i++)
        found = signature_get(signature, ports[tensor][i], 0);
    return tensor == QUANTIZED_DW_DST && !signature_get(signature, PORT_DW_WEI, 0) ? NULL : found;
}

static bool add_quantization(struct signature *signature, const struct problem *problem,
                             const char *port, const struct policy_masks *masks,
                             struct error *error) {
    const struct {
        const struct quantization *set;
        const char *noun, *suffix;
    } kinds[] = {{&problem->scales, "scale", "scale"},
                 {&problem->zero_points, "zero point", "zero_point"},
                 {&problem->reductions, "precomputed reduction", "reductions"}};
    const int kind = port_is(port, PORT_SCALE) ? 0 : port_is(port, PORT_ZERO_POINT) ? 1 : 2;
    const struct quantization *set = kinds[kind].set;
    for (enum quantized tensor = 0; tensor < QUANTIZED_COUNT; tensor++) {
        const struct quantization_entry *entry = &set->of[tensor];
        const char *name = quantization_tensor_name(tensor);
        if (!quantization_has(set, tensor))
            continue;
        const struct argument *whole = signature_quantized(signature, tensor);
        if (!whole)
            return FAIL(error, "there is a %s for %s, but this %s has no such tensor",
                        kinds[kind].noun, name, problem->op->name);

        const int rank = (int)whole->shape.rank;
        const int mask =
            mask_bits(entry->mask, rank, masks->per_oc[tensor], masks->per_ocic[tensor]);
        const struct shape shape = shape_masked(&whole->shape, mask);
        const bool is_computed =
            port_is(port, PORT_SCALE) && tensor == QUANTIZED_DST && mask_is_dynamic(entry->mask);
        struct argument *argument = signature_add(
            signature, port, is_computed ? USE_WRITTEN : USE_READ, entry->dtype, &shape);
        if (is_computed)
            signature->reads_outputs = OUTPUTS_SHOW_CHOICES;
        text_format(argument->name, sizeof argument->name, "%s_%s", name, kinds[kind].suffix);
        argument->index = (int)tensor;
        argument->mask = mask;
        argument->quantization = *entry;
        argument->is_on_host = entry->mask.policy == POLICY_HOST_SCALAR;
        if (mask >> rank)
            return FAIL(error, "%s: mask %d names a dimension that %s, %s, does not have",
                        argument->name, mask, name, shape_text(&whole->shape).text);
        if (!divide_into_groups(argument, entry->groups, error) ||
            !tag_resolve(&(struct tag){"abx"}, rank, &argument->tag, error))
            return false;
    }
    return true;
}

bool signature_add_reductions(struct signature *signature, const struct problem *problem,
                              struct error *error) {
    const struct policy_masks plain = signature_plain_masks();
    return add_quantization(signature, problem, PORT_REDUCTIONS, &plain, error);
}

static bool add_operand(struct signature *signature, const struct post_op *post_op, int index,
                        const struct shape *dst, struct error *error) {
    const bool is_prelu = post_op->algorithm == ALG_PRELU;
    const int mask = mask_bits(post_op->mask, (int)dst->rank, 2, 3);
    const struct shape shape = shape_masked(dst, mask);
    struct argument *operand = signature_add(signature, PORT_OPERAND, USE_READ,
                                             is_prelu ? DTYPE_F32 : post_op->dtype, &shape);
    text_format(operand->name, sizeof operand->name, "post_op_%d", index);
    operand->index = index;
    operand->mask = mask & ((1 << dst->rank) - 1);

    if (post_op->algorithm == ALG_SELECT) {
        struct argument *condition =
            signature_add(signature, PORT_CONDITION, USE_READ, DTYPE_S8, dst);
        text_format(condition->name, sizeof condition->name, "post_op_%d_condition", index);
        condition->index = index;
    }
    // oneDNN fixes the layout of prelu's weights as channels-last.
    return signature_set_layout(operand, is_prelu ? &(struct tag){"axb"} : &post_op->tag,
                                &post_op->strides, error);
}

bool signature_add_attributes(struct signature *signature, const struct problem *problem,
                              const struct policy_masks *masks, struct error *error) {
    const struct policy_masks plain = signature_plain_masks();
    masks = masks ? masks : &plain;
    if (!add_quantization(signature, problem, PORT_SCALE, masks, error) ||
        !add_quantization(signature, problem, PORT_ZERO_POINT, masks, error))
        return false;
    const struct argument *intermediate = signature_get(signature, PORT_INTERMEDIATE, 0);
    const struct argument *dst = intermediate ? intermediate : signature_output(signature);
    const struct post_ops *post_ops = &problem->post_ops;
    for (int i = 0; i < post_ops->count; i++) {
        const struct post_op *post_op = &post_ops->at[i];
        if (post_op->algorithm == ALG_DEPTHWISE)
            dst = signature_output(signature);
        if (i == post_ops_find(post_ops, ALG_SUM))
            signature_add(signature, PORT_OLD_DST, USE_READ,
                          post_op->dtype ? post_op->dtype : dst->dtype, &dst->shape);
        if ((algorithm_is_binary(post_op->algorithm) || post_op->algorithm == ALG_PRELU) &&
            !add_operand(signature, post_op, i, &dst->shape, error))
            return false;
    }
    return true;
}

double signature_bytes(const struct signature *signature, bool outputs) {
    double bytes = 0;
    for (int i = 0; i < signature->count; i++) {
        const struct argument *argument = &signature->at[i];
        if (argument->is_output == outputs && !argument_is(argument, PORT_INTERMEDIATE) &&
            !argument_is_in_parts(argument))
            bytes += (double)shape_count(&argument->shape) * dtype_info(argument->dtype)->bits / 8;
    }
    return bytes;
}

int64_t signature_output_count(const struct signature *signature) {
    int64_t count = 0;
    for (int i = 0; i < signature->count; i++)
        count += signature->at[i].is_output ? shape_count(&signature->at[i].shape) : 0;
    return count;
}
