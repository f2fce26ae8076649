#include "results/params.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "input/suite.h"
#include "problem/named_sizes.h"
#include "problem/op.h"
#include "problem/option_types.h"
#include "results/field.h"

// A float goes by its shortest spelling, so that 0.1 does not become 0.1000000015.
static void store_sizes(json_t *params, const struct problem *problem, struct text *scratch) {
    struct named_sizes sizes = {0};
    problem->op->syntax->name_sizes(problem, &sizes);
    for (const struct named_size *at = sizes.at; at < sizes.at + sizes.count; at++) {
        if (!at->is_real) {
            field_set_integer(params, at->name, at->size);
            continue;
        }
        text_clear(scratch);
        number_print_float(scratch, at->real);
        field_set_real(params, at->name, strtod(scratch->data, NULL));
    }
}

static void store_of_tensor(json_t *params, const struct problem *problem, enum main_tensor tensor,
                            bool is_tag) {
    static const char *const keys[][2] = {{"src_dt", "src_tag"},
                                          {"wei_dt", "wei_tag"},
                                          {"dst_dt", "dst_tag"},
                                          {"src1_dt", "src1_tag"}};
    const bool is_src1 = tensor == MAIN_WEI && op_has_port(problem->op, PORT_SRC1);
    field_set_text(params, keys[is_src1 ? MAIN_COUNT : tensor][is_tag],
                   is_tag ? problem->tags[tensor].text : dtype_name(problem->dtypes[tensor]));
}

// Ops spell types and tags in several ways, and all of those become a field for each tensor. False
// for any other option.
static bool store_by_tensor(json_t *params, const struct problem *problem, enum option_id id) {
    const struct option *option = option_get(id);
    const bool has_types = option->offset == offsetof(struct problem, dtypes);
    const size_t into_tags = option->offset - offsetof(struct problem, tags);
    const bool has_tags = into_tags < sizeof problem->tags;
    const bool is_one_tag = has_tags && option->size == sizeof(struct tag);
    const unsigned tensors = is_one_tag ? 1U << into_tags / sizeof(struct tag) : option->tensors;
    if (id == OPTION_BIAS_DT) {
        const enum dtype bias = problem_bias_dtype(problem);
        field_set_text(params, "bia_dt", bias == DTYPE_UNDEF ? "" : dtype_name(bias));
        return true;
    }
    if (!tensors || (!has_types && !has_tags))
        return false;
    for (enum main_tensor tensor = 0; tensor < MAIN_COUNT; tensor++) {
        if (tensors >> tensor & 1)
            store_of_tensor(params, problem, tensor, has_tags);
    }
    return true;
}

// Names get underscores, so that they can be attributes of a data frame.
static void store_option(json_t *params, const struct option *option, const char *text) {
    char key[64];
    text_copy(key, sizeof key, option->name);
    for (char *dash = strchr(key, '-'); dash; dash = strchr(dash, '-'))
        *dash = '_';
    // Such as --mb, which has gone into the descriptor.
    if (json_object_get(params, key))
        return;
    char *end = NULL;
    const double number = strtod(text, &end);
    const bool is_number = !*end && isfinite(number) && !text[strspn(text, "0123456789.e+-")];
    if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0)
        json_object_set_new(params, key, json_boolean(*text == 't'));
    else if (!is_number)
        field_set_text(params, key, text);
    else if (option->type == &option_float || number != trunc(number) || fabs(number) > 0x1p53)
        field_set_real(params, key, number);
    else
        field_set_integer(params, key, (int64_t)number);
}

static void store_if_telling(json_t *params, const struct problem *problem, enum option_id id,
                             bool is_always_stored, struct text *scratch) {
    const struct option *option = option_get(id);
    if (!is_always_stored &&
        memcmp((const char *)problem + option->offset,
               (const char *)op_defaults(problem->op) + option->offset, option->size) == 0)
        return;
    text_clear(scratch);
    option_print(scratch, id, problem);
    const char *text = text_string(scratch);
    // Strides that are not given are spelled as colons alone.
    if (text[strspn(text, ":")] &&
        (is_always_stored || strcmp(text, op_default(problem->op, id)) != 0))
        store_option(params, option, text);
}

void params_store(json_t *entry, const struct problem *problem) {
    static const enum option_id filters[] = {OPTION_IMPL, OPTION_SKIP_IMPL, OPTION_IMPL_INDEX};
    if (!problem->op->syntax)
        return;
    json_t *params = field_object(entry, "params");
    struct text scratch = {0};
    store_sizes(params, problem, &scratch);
    field_set_text(params, "case", problem->file);
    for (const struct op_option *listed = problem->op->options; listed->id || listed->own;
         listed++) {
        const enum option_id id = option_listed(listed);
        if (option_is_in_line(id) && !store_by_tensor(params, problem, id))
            store_if_telling(params, problem, id, listed->own || id == OPTION_DIR, &scratch);
    }
    for (int i = 0; i < COUNT_OF(filters); i++)
        store_if_telling(params, problem, filters[i], false, &scratch);
    text_free(&scratch);
}

void params_restore(json_t *entry) {
    if (field_get(entry, "params") || !*field_text(entry, "repro"))
        return;
    struct problem *problem = memory_new(1, sizeof *problem);
    if (suite_parse_line(field_text(entry, "repro"), problem, &(struct error){""}))
        params_store(entry, problem);
    free(problem);
}
