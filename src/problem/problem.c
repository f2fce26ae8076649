#include "problem/problem.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "problem/op.h"

const void *problem_params(const struct problem *problem, const char *name) {
    const char *own = problem->op->params.name;
    if (!own || strcmp(own, name) != 0)
        error_internal("--%s has no %s", problem->op->name, name);
    return problem->params;
}

bool problem_is_graph(const struct problem *problem) {
    return problem->op->is_graph;
}

int64_t *problem_minibatch(struct problem *problem) {
    if (problem->file[0] || !problem->op->syntax)
        return NULL;
    return problem->op->syntax->is_window ? &problem->window.minibatch : problem->shapes[0].dims;
}

enum dtype problem_bias_dtype(const struct problem *problem) {
    if (problem->op->has_implied_bias &&
        (problem->direction == FWD_B || problem->direction == BWD_WB))
        return problem->dtypes[MAIN_WEI] == DTYPE_F64 ? DTYPE_F64 : DTYPE_F32;
    return problem->bias_dtype;
}

struct names problem_fpmath_names(void) {
    static const char *const names[] = {"strict", "bf16", "f16", "any", "tf32"};
    return NAMES(names);
}

bool problem_allows_kernel(const struct problem *problem, const char *kernel) {
    const struct kernel_filter *filter = &problem->filter;
    for (const char *name = filter->names; name && *name; name += *name == ',') {
        const size_t length = strcspn(name, ",");
        if (length && memmem(kernel, strlen(kernel), name, length))
            return filter->keeps;
        name += length;
    }
    return !filter->keeps;
}

static bool parse_name(const char *text, const char **name, struct error *error) {
    for (const char *at = text; *at; at += text_utf8_length(at)) {
        if (!text_utf8_length(at) || iscntrl((unsigned char)*at))
            return FAIL(error, "the name must be UTF-8 text without control characters");
    }
    *name = string_pool_keep(text);
    return true;
}

bool problem_parse_descriptor(struct problem *problem, const char *text, struct error *error) {
    if (strpbrk(text, "\r\n"))
        return FAIL(error, "the problem has a line break in it");
    if (!problem->op->syntax) {
        problem->verbatim = string_pool_keep(text);
        return true;
    }
    if (text_starts_with(text, "--case="))
        return (problem_is_graph(problem) || FAIL(error, "it is for --graph")) &&
               (text_copy(problem->file, PATH_SIZE, strchr(text, '=') + 1) ||
                FAIL(error, "the path is longer than %d bytes", PATH_SIZE - 1));
    if (!isalnum((unsigned char)*text) && *text != '_')
        return FAIL(error, "this is not a descriptor, such as %s", problem->op->example);
    size_t length = strcspn(text, "n");
    if (!parse_name(text[length] ? text + length + 1 : "", &problem->name, error))
        return false;
    length -= length > 0 && text[length - 1] == '_';

    char *sizes = memory_copy_string(text);
    sizes[length] = '\0';
    const bool is_parsed = problem->op->syntax->parse(sizes, problem, error);
    free(sizes);
    if (is_parsed)
        return true;
    // Where the text is nothing like this op's descriptors, an example helps most.
    if (!isdigit((unsigned char)*text) != !isdigit((unsigned char)*problem->op->example))
        error_set(error, "this is not a %s descriptor, such as %s", problem->op->name,
                  problem->op->example);
    return false;
}

void problem_print_descriptor(struct text *text, const struct problem *problem) {
    if (!problem->op->syntax) {
        text_add(text, problem->verbatim);
        return;
    }
    problem->op->syntax->print(text, problem);
    if (problem->name[0])
        text_printf(text, "%sn%s", problem->op->syntax->is_window ? "" : "_", problem->name);
}
