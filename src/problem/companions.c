#include "problem/companions.h"

#include <inttypes.h>

static const char *const main_ports[MAIN_COUNT] = {PORT_SRC, PORT_WEI, PORT_DST};

static struct argument *add_dense(struct signature *signature, const char *port, enum use use,
                                  enum dtype dtype, struct shape shape) {
    struct argument *argument = signature_add(signature, port, use, dtype, &shape);
    tag_resolve(&(struct tag){"abx"}, (int)shape.rank, &argument->tag, &(struct error){""});
    return argument;
}

static struct argument *add_list(struct signature *signature, const char *port, enum dtype dtype,
                                 int64_t count) {
    return add_dense(signature, port, USE_READ, dtype, (struct shape){1, {count}});
}

static bool add_dropout(const struct dropout *dropout, struct signature *signature,
                        struct error *error) {
    if (dropout->probability == 0)
        return true;
    signature->reads_outputs = OUTPUTS_SHOW_CHOICES;
    add_list(signature, PORT_DROPOUT_PROBABILITY, DTYPE_F32, 1)->is_on_host = dropout->is_on_host;
    add_list(signature, PORT_DROPOUT_SEED, DTYPE_S32, 2)->is_on_host = dropout->is_on_host;
    if (dropout->offset)
        add_list(signature, PORT_DROPOUT_OFFSET, DTYPE_S32, 2)->is_on_host = dropout->is_on_host;
    return !dropout->has_mask ||
           signature_set_layout(signature_add(signature, PORT_DROPOUT_MASK, USE_WRITTEN, DTYPE_U8,
                                              &signature_output(signature)->shape),
                                &dropout->tag, NULL, error);
}

static bool add_encoding(const struct problem *problem, enum main_tensor tensor,
                         struct signature *signature, struct error *error) {
    static const char *const names[][SPARSE_PARTS] = {
        [ENCODING_CSR] = {"values", "indices", "pointers"},
        [ENCODING_COO] = {"values", "rows", "columns"}};
    const struct encoding encoding = problem->encodings[tensor];
    const int place = signature_find(signature, main_ports[tensor], 0);
    if (!encoding.kind || place < 0)
        return true;
    struct argument *whole = &signature->at[place];
    whole->encoding = encoding;
    whole->tag = (struct tag){"any"};
    whole->strides = (struct shape){0};
    if (!argument_is_in_parts(whole))
        return true;
    const int64_t entries = encoding_entries(encoding, shape_count(&whole->shape));
    if (entries > INT32_MAX)
        return FAIL(error, "%s would store %" PRId64 " elements, which s32 indices cannot count",
                    whole->name, entries);
    for (int i = 0; i < SPARSE_PARTS; i++) {
        const bool is_pointers = encoding.kind == ENCODING_CSR && i == SPARSE_PARTS - 1;
        struct argument *part = add_list(signature, PORT_SPARSE_PART, i ? DTYPE_S32 : whole->dtype,
                                         is_pointers ? whole->shape.dims[0] + 1 : entries);
        part->index = (int)tensor * SPARSE_PARTS + i;
        text_format(part->name, sizeof part->name, "%s_%s", main_ports[tensor],
                    names[encoding.kind][i]);
    }
    return true;
}

static void add_compensation(const struct problem *problem, enum compensation_kind kind,
                             struct signature *signature) {
    const int mask = problem->compensations[kind].mask;
    if (!problem->compensations[kind].is_present)
        return;
    struct argument *sums = add_dense(signature, PORT_COMPENSATION, USE_WRITTEN, DTYPE_S32,
                                      shape_masked(&signature_output(signature)->shape, mask));
    text_copy(sums->name, sizeof sums->name, compensation_name(kind));
    sums->index = (int)kind;
    sums->mask = mask;
    signature->reads_outputs = OUTPUTS_SHOW_CHOICES;
}

bool companions_declare(const struct problem *problem, struct signature *signature,
                        struct error *error) {
    if (!signature->count || !companions_first_option(problem))
        return true;
    signature_reserve(signature, MOST_COMPANIONS);
    if (problem->rounding.stochastic)
        add_list(signature, PORT_ROUNDING_SEED, DTYPE_S32, 1);
    for (enum compensation_kind kind = 0; kind < COMPENSATION_COUNT; kind++)
        add_compensation(problem, kind, signature);
    return add_dropout(&problem->dropout, signature, error) &&
           add_encoding(problem, MAIN_SRC, signature, error) &&
           add_encoding(problem, MAIN_WEI, signature, error) &&
           add_encoding(problem, MAIN_DST, signature, error) &&
           signature_add_reductions(signature, problem, error);
}

const char *companions_first_option(const struct problem *problem) {
    return problem_has_compensation(problem)              ? "--oflag"
           : problem_is_sparse(problem)                   ? "--encoding"
           : !quantization_is_empty(&problem->reductions) ? "--attr-precomputed-reductions"
           : problem->dropout.probability > 0             ? "--attr-dropout"
           : problem->rounding.stochastic                 ? "--attr-rounding-mode"
           : problem_computes_scales(problem)             ? "--attr-scales with mx or dynamic_fp"
                                                          : NULL;
}

bool companions_are_unsupported(const struct problem *problem, struct outcome *outcome) {
    const struct settings *settings = &problem->settings;
    for (int i = 0; i < MAIN_COUNT; i++) {
        if (problem->encodings[i].kind == ENCODING_GROUPED)
            return !outcome_skip(outcome, SKIP_OWN_LIMIT, "--encoding=grouped is not supported");
    }
    if (problem_is_sparse(problem) &&
        (problem->prepack || !problem->has_constant_weights || !tag_is_any(&problem->data_format) ||
         settings->save_packed[0] || settings->load_packed[0]))
        return !outcome_skip(outcome, SKIP_OWN_LIMIT,
                             "--encoding does not combine with prepacked or stored weights, "
                             "--const-weights or --data-format");
    if (problem_computes_scales(problem) && problem->dropout.probability > 0 &&
        !problem->dropout.has_mask)
        return !outcome_skip(outcome, SKIP_OWN_LIMIT,
                             "scales that the kernel computes after dropout can be judged only "
                             "with the mask");
    return false;
}

const struct argument *companions_whole_of(const struct signature *signature,
                                           const struct argument *part) {
    return signature_get(signature, main_ports[part->index / SPARSE_PARTS], 0);
}
