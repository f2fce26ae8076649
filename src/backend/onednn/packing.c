#include "backend/onednn/packing.h"

#include <stdlib.h>
#include <string.h>

#include "backend/onednn/descriptor.h"
#include "backend/onednn/dispatch.h"
#include "backend/onednn/loading/build_identity.h"
#include "backend/onednn/offer.h"
#include "base/clock.h"
#include "problem/framework.h"
#include "problem/op.h"

static int weights_place(const struct plan *plan) {
    return signature_find(plan->signature, PORT_WEI, 0);
}

// The API shows only how large compensation is. What it is for follows from the problem.
static void describe_weights(const struct plan *plan, const_dnnl_memory_desc_t descriptor,
                             char *text, size_t size) {
    const struct problem *problem = plan->problem;
    const bool is_signed = problem->dtypes[MAIN_SRC] == DTYPE_S8;
    const bool has_zero_point = quantization_has(&problem->zero_points, QUANTIZED_SRC);
    struct layout layout;
    descriptor_read(plan->device, descriptor, &plan->signature->at[weights_place(plan)],
                    problem->dtypes[MAIN_SRC], &layout);
    const size_t extra = descriptor_extra_bytes(&layout);
    text_copy(text, size,
              descriptor_is_blocked(plan->device, descriptor) ? layout_tag(&layout).text
                                                              : "opaque");
    if (extra && descriptor_is_blocked(plan->device, descriptor))
        text_append(text, size, " with %zu bytes of compensation%s", extra,
                    is_signed && has_zero_point ? " for the s8 src or its zero point"
                    : is_signed                 ? " for the s8 src"
                    : has_zero_point            ? " for the src zero point"
                                                : "");
}

static bool query_layout(struct plan *plan, struct outcome *outcome) {
    struct question {
        struct problem problem;
        struct signature signature;
    } *question = memory_new(1, sizeof *question);
    struct error error;
    framework_packing_problem(plan->problem, &question->problem);
    const int64_t start = clock_now_ns();
    const bool is_valid = op_declare(&question->problem, &question->signature, &error) ||
                          outcome_skip(outcome, SKIP_INVALID, "%s", error.message);
    struct plan *earlier =
        is_valid ? offer_problem(plan->device, &question->problem, &question->signature, outcome)
                 : NULL;
    if (earlier) {
        const_dnnl_memory_desc_t chosen = plan_settled_descriptor(earlier, weights_place(earlier));
        plan->device->api.memory_desc_clone(&plan->packed, chosen);
        describe_weights(earlier, chosen, plan->packing.packed_layout,
                         sizeof plan->packing.packed_layout);
        plan_release(earlier);
    } else {
        text_append(outcome->reason, sizeof outcome->reason, " (when packing, without attributes)");
    }
    plan->packing.query_ms = clock_ms_since(start);
    dispatch_take_declines(plan->device, &(struct declines){0});
    signature_free(&question->signature);
    free(question);
    return earlier;
}

// oneDNN reads a blob without a length, as a struct of its own, so it gets only those of this
// build.
static void revive_layout(struct plan *plan, const struct packed_file *file) {
    const struct api *api = &plan->device->api;
    struct packing *packing = &plan->packing;
    size_t size = 0;
    text_copy(packing->packed_layout, sizeof packing->packed_layout, file->layout);
    packing->packed_bytes = file->packed.bytes;
    if (api->memory_desc_get_blob)
        api->memory_desc_get_blob(NULL, &size, plan->descriptors[weights_place(plan)]);
    if (size && size == file->descriptor.bytes &&
        strcmp(file->build, build_identity(plan->device)) == 0)
        api->memory_desc_create_with_blob(&plan->packed, file->descriptor.data);
    if (plan->packed && api->memory_desc_get_size(plan->packed) != file->packed.bytes) {
        api->memory_desc_destroy(plan->packed);
        plan->packed = NULL;
    }
    if (!plan->packed)
        text_format(packing->note, sizeof packing->note, "the file is from another build (%.*s)",
                    (int)strcspn(file->build, ","), file->build);
}

static void describe_wanted_layout(const struct plan *plan, const_dnnl_memory_desc_t packed,
                                   struct packing *packing) {
    const_dnnl_memory_desc_t wanted = plan_settled_descriptor(plan, weights_place(plan));
    packing->is_same_layout = packed && plan->device->api.memory_desc_equal(packed, wanted);
    packing->kernel_bytes = plan->device->api.memory_desc_get_size(wanted);
    if (packing->is_same_layout)
        text_copy(packing->kernel_layout, sizeof packing->kernel_layout, packing->packed_layout);
    else
        describe_weights(plan, wanted, packing->kernel_layout, sizeof packing->kernel_layout);
}

// Finds the layout that the library would have chosen without the pin. It stays empty if there is
// none.
static void ask_without_pin(struct plan *plan) {
    const int64_t start = clock_now_ns();
    struct outcome ignored;
    struct plan *unpinned = offer_problem(plan->device, plan->problem, plan->signature, &ignored);
    if (unpinned) {
        describe_wanted_layout(unpinned, plan->packed, &plan->packing);
        plan_release(unpinned);
    }
    // What those kernels had to say is not about this case.
    dispatch_take_declines(plan->device, &(struct declines){0});
    plan->packing.aside_ms = clock_ms_since(start);
}

void packing_explain_refusal(const struct plan *plan, struct outcome *outcome) {
    if (plan->packing.is_pinned && plan->packing.kernel_layout[0] && !plan->packing.is_same_layout)
        outcome_skip(
            outcome, SKIP_LIBRARY_LIMIT,
            "no kernel takes the packed layout %s with these attributes; --prepack=requery has one",
            plan->packing.packed_layout);
}

bool packing_choose_layout(struct plan *plan, struct outcome *outcome) {
    const struct api *api = &plan->device->api;
    plan->packing.applies = plan->problem->prepack || plan->signature->stored;
    if (plan->signature->stored)
        revive_layout(plan, plan->signature->stored);
    else if (plan->problem->prepack && !query_layout(plan, outcome))
        return false;
    if (plan->packed)
        plan->packing.packed_bytes = api->memory_desc_get_size(plan->packed);
    if (!plan->packed || plan->problem->prepack != PREPACK_PIN)
        return true;
    plan->packing.is_pinned = true;
    ask_without_pin(plan);
    dnnl_memory_desc_t *weights = &plan->descriptors[weights_place(plan)];
    api->memory_desc_destroy(*weights);
    *weights = NULL;
    return device_succeeded(plan->device, api->memory_desc_clone(weights, plan->packed),
                            "copy a descriptor", outcome);
}

// oneDNN has no reorder between some equal descriptors, such as those of plain 4-bit weights.
static dnnl_status_t copy_if_equal(const struct device *device, dnnl_memory_t from,
                                   dnnl_memory_t to) {
    const struct api *api = &device->api;
    const_dnnl_memory_desc_t descriptors[2] = {0};
    api->memory_get_memory_desc(from, &descriptors[0]);
    api->memory_get_memory_desc(to, &descriptors[1]);
    if (!api->memory_desc_equal(descriptors[0], descriptors[1]))
        return dnnl_unimplemented;
    void *bytes = memory_new(api->memory_desc_get_size(descriptors[0]) + 1, 1);
    dnnl_status_t status = device_memory_copy(device, from, bytes, TRANSFER_FETCH);
    if (status == dnnl_success)
        status = device_memory_copy(device, to, bytes, TRANSFER_SEND);
    free(bytes);
    return status;
}

// Creates a reorder and runs it once, as a framework would, and adds the time of both.
static dnnl_status_t convert(const struct device *device, dnnl_memory_t from, dnnl_memory_t to,
                             double *ms) {
    const int64_t start = clock_now_ns();
    struct reorder reorder;
    dnnl_status_t status = conversion_create(device, from, to, &reorder);
    if (status != dnnl_success)
        return status == dnnl_unimplemented ? copy_if_equal(device, from, to) : status;
    status = conversion_run(device, &reorder);
    if (status == dnnl_success)
        status = device->api.stream_wait(device->stream);
    *ms += clock_ms_since(start);
    device->api.primitive_destroy(reorder.primitive);
    return status;
}

static dnnl_status_t fill_packed(struct plan *plan, dnnl_memory_t plain, dnnl_memory_t packed) {
    const struct packed_file *file = plan->signature->stored;
    return file ? device_memory_copy(plan->device, packed, (void *)file->packed.data, TRANSFER_SEND)
                : convert(plan->device, plain, packed, &plan->packing.pack_ms);
}

// oneDNN offers a reorder out of weights with compensation, but where it has also halved them, that
// leaves them halved. Nothing shows which are.
bool packing_can_be_unpacked(struct plan *plan) {
    struct layout layout;
    descriptor_read(plan->device, plan->packed, &plan->signature->at[weights_place(plan)],
                    DTYPE_UNDEF, &layout);
    const bool has_compensation =
        descriptor_is_blocked(plan->device, plan->packed) && descriptor_extra_bytes(&layout);
    text_copy(plan->packing.note, sizeof plan->packing.note,
              has_compensation
                  ? "the packed ones carry compensation, and no reorder is sure to undo that"
                  : "");
    return !has_compensation;
}

static dnnl_status_t repack(struct plan *plan, dnnl_memory_t plain, dnnl_memory_t target) {
    const struct device *device = plan->device;
    struct packing *packing = &plan->packing;
    dnnl_memory_t packed = NULL;
    dnnl_status_t status = dnnl_success;
    packing->repacks++;
    packing->is_from_plain = true;
    if (plan->packed)
        status =
            device->api.memory_create(&packed, plan->packed, device->engine, DNNL_MEMORY_ALLOCATE);
    if (packed)
        status = fill_packed(plan, plain, packed);
    if (packed && status == dnnl_success && packing_can_be_unpacked(plan)) {
        packing->is_from_plain =
            convert(device, packed, target, &packing->repack_ms) != dnnl_success;
        if (packing->is_from_plain)
            text_copy(packing->note, sizeof packing->note,
                      "oneDNN has no reorder between the two layouts");
    }
    if (packed)
        device->api.memory_destroy(packed);
    return status == dnnl_success && packing->is_from_plain
               ? convert(device, plain, target, &packing->repack_ms)
               : status;
}

bool packing_import(struct plan *plan, int place, void *dense, struct outcome *outcome) {
    const struct device *device = plan->device;
    struct packing *packing = &plan->packing;
    struct argument argument = plan->signature->at[place];
    dnnl_memory_t target = plan_memory(plan, place);
    dnnl_memory_t plain = NULL;
    struct device_memory temporary = {plan->device};
    struct error ignored;
    tag_resolve(&(struct tag){"abx"}, (int)argument.shape.rank, &argument.tag, &ignored);
    argument.strides = (struct shape){0};
    if (!descriptor_wrap(&temporary, &argument, dense, &plain, outcome) ||
        !device_memory_transfer(&temporary, TRANSFER_SEND, outcome)) {
        device_memory_free(&temporary);
        return false;
    }
    dnnl_status_t status = dnnl_success;
    if (!packing->applies || !argument_is(&argument, PORT_WEI)) {
        status = convert(device, plain, target, &(double){0});
    } else {
        packing->repacks = 0;
        packing->pack_ms = packing->repack_ms = 0;
        const bool fits = plan->packed && device->api.memory_desc_equal(
                                              plan->packed, plan_settled_descriptor(plan, place));
        status = fits ? fill_packed(plan, plain, target) : repack(plan, plain, target);
    }
    device_memory_free(&temporary);
    if (status == dnnl_success)
        status = device_memory_fetch_one(&plan->memories, target);
    return device_succeeded(device, status, "reorder the weights into the layout that it chose",
                            outcome);
}

void packing_describe(const struct plan *plan, struct packing *packing) {
    *packing = plan->packing;
    // Some kernels accept a pinned layout, and then change it.
    if (packing->applies && (!packing->is_pinned || packing->repacks || !packing->kernel_layout[0]))
        describe_wanted_layout(plan, plan->packed, packing);
}

void packing_export(struct plan *plan, struct packed_file *file) {
    const struct api *api = &plan->device->api;
    const_dnnl_memory_desc_t descriptor = plan_settled_descriptor(plan, weights_place(plan));
    size_t size = 0;
    text_copy(file->build, sizeof file->build, build_identity(plan->device));
    describe_weights(plan, descriptor, file->layout, sizeof file->layout);
    file->packed.bytes = api->memory_desc_get_size(descriptor);
    // An older library cannot serialise, and then every reader repacks.
    if (!api->memory_desc_get_blob ||
        api->memory_desc_get_blob(NULL, &size, descriptor) != dnnl_success)
        return;
    file->contents = (struct text){memory_new(size + 1, 1), size, size + 1};
    if (api->memory_desc_get_blob((uint8_t *)file->contents.data, &size, descriptor) ==
        dnnl_success)
        file->descriptor = (struct span){(const unsigned char *)file->contents.data, size};
}
