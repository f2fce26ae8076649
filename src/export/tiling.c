#include "export/tiling.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/number.h"
#include "export/inputs.h"
#include "problem/line.h"
#include "tensor/npy.h"

// The prime has no factor in common with a kernel's blocks.
enum { MOST_KEPT = 2048, LONGEST_PIECE = 512, PRIME_PIECE = 251 };

static bool is_too_long(const struct case_data *data, int place) {
    return case_data_is_input(data, place) &&
           shape_count(&data->tensors[place].shape) > MOST_KEPT &&
           inputs_count_listed(data, place) > MOST_KEPT;
}

// An odd number of whole rows where those are short, since ops give each row a character of its
// own.
static int64_t piece_length(const struct tensor *tensor, const struct fill_rule *rule) {
    const int64_t rows =
        rule->kind == FILL_ROWS
            ? shape_count_between(&tensor->shape, rule->line_axis, tensor->shape.rank)
            : LONGEST_PIECE + 1;
    return rows > LONGEST_PIECE ? PRIME_PIECE : rows * ((LONGEST_PIECE / rows - 1) | 1);
}

// `share` says how far into the tensor the piece lies. It stays in its place.
static void tile(struct tensor *tensor, const struct fill_rule *rule, double share) {
    const size_t size = (size_t)dtype_size(tensor->dtype);
    const int64_t count = shape_count(&tensor->shape);
    const int64_t length = piece_length(tensor, rule);
    const int64_t piece = number_min((int64_t)(share * (double)count) / length, count / length - 1);
    char *bytes = tensor->data;
    for (int64_t start = 0; start < count; start += length)
        memmove(bytes + (size_t)start * size, bytes + (size_t)(piece * length) * size,
                (size_t)number_min(length, count - start) * size);
}

// How far into its tensor a wrong element lies, from 0 to 1.
static double share_of(const struct case_data *data, const struct check_result *check,
                       int element) {
    for (int i = 0; element < check->element_count && i < data->signature.count; i++) {
        const struct argument *output = &data->signature.at[i];
        double index = 0;
        if (strcmp(output->name, check->tensor) != 0)
            continue;
        for (int axis = 0; axis < output->shape.rank; axis++)
            index = index * (double)output->shape.dims[axis] +
                    (double)check->elements[element].position.dims[axis];
        return (index + 0.5) / (double)shape_count(&output->shape);
    }
    return 0;
}

bool tiling_apply(struct case_data *data) {
    for (int i = 0; i < data->signature.count; i++) {
        if (!is_too_long(data, i))
            continue;
        tile(&data->tensors[i], &data->recipe.rules[i], 0);
        data->is_tiled = true;
    }
    return data->is_tiled;
}

static bool make_folder(struct tiling *tiling) {
    const char *parent = getenv("TMPDIR");
    if (tiling->folder[0])
        return true;
    text_format(tiling->folder, sizeof tiling->folder, "%s/dnnprobe-export-XXXXXX",
                parent && *parent ? parent : "/tmp");
    if (!mkdtemp(tiling->folder))
        tiling->folder[0] = '\0';
    return tiling->folder[0];
}

// False if no input needs tiling, or the files cannot be written.
static bool write_inputs(const struct subject *subject, int attempt, struct tiling *tiling) {
    struct case_data data;
    struct error error;
    const struct data_choice choice = {&subject->problem, subject->scenario.pass,
                                       subject->scenario.round};
    bool ok = case_data_make(choice, subject->limits, &data, &error);
    bool has_tiled = false;
    for (int i = 0; ok && !has_tiled && i < data.signature.count; i++)
        has_tiled = is_too_long(&data, i);
    ok = has_tiled && make_folder(tiling);
    for (int i = 0; ok && i < data.signature.count; i++) {
        char path[PATH_SIZE + 64];
        if (!case_data_is_input(&data, i))
            continue;
        if (is_too_long(&data, i))
            tile(&data.tensors[i], &data.recipe.rules[i],
                 share_of(&data, &subject->result.check, attempt));
        text_format(path, sizeof path, "%s/%s.npy", tiling->folder, data.signature.at[i].name);
        words_add(&tiling->files, path, 0);
        ok = npy_write(path, &data.tensors[i], &error);
    }
    case_data_free(&data);
    return ok;
}

static bool ends_alike(const struct result *first, const struct result *second) {
    return first->outcome.status == second->outcome.status &&
           strcmp(first->kernel, second->kernel) == 0 &&
           strcmp(first->check.tensor, second->check.tensor) == 0;
}

void tiling_try(struct supervisor *supervisor, struct subject *subject, struct tiling *tiling) {
    const int attempts = (int)number_max(subject->result.check.element_count, 1);
    struct problem *problem = memory_new(1, sizeof *problem);
    struct result *result = memory_new(1, sizeof *result);
    struct text line = {0};
    for (int attempt = 0; attempt < attempts && !subject->is_tiled; attempt++) {
        if (!write_inputs(subject, attempt, tiling))
            break;
        *problem = subject->problem;
        text_copy(problem->settings.data, sizeof problem->settings.data, tiling->folder);
        text_clear(&line);
        line_print(&line, problem, LINE_WHOLE);
        if (!supervisor_run(supervisor, problem, line.data, result, &(struct error){""}))
            break;
        subject->is_tiled = ends_alike(&subject->result, result);
    }
    if (subject->is_tiled) {
        subject->problem = *problem;
        subject->result = *result;
    }
    text_free(&line);
    free(problem);
    free(result);
}

void tiling_free(struct tiling *tiling) {
    for (int i = 0; i < tiling->files.count; i++)
        unlink(tiling->files.items[i].text);
    if (tiling->folder[0])
        rmdir(tiling->folder);
    words_free(&tiling->files);
}
