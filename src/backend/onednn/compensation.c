// A consumer's descriptor has a shape and a layout of the consumer's choice. In its serialised
// form, the bits that a plain twin lacks are those that ask for compensation. These are added to
// dst's own serialised descriptor, and the library's public queries must then confirm the result.
#include "backend/onednn/compensation.h"

#include <stdlib.h>

#include "backend/onednn/descriptor.h"
#include "backend/onednn/dispatch.h"
#include "backend/onednn/offer.h"
#include "base/memory.h"
#include "base/number.h"
#include "input/suite.h"
#include "problem/op.h"

// The primitives whose weights have compensation, by its mask.
static const char *const consumers[] = {
    [1] = "--conv --dir=FWD_I mb2ic128ih8oc128kh3ph1",
    [2] = "--matmul 128x128:128x128",
    [3] = "--conv --dir=FWD_I g2mb2ic256ih8oc256kh3ph1",
    [5] = "--matmul 2x128x128:2x128x128",
};

struct blob {
    uint32_t *words;
    size_t count;
};

static struct blob serialise(const struct api *api, const_dnnl_memory_desc_t descriptor) {
    size_t size = 0;
    api->memory_desc_get_blob(NULL, &size, descriptor);
    const struct blob blob = {memory_new(size + sizeof(uint32_t), 1), size / sizeof(uint32_t)};
    api->memory_desc_get_blob((uint8_t *)blob.words, &size, descriptor);
    return blob;
}

static size_t bytes_of_sums(const struct layout *layout, int mask) {
    const struct shape sums = shape_masked(&layout->padded, mask);
    return (size_t)shape_count(&sums) * sizeof(int32_t);
}

// Adds to `target` what the weights of the consumer's current kernel have beyond a plain twin, if
// that is compensation with this mask.
static bool take_from_kernel(struct plan *plan, const struct plan *consumer, int mask,
                             struct blob target) {
    const struct device *device = plan->device;
    const int place = signature_find(consumer->signature, PORT_WEI, 0);
    const_dnnl_memory_desc_t weights = plan_settled_descriptor(consumer, place);
    struct argument argument = consumer->signature->at[place];
    struct layout layout;
    dnnl_memory_desc_t twin = NULL;
    descriptor_read(device, weights, &argument, DTYPE_UNDEF, &layout);
    if (!descriptor_is_blocked(device, weights) ||
        descriptor_extra_bytes(&layout) != bytes_of_sums(&layout, mask))
        return false;
    argument.tag = layout_tag(&layout);
    if (!descriptor_create(device, &argument, &twin, &(struct outcome){0}))
        return false;
    const struct blob with = serialise(&device->api, weights);
    const struct blob without = serialise(&device->api, twin);
    for (size_t i = 0; i < target.count; i++) {
        float factor = 0;
        if (with.words[i] == without.words[i])
            continue;
        target.words[i] |= with.words[i];
        memcpy(&factor, &with.words[i], sizeof factor);
        plan->halves_weights |= factor == 0.5F;
    }
    free(with.words);
    free(without.words);
    device->api.memory_desc_destroy(twin);
    return true;
}

static bool take_from_consumer(struct plan *plan, enum compensation_kind kind, int mask,
                               struct blob target) {
    if (mask >= COUNT_OF(consumers) || !consumers[mask])
        return false;
    const char *sizes = strrchr(consumers[mask], ' ');
    char line[160];
    text_format(line, sizeof line, "%.*s %s%s", (int)(sizes - consumers[mask]), consumers[mask],
                kind == COMPENSATION_S8S8 ? "--dt=s8:s8:f32"
                                          : "--dt=u8:s8:f32 --attr-zero-points=src:common:1",
                sizes);
    struct problem *problem = memory_new(1, sizeof *problem);
    struct signature signature = {0};
    struct error error;
    if (!suite_parse_line(line, problem, &error) || !op_declare(problem, &signature, &error))
        error_internal("%s: %s", line, error.message);
    const off_t declines = dispatch_mark(plan->device);
    struct plan *consumer = offer_problem(plan->device, problem, &signature, &(struct outcome){0});
    bool is_taken = false;
    for (bool has_kernel = consumer; has_kernel && !is_taken;) {
        is_taken = take_from_kernel(plan, consumer, mask, target);
        has_kernel = !is_taken && plan->device->api.primitive_desc_next_impl(
                                      consumer->primitive_desc) == dnnl_success;
    }
    if (consumer)
        plan_release(consumer);
    dispatch_forget_since(plan->device, declines);
    signature_free(&signature);
    free(problem);
    return is_taken;
}

// Whether the new descriptor has the elements where the old one has, and room for the sums.
static bool is_confirmed(const struct plan *plan, const struct argument *dst,
                         const_dnnl_memory_desc_t plain, const_dnnl_memory_desc_t compensated) {
    struct layout before;
    struct layout after;
    descriptor_read(plan->device, plain, dst, DTYPE_UNDEF, &before);
    descriptor_read(plan->device, compensated, dst, DTYPE_UNDEF, &after);
    size_t bytes = (size_t)number_round_up((int64_t)before.bytes, sizeof(int32_t));
    for (int kind = 0; kind < COMPENSATION_COUNT; kind++) {
        const struct compensation *compensation = &plan->problem->compensations[kind];
        bytes += compensation->is_present ? bytes_of_sums(&before, compensation->mask) : 0;
    }
    const bool has_room = after.bytes == bytes;
    after.bytes = before.bytes;
    return has_room && layout_equal(&before, &after);
}

static bool can_have_compensation(const struct plan *plan, const struct argument *dst,
                                  struct outcome *outcome) {
    if (!plan->device->api.memory_desc_get_blob)
        return device_lacks(plan->device, "way to give compensation to any layout", outcome);
    if (argument_is_free(dst) || dst->runtime_mask || shape_count(&dst->shape) == 0)
        return outcome_skip(outcome, SKIP_INVALID,
                            "compensation needs a dst with elements, whose layout and sizes are "
                            "known at creation");
    if (dst->dtype != DTYPE_S8)
        return outcome_skip(outcome, SKIP_INVALID, "only s8 weights have compensation");
    for (int kind = 0; kind < COMPENSATION_COUNT; kind++) {
        if (plan->problem->compensations[kind].mask >> dst->shape.rank)
            return outcome_skip(outcome, SKIP_INVALID,
                                "the mask of %s names a dimension that dst does not have",
                                compensation_name((enum compensation_kind)kind));
    }
    return true;
}

bool compensation_describe(struct plan *plan, struct outcome *outcome) {
    const struct api *api = &plan->device->api;
    const struct argument *dst = signature_output(plan->signature);
    dnnl_memory_desc_t *descriptor = &plan->descriptors[signature_first_output(plan->signature)];
    if (!can_have_compensation(plan, dst, outcome))
        return false;
    const struct blob blob = serialise(api, *descriptor);
    bool ok = true;
    for (enum compensation_kind kind = 0; ok && kind < COMPENSATION_COUNT; kind++) {
        const struct compensation *compensation = &plan->problem->compensations[kind];
        ok = !compensation->is_present ||
             take_from_consumer(plan, kind, compensation->mask, blob) ||
             outcome_skip(outcome, SKIP_OWN_LIMIT,
                          "a descriptor with %s:%d can only be had from a convolution or a matmul "
                          "that consumes it, and none does on this device",
                          compensation_name(kind), compensation->mask);
    }
    dnnl_memory_desc_t compensated = NULL;
    ok = ok && device_succeeded(
                   plan->device,
                   api->memory_desc_create_with_blob(&compensated, (const uint8_t *)blob.words),
                   "describe dst", outcome);
    free(blob.words);
    if (!ok)
        return false;
    ok = is_confirmed(plan, dst, *descriptor, compensated) ||
         outcome_skip(outcome, SKIP_OWN_LIMIT,
                      "a consumer's compensation could not be carried over to this layout");
    api->memory_desc_destroy(*descriptor);
    *descriptor = compensated;
    return ok;
}
