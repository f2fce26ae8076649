#include "input/log/call.h"

#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"
#include "input/log/unsupported_call.h"
#include "log/assumption.h"
#include "log/attributes.h"
#include "ops/table.h"
#include "problem/legacy.h"
#include "problem/line.h"

struct translation {
    const struct log_record *record;
    struct logged_call *call;
    struct error *error;
    bool is_damaged;   // a failure is the line's fault, and not a limit of dnnprobe's
    bool is_flattened; // the tags of src and weights have more dimensions than the descriptor
    struct logged_tensors tensors;
    const struct logged_tensor *main[MAIN_COUNT]; // NULL where the op has none
    struct problem problem;
    struct signature signature;
};

#define DAMAGED(work, ...) ((work)->is_damaged = true, FAIL((work)->error, __VA_ARGS__))

static const char compensation_obstacle[] =
    "a layout with compensation can only be had through 'any', as an op's weights";

static void assume(struct translation *work, enum assumption assumption) {
    work->call->assumed |= 1U << assumption;
}

// Copies the value of "key:" from the auxiliary field. It is empty if it is not there.
struct auxiliary {
    char text[128];
};
static struct auxiliary auxiliary(const struct translation *work, const char *key) {
    struct auxiliary value = {""};
    for (const char *at = work->record->fields[FIELD_AUXILIARY]; *at; at += strspn(at, " ")) {
        const int length = (int)strcspn(at, " ");
        const int skipped = (int)strlen(key);
        if (text_starts_with(at, key))
            text_format(value.text, sizeof value.text, "%.*s", length - skipped, at + skipped);
        at += length;
    }
    return value;
}

static bool set(struct translation *work, enum option_id id, const char *value) {
    return option_apply(id, value, &work->problem, work->error);
}

static bool set_algorithm(struct translation *work, enum option_id id) {
    const struct auxiliary name = auxiliary(work, "alg:");
    if (!*name.text)
        return DAMAGED(work, "it names no algorithm");
    return set(work, id, strcmp(name.text, "pooling_avg") == 0 ? "avg_np" : name.text);
}

static bool set_direction(struct translation *work) {
    const char *name = record_direction(work->record);
    return *name
               ? set(work, OPTION_DIR, name)
               : DAMAGED(work, "'%.60s' is not a direction", work->record->fields[FIELD_DIRECTION]);
}

static bool set_bias(struct translation *work) {
    struct problem *problem = &work->problem;
    const struct logged_tensor *bias = tensors_find(&work->tensors, "bia", 0);
    if (!bias || problem->direction == BWD_D)
        return true;
    if (!set(work, OPTION_BIAS_DT, bias->dtype))
        return false;
    if (op_takes(problem->op, OPTION_BIAS_MASK)) {
        problem->bias_mask = bias->mask < 0 ? 1 << (problem->shapes[0].rank - 1) : bias->mask;
        if (bias->mask < 0)
            assume(work, ASSUMED_BIAS_MASK);
    } else if (problem->bias_dtype == DTYPE_F32 && problem->direction != FWD_I &&
               problem->dtypes[MAIN_WEI] != DTYPE_F64) {
        problem->direction = problem->direction == FWD_D ? FWD_B : BWD_WB;
        problem->bias_dtype = DTYPE_UNDEF;
    }
    return true;
}

static bool finish_convolution(struct translation *work) {
    const struct auxiliary name = auxiliary(work, "alg:");
    const char *algorithm = name.text + (text_starts_with(name.text, "de") ? 2 : 0);
    return set_direction(work) && set_bias(work) && set(work, OPTION_CONVOLUTION_ALG, algorithm);
}

static bool finish_inner_product(struct translation *work) {
    return set_direction(work) && set_bias(work);
}

static bool finish_matmul(struct translation *work) {
    if (strcmp(work->record->fields[FIELD_PRIMITIVE], "gemm_api") == 0)
        assume(work, ASSUMED_MATMUL);
    if (!set_bias(work) ||
        !set(work, OPTION_RUNTIME_MASKS, auxiliary(work, "runtime_dims_masks:").text))
        return false;
    // The log's mask has no bit for a size of 1. If N came only at run time, kernels need that bit.
    struct problem *problem = &work->problem;
    const int last = (int)problem->shapes[1].rank - 1;
    if (problem->bias_dtype && last > 0 && problem->shapes[1].dims[last] == 1)
        problem->bias_mask |= problem->runtime_masks[1] & 1 << last;
    return true;
}

static bool finish_pooling(struct translation *work) {
    return set_direction(work) && set_algorithm(work, OPTION_POOL_ALG);
}

// A function is read as the post-op that it could be. Version 1.0 spells it that way.
static bool finish_eltwise(struct translation *work) {
    struct text function = {0};
    struct text today = {0};
    struct post_ops *post_ops = &work->problem.post_ops;
    text_add(&function, auxiliary(work, "alg:").text);
    if (*auxiliary(work, "alpha:").text)
        text_printf(&function, ":%s:%s", auxiliary(work, "alpha:").text,
                    auxiliary(work, "beta:").text);
    if (legacy_post_op(&today, function.data, work->record->is_old))
        assume(work, ASSUMED_POST_OP);
    const bool ok = set_direction(work) && post_ops_parse(today.data, post_ops, work->error) &&
                    (algorithm_is_eltwise(post_ops->at[0].algorithm) ||
                     DAMAGED(work, "it names no element-wise function"));
    work->problem.algorithm = post_ops->at[0].algorithm;
    work->problem.alpha = post_ops->at[0].alpha;
    work->problem.beta = post_ops->at[0].beta;
    memset(post_ops, 0, sizeof *post_ops);
    text_free(&function);
    text_free(&today);
    return ok;
}

static bool finish_binary(struct translation *work) {
    return set_algorithm(work, OPTION_BINARY_ALG);
}

static bool finish_reorder(struct translation *work) {
    return set(work, OPTION_REORDER_RUNTIME_MASK, auxiliary(work, "runtime-dim-mask:").text);
}

static const struct primitive {
    const char *name, *op;
    const char *tensors[MAIN_COUNT];
    bool (*finish)(struct translation *work);
} primitives[] = {
    {"convolution", "conv", {"src", "wei", "dst"}, finish_convolution},
    {"deconvolution", "deconv", {"src", "wei", "dst"}, finish_convolution},
    {"inner_product", "ip", {"src", "wei", "dst"}, finish_inner_product},
    {"matmul", "matmul", {"src", "wei", "dst"}, finish_matmul},
    {"gemm_api", "matmul", {"src", "wei", "dst"}, finish_matmul},
    {"pooling", "pool", {"src", NULL, "dst"}, finish_pooling},
    {"pooling_v2", "pool", {"src", NULL, "dst"}, finish_pooling},
    {"eltwise", "eltwise", {"data", NULL, "data"}, finish_eltwise},
    {"binary", "binary", {"src", "src", "dst"}, finish_binary},
    {"reorder", "reorder", {"src", NULL, "dst"}, finish_reorder},
};

static bool find_tensors(struct translation *work, const struct primitive *primitive) {
    for (int i = 0; i < MAIN_COUNT; i++) {
        const char *name = primitive->tensors[i];
        if (!name)
            continue;
        work->main[i] = tensors_find(&work->tensors, name, i == MAIN_WEI && *name == 's');
        // Some versions call a function's or a pooling's tensors data, and some src and dst.
        if (!work->main[i] && !primitive->tensors[MAIN_WEI] && !work->call->is_reorder &&
            work->tensors.count)
            work->main[i] = &work->tensors.at[0];
        if (!work->main[i])
            return DAMAGED(work, "it has no memory descriptor for %s", name);
    }
    // Before a fused depthwise convolution, this is the first one's result.
    if (tensors_find(&work->tensors, "src_fused", 0))
        work->main[MAIN_DST] = tensors_find(&work->tensors, "src_fused", 0);
    return true;
}

static bool set_descriptor(struct translation *work) {
    const char *logged = work->record->fields[FIELD_PROBLEM];
    struct text sizes = {0};
    if (strchr(logged, '*'))
        return FAIL(work->error, "the log lacks the sizes that were given at run time");
    if (strstr(logged, "d-") || strstr(logged, "h-") || strstr(logged, "w-"))
        return FAIL(work->error, "negative padding is not supported");
    if (!legacy_matmul_sizes(&sizes, logged))
        text_add(&sizes, logged);
    // A third shape, that of dst or of a condition, follows from the other two.
    char *second = strchr(sizes.data, ':');
    if (second)
        second[1 + strcspn(second + 1, ": ")] = '\0';
    work->is_damaged = !problem_parse_descriptor(&work->problem, sizes.data, work->error) ||
                       (work->problem.name[0] && !FAIL(work->error, "it is not a descriptor"));
    text_free(&sizes);
    return !work->is_damaged || FAIL_IN(work->error, "'%.100s'", logged);
}

// Old versions print a 1-D window as one of height 1, and an inner product's src as a matrix. The
// tags have the true rank.
static void restore_rank(struct translation *work) {
    struct window *window = &work->problem.window;
    const char *tag = work->main[MAIN_SRC]->tag;
    const size_t rank = strcspn(tag, "0123456789");
    const struct window_axis *height = &window->axes[SPATIAL_AXES - 2];
    if (work->problem.op->syntax != &syntax_window)
        return;
    if (window->rank == 2 && rank == 3 && height->input == 1 && height->kernel == 1 &&
        height->output == 1)
        window->rank = 1;
    work->is_flattened = window->rank == 0 && rank > 2;
    if (work->is_flattened)
        assume(work, ASSUMED_FLAT);
}

// Whether the library is to choose the layout here, as it did in the log or may have.
static bool leaves_layout(struct translation *work, enum main_tensor tensor) {
    const struct logged_tensor *logged = work->main[tensor];
    const struct op *op = work->problem.op;
    const bool has_weights = op_takes(op, OPTION_WTAG);
    if (work->is_flattened && tensor != MAIN_DST)
        return true;
    if (has_weights && tensor == MAIN_WEI && strcmp(logged->kind, "sparse") != 0) {
        const bool is_special = logged->has_extras || !*logged->tag;
        if (is_special || (logged->may_be_any && strpbrk(logged->tag, "0123456789"))) {
            if (!logged->was_any)
                assume(work, is_special ? ASSUMED_COMPENSATION : ASSUMED_ANY);
            return true;
        }
    }
    if (tensor == MAIN_DST && op_takes(op, OPTION_TAG)) {
        if (!logged->was_any && strcmp(logged->tag, work->main[MAIN_SRC]->tag) != 0)
            assume(work, ASSUMED_SAME_LAYOUT);
        return true;
    }
    return logged->was_any && (has_weights || (tensor != MAIN_SRC && !work->call->is_reorder));
}

// benchdnn can write compensation in a reorder, so such a case keeps a line that it can run.
static bool set_compensation(struct translation *work, enum main_tensor tensor) {
    const struct logged_tensor *logged = work->main[tensor];
    char flags[64] = "";
    if (logged->signed_mask)
        text_append(flags, sizeof flags, "+s8s8_comp:%d", logged->signed_mask);
    if (logged->zero_point_mask)
        text_append(flags, sizeof flags, "+zp_comp:%d", logged->zero_point_mask);
    text_copy(work->call->obstacle, sizeof work->call->obstacle, compensation_obstacle);
    return work->call->is_reorder && tensor == MAIN_DST && *flags &&
           set(work, OPTION_OFLAG, flags + 1);
}

static bool set_layout(struct translation *work, enum main_tensor tensor) {
    const struct logged_tensor *logged = work->main[tensor];
    struct problem *problem = &work->problem;
    struct tag *tag = &problem->tags[tensor];
    if (leaves_layout(work, tensor))
        return true;
    if (!*logged->tag)
        return FAIL(work->error, "%.20s has a %.20s layout, which no tag describes", logged->name,
                    logged->kind);
    if (*logged->tag == '*')
        return FAIL(work->error, "the log lacks the strides that were given at run time");
    if (logged->has_extras && !set_compensation(work, tensor))
        return FAIL(work->error, "%s", compensation_obstacle);
    const bool takes_strides =
        (op_takes(problem->op, OPTION_STRIDES) || op_takes(problem->op, OPTION_REORDER_STRIDES)) &&
        !strpbrk(logged->tag, "0123456789");
    if (logged->has_offset || (*logged->strides && !takes_strides))
        assume(work, ASSUMED_DENSE);
    // A driver's own default stays, so that the case has the id that a person would give it.
    const bool is_default =
        strcmp(tag->text, "abx") == 0 && text_starts_with("abcdefghijkl", logged->tag);
    if (*logged->strides && takes_strides)
        work->is_damaged = !shape_parse(logged->strides, &problem->strides[tensor], work->error);
    else if (!is_default)
        work->is_damaged = !tag_parse(logged->tag, tag, work->error);
    return !work->is_damaged;
}

// The log has the sizes of a fused depthwise convolution's output, or of the input, in place of
// the first convolution's.
static void restore_fused_sizes(struct problem *problem) {
    struct window *window = &problem->window;
    for (int64_t i = SPATIAL_AXES - window->rank; i < SPATIAL_AXES; i++) {
        struct window_axis *axis = &window->axes[i];
        const int64_t room = axis->input + 2 * axis->padding - window_reach(axis);
        axis->output = room < 0 ? axis->output : room / axis->stride + 1;
    }
}

// Checks the sizes against each other and the tags. Strides may be the library's and not ours.
static bool check_shapes(struct translation *work) {
    struct problem *problem = &work->problem;
    struct shape strides[MAIN_COUNT];
    memcpy(strides, problem->strides, sizeof strides);
    memset(problem->strides, 0, sizeof strides);
    work->is_damaged = !op_declare(problem, &work->signature, work->error);
    memcpy(problem->strides, strides, sizeof strides);
    return !work->is_damaged;
}

static uint64_t digest_tensor(const struct shape *shape, const struct logged_tensor *tensor) {
    return lookup_digest(lookup_digest(lookup_digest(0, shape_text(shape).text), tensor->dtype),
                         tensor->tag);
}

static bool build(struct translation *work, const struct primitive *primitive) {
    const struct log_record *record = work->record;
    struct problem *problem = &work->problem;
    op_start_problem(op_find(primitive->op), problem);
    if (!find_tensors(work, primitive) || !set_descriptor(work))
        return false;
    restore_rank(work);
    if (work->call->is_reorder)
        work->call->weights = digest_tensor(&problem->shapes[0], work->main[MAIN_DST]);
    if (strchr(record->fields[FIELD_ENGINE], '2') && !strchr(record->fields[FIELD_ENGINE], ':'))
        return FAIL(work->error, "reorders between engines are not supported");
    for (enum main_tensor i = 0; i < MAIN_COUNT; i++) {
        if (work->main[i] &&
            !(dtype_parse(work->main[i]->dtype, &problem->dtypes[i], work->error) &&
              set_layout(work, i)))
            return false;
    }
    if (strstr(record->fields[FIELD_ATTRIBUTES], "dw:k") ||
        strstr(record->fields[FIELD_ATTRIBUTES], "dw_k"))
        restore_fused_sizes(problem);
    if (!primitive->finish(work) || !check_shapes(work))
        return false;
    const struct argument *weights = signature_get(&work->signature, PORT_WEI, 0);
    if (weights && work->main[MAIN_WEI])
        work->call->weights = digest_tensor(&weights->shape, work->main[MAIN_WEI]);
    return attributes_apply(record->fields[FIELD_ATTRIBUTES], record->is_old, problem,
                            &work->call->assumed, work->error) &&
           op_declare(problem, &work->signature, work->error);
}

static bool is_name(const char *text) {
    return *text && !text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

static bool translate(struct translation *work, char *tensors) {
    const struct log_record *record = work->record;
    const char *name = record->fields[FIELD_PRIMITIVE];
    const char *engine = record->fields[FIELD_ENGINE];
    const int row = names_find(NAMES_IN(primitives, name), name);
    if (*engine && !text_starts_with(engine, "cpu") && !text_starts_with(engine, "gpu"))
        return DAMAGED(work, "'%.60s' is not an engine", engine);
    if (!is_name(name))
        return DAMAGED(work, "'%.60s' is not a primitive", name);
    if (record->is_partition)
        return FAIL(work->error, "a log does not have the attributes of a graph's ops; the "
                                 "primitives that it ran are replayed");
    work->call->is_reorder = strcmp(name, "reorder") == 0;
    const bool has_tensors = tensors_parse(tensors, &work->tensors, work->error);
    if (row < 0)
        return FAIL(work->error, "there is no driver for %.60s", name);
    work->is_damaged = !has_tensors;
    if (record->lacks_attributes)
        assume(work, ASSUMED_NO_ATTRIBUTES);
    if (*engine == 'g')
        assume(work, ASSUMED_ENGINE);
    return has_tensors && build(work, &primitives[row]);
}

// Nobody can mend a log's spelling, so the advice on that is left out.
static void set_obstacle(struct logged_call *call, const char *message) {
    const char *advice = strstr(message, "; use one of ");
    advice = advice ? advice : strstr(message, "; did you mean ");
    text_format(call->obstacle, sizeof call->obstacle, "%.*s",
                (int)(advice ? (size_t)(advice - message) : strlen(message)), message);
}

bool call_translate(const struct log_record *record, struct logged_call *call,
                    struct error *error) {
    struct translation *work = memory_new(1, sizeof *work);
    char *tensors = memory_copy_string(record->fields[FIELD_TENSORS]);
    work->record = record;
    work->call = call;
    work->error = error;
    if (translate(work, tensors)) {
        line_print(&call->line, &work->problem, LINE_WHOLE);
    } else if (!work->is_damaged) {
        set_obstacle(call, error->message);
        unsupported_call_print(&call->line, record, &work->tensors);
    }
    call->assumed = *call->obstacle ? 0 : call->assumed;
    const bool ok = !work->is_damaged;
    free(tensors);
    signature_free(&work->signature);
    free(work);
    return ok;
}
