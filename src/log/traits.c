#include "log/traits.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"
#include "base/names.h"
#include "base/text.h"
#include "log/tensors.h"
#include "tensor/dtype.h"
#include "tensor/shape.h"

struct reading {
    const char *const *fields;
    struct logged_tensors tensors;
    struct call_traits *traits;
};

static bool is(const struct reading *reading, const char *primitive) {
    return strcmp(reading->fields[FIELD_PRIMITIVE], primitive) == 0;
}

// The number after a key in a descriptor such as mb1_ic3oc64, or 1.
static int64_t size_of(const struct reading *reading, const char *key) {
    const char *problem = reading->fields[FIELD_PROBLEM];
    for (const char *at = strstr(problem, key); at; at = strstr(at + 1, key)) {
        const int64_t size = strtoll(at + strlen(key), NULL, 10);
        if ((at == problem || !isalpha((unsigned char)at[-1])) && size > 0)
            return size;
    }
    return 1;
}

// The problem's shape at `index`, or one of rank 0.
static struct shape shape_at(const struct reading *reading, int index) {
    char text[512];
    char *cursor = text;
    struct shape shape = {0};
    text_copy(text, sizeof text, reading->fields[FIELD_PROBLEM]);
    for (int i = 0; i < index; i++)
        text_next_field(&cursor, ':');
    return cursor && shape_parse(text_next_field(&cursor, ':'), &shape, &(struct error){""})
               ? shape
               : (struct shape){0};
}

// Sizes of 1 are left out, since a descriptor does not show them all.
static struct tensor_marks mark(const struct shape *shape, const struct logged_tensor *tensor) {
    struct shape kept = {0};
    for (int i = 0; i < shape->rank; i++) {
        if (shape->dims[i] != 1)
            shape_append(&kept, shape->dims[i]);
    }
    const uint64_t sizes = lookup_quick_digest(0, shape_text(&kept).text);
    return (struct tensor_marks){
        sizes, lookup_quick_digest(lookup_quick_digest(sizes, tensor->dtype), tensor->tag)};
}

static void add_weights(struct reading *reading, const char *name, struct shape shape) {
    const struct logged_tensor *tensor = tensors_find(&reading->tensors, name, 0);
    struct call_traits *traits = reading->traits;
    enum dtype dtype = DTYPE_UNDEF;
    if (!tensor)
        return;
    double bytes = dtype_parse(tensor->dtype, &dtype, &(struct error){""}) && dtype &&
                           strcmp(tensor->kind, "sparse") != 0
                       ? dtype_info(dtype)->bits / 8.0
                       : 0;
    for (int i = 0; i < shape.rank; i++)
        bytes *= (double)shape.dims[i];
    traits->weight_bytes += bytes;
    traits->weights[traits->weight_count++] = mark(&shape, tensor);
}

static void read_window_weights(struct reading *reading) {
    const int64_t groups = size_of(reading, "g");
    const bool is_whole = is(reading, "inner_product");
    add_weights(
        reading, "wei",
        (struct shape){6,
                       {groups, size_of(reading, "oc") / groups, size_of(reading, "ic") / groups,
                        size_of(reading, is_whole ? "id" : "kd"),
                        size_of(reading, is_whole ? "ih" : "kh"),
                        size_of(reading, is_whole ? "iw" : "kw")}});
}

static void read_matrix_weights(struct reading *reading) {
    struct call_traits *traits = reading->traits;
    struct shape src = shape_at(reading, 0);
    struct shape wei = shape_at(reading, 1);
    // Version 1 spells a matmul as b2m3n4k5.
    if (strchr(reading->fields[FIELD_PROBLEM], 'k')) {
        src = (struct shape){2, {size_of(reading, "m"), size_of(reading, "k")}};
        wei = (struct shape){3, {size_of(reading, "b"), src.dims[1], size_of(reading, "n")}};
    }
    bool is_matrix = src.rank >= 2 && wei.rank >= 2;
    for (int i = 0; i < wei.rank - 2; i++)
        is_matrix = is_matrix && wei.dims[i] == 1;
    const struct logged_tensor *input = tensors_find(&reading->tensors, "src", 0);
    if (!is_matrix || !input)
        return;
    add_weights(reading, "wei", wei);
    traits->matrix[0] = src.dims[src.rank - 2];
    traits->matrix[1] = wei.dims[wei.rank - 2];
    traits->matrix[2] = wei.dims[wei.rank - 1];
    if (mark(&src, input).whole == traits->weights[0].whole)
        traits->weights[0].whole = 0;
}

static void read_recurrent_weights(struct reading *reading) {
    const char *auxiliary = reading->fields[FIELD_AUXILIARY];
    const int64_t gates = strstr(auxiliary, "lstm") ? 4 : strstr(auxiliary, "gru") ? 3 : 1;
    const int64_t ways = strstr(auxiliary, "bidirectional") ? 2 : 1;
    const int64_t layers = size_of(reading, "l");
    const int64_t hidden = size_of(reading, "dhc");
    add_weights(reading, "wei_layer",
                (struct shape){5, {layers, ways, size_of(reading, "slc"), gates, hidden}});
    add_weights(reading, "wei_iter",
                (struct shape){5, {layers, ways, size_of(reading, "sic"), gates, hidden}});
    add_weights(reading, "wei_peephole", (struct shape){4, {layers, ways, 3, hidden}});
    add_weights(reading, "wei_proj",
                (struct shape){4, {layers, ways, hidden, size_of(reading, "dic")}});
}

static void read_weights(struct reading *reading) {
    struct call_traits *traits = reading->traits;
    const bool is_matmul = is(reading, "matmul") || is(reading, "gemm_api");
    traits->is_product = is_matmul || is(reading, "inner_product") || is(reading, "brgemm") ||
                         is(reading, "sdpa") || is(reading, "gated_mlp");
    if (is_matmul)
        read_matrix_weights(reading);
    else if (is(reading, "rnn"))
        read_recurrent_weights(reading);
    else if (is(reading, "convolution") || is(reading, "deconvolution") ||
             is(reading, "inner_product"))
        read_window_weights(reading);
    if (traits->weight_count)
        traits->layer = lookup_quick_digest(
            traits->weights[0].sizes + traits->is_backward,
            reading->fields[traits->is_backward ? FIELD_DIRECTION : FIELD_PRIMITIVE]);
    // This pass writes its weights' gradient, and does not read them.
    if (strcmp(reading->fields[FIELD_DIRECTION], "backward_weights") == 0)
        traits->weight_count = 0;
}

// Activations are plain, or have blocks of channels with the axes in their order: aBcd16b.
static bool is_weights_layout(const struct logged_tensor *tensor, bool is_on_gpu) {
    const size_t rank = strcspn(tensor->tag, "0123456789");
    if (tensor->has_extras || !*tensor->tag || !tensor->tag[rank])
        return tensor->has_extras || !*tensor->tag;
    return strncmp(tensor->tag, "aBcde", rank) != 0 &&
           !(is_on_gpu && strncmp(tensor->tag, "ABcde", rank) == 0);
}

static void read_output(struct reading *reading) {
    const struct logged_tensor *dst = tensors_find(&reading->tensors, "dst", 0);
    const struct shape shape = shape_at(reading, 0);
    struct call_traits *traits = reading->traits;
    traits->is_reorder = true;
    if (!dst || !shape.rank)
        return;
    traits->output = mark(&shape, dst);
    traits->is_vector = shape.rank == 1;
    traits->makes_weights = is_weights_layout(dst, traits->is_on_gpu);
}

// Counted from the end, and 1 where the shape has no such dimension.
static int64_t last_size(const struct shape *shape, int back) {
    return shape->rank >= back ? shape->dims[shape->rank - back] : 1;
}

static void read_step(const struct reading *reading, bool is_graph_op) {
    static const char *const kinds[] = {"sdpa",    "matmul",  "softmax",  "binary",
                                        "eltwise", "reorder", "reduction"};
    struct call_traits *traits = reading->traits;
    const struct shape first = shape_at(reading, 0);
    const struct shape second = shape_at(reading, 1);
    const struct shape third = shape_at(reading, 2);
    traits->is_attention = is(reading, "sdpa");
    traits->is_graph_op = is_graph_op;
    traits->is_batched = first.rank > 2;
    traits->may_be_step =
        is_graph_op || names_find(NAMES(kinds), reading->fields[FIELD_PRIMITIVE]) >= 0;
    traits->sizes[0] = last_size(&first, 2);
    traits->sizes[1] = last_size(traits->is_product ? &second : &first, 1);
    traits->sizes[2] = traits->is_product ? last_size(&first, 1) : 0;
    traits->sizes[3] = traits->is_attention ? last_size(&third, 1) : 0;
}

// A kernel adds these tensors, settles a convolution's algorithm, and chooses the layouts that were
// left to it.
static uint64_t digest_request(const struct reading *reading) {
    static const char *const added[] = {"ws",    "stats",      "scale",
                                        "shift", "diff_scale", "diff_shift"};
    uint64_t digest = 0;
    for (enum log_field field = FIELD_ENGINE; field < FIELD_TIME; field++) {
        if (field != FIELD_KERNEL && field != FIELD_TENSORS &&
            (field != FIELD_AUXILIARY || !is(reading, "convolution")))
            digest = lookup_quick_digest(digest, reading->fields[field]);
    }
    for (int i = 0; i < reading->tensors.count; i++) {
        const struct logged_tensor *tensor = &reading->tensors.at[i];
        if (names_find(NAMES(added), tensor->name) < 0)
            digest = lookup_quick_digest(lookup_quick_digest(digest, tensor->dtype),
                                         tensor->was_any ? "" : tensor->tag);
    }
    return digest;
}

static uint64_t digest_try(const struct reading *reading, const char *primitive, bool is_backward) {
    const struct logged_tensor *weights = tensors_find(&reading->tensors, "wei", 0);
    char text[160];
    text_format(text, sizeof text, "%.60s %d %.20s %.0f", primitive, is_backward,
                weights ? weights->dtype : "", reading->traits->weight_bytes);
    return lookup_quick_digest(0, text);
}

static void read_tries(const struct reading *reading) {
    struct call_traits *traits = reading->traits;
    const char *const *fields = reading->fields;
    const bool is_transposed = is(reading, "deconvolution");
    const bool is_convolution = is(reading, "convolution") || is_transposed;
    const bool wraps_another =
        strstr(fields[FIELD_KERNEL], "ncsp") || strstr(fields[FIELD_ATTRIBUTES], "dw:k");
    traits->as_try = digest_try(reading, fields[FIELD_PRIMITIVE], traits->is_backward);
    if (is_convolution || is(reading, "inner_product"))
        traits->tries[0] = digest_try(reading, "matmul", false);
    if (!is_convolution)
        return;
    traits->tries[1] = digest_try(reading, "inner_product", traits->is_backward);
    if (is_transposed || traits->is_backward || wraps_another)
        traits->tries[2] = digest_try(reading, "convolution", false);
    if (is_transposed || (traits->is_backward && wraps_another))
        traits->tries[3] = digest_try(reading, "convolution", true);
}

void traits_read(const struct log_record *record, struct call_traits *traits) {
    const char *const *fields = record->fields;
    struct reading *reading = memory_resize(NULL, 1, sizeof *reading);
    char *tensors = memory_copy_string(fields[FIELD_TENSORS]);
    reading->fields = fields;
    reading->traits = traits;
    *traits = (struct call_traits){
        .kernel =
            lookup_quick_digest(lookup_quick_digest(lookup_quick_digest(0, fields[FIELD_PRIMITIVE]),
                                                    fields[FIELD_KERNEL]),
                                fields[FIELD_ATTRIBUTES]),
        .has_runtime_sizes = strchr(fields[FIELD_PROBLEM], '*') || strchr(tensors, '*'),
        .is_on_gpu = strstr(fields[FIELD_ENGINE], "gpu"),
        .is_backward = text_starts_with(fields[FIELD_DIRECTION], "backward")};
    if (!tensors_parse(tensors, &reading->tensors, &(struct error){""}))
        reading->tensors.count = 0;
    if (is(reading, "reorder"))
        read_output(reading);
    else
        read_weights(reading);
    read_tries(reading);
    read_step(reading, record->is_graph_op);
    traits->request = digest_request(reading);
    free(tensors);
    free(reading);
}
