#include "input/data_folder.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "data/originals.h"
#include "tensor/npy.h"

struct path {
    char text[PATH_SIZE + 64];
};

static bool find_file(const struct problem *problem, const struct argument *argument,
                      struct path *path) {
    text_format(path->text, sizeof path->text, "%s/%s.npy", problem->settings.data, argument->name);
    return access(path->text, F_OK) == 0;
}

// The entry whose stated value the argument holds, or NULL.
static const struct quantization_entry *stated_entry(const struct argument *argument) {
    return argument_is_quantization(argument) && mask_is_single(argument->quantization.mask)
               ? &argument->quantization
               : NULL;
}

struct originals *data_folder_find_originals(const struct problem *problem,
                                             const struct signature *signature) {
    struct originals *originals = originals_new(problem, signature);
    for (int i = 0; originals && problem->settings.data[0] && i < originals->signature.count; i++) {
        const struct argument *argument = &originals->signature.at[i];
        struct path path;
        if (!argument->is_output && !dtype_is_integer(argument->dtype) &&
            find_file(problem, argument, &path) && !npy_float_type(path.text)) {
            originals_free(originals);
            return NULL;
        }
    }
    return originals;
}

// A file of any floating-point type is rounded to the tensor's.
static bool read_rounded(const char *path, struct tensor *tensor, struct error *error) {
    const enum dtype stored = npy_float_type(path);
    struct tensor values;
    if (!stored || stored == tensor->dtype || dtype_is_integer(tensor->dtype))
        return npy_read(path, tensor, error);
    if (!tensor_create(&values, stored, &tensor->shape))
        return FAIL(error, "%s: there is no memory to read it", path);
    const bool ok = npy_read(path, &values, error);
    const struct quantizer rounding = quantizer_for(tensor, NULL, NULL);
    if (ok)
        quantizer_store(&rounding, &values, tensor);
    tensor_free(&values);
    return ok;
}

bool data_folder_read_originals(struct originals *originals, struct error *error) {
    const struct problem *problem = &originals->problem;
    if (!originals_allocate(originals))
        return FAIL(error, "there is no memory for the case's tensors in f32");
    for (int i = 0; problem->settings.data[0] && i < originals->signature.count; i++) {
        const struct argument *argument = &originals->signature.at[i];
        struct path path;
        originals->given[i] = !argument->is_output && find_file(problem, argument, &path);
        if (originals->given[i] && !read_rounded(path.text, &originals->tensors[i], error))
            return false;
    }
    originals_generate(originals);
    return true;
}

bool data_folder_read(const struct problem *problem, const struct signature *signature,
                      struct arithmetic limits, struct tensor *tensors, bool *given,
                      struct error *error) {
    struct originals *originals = data_folder_find_originals(problem, signature);
    if (originals) {
        const bool ok = data_folder_read_originals(originals, error) &&
                        (originals_convert(originals, signature, limits, tensors, given) ||
                         FAIL(error, "there is no memory to find the scale of the output"));
        originals_free(originals);
        return ok;
    }
    for (int i = 0; i < signature->count; i++) {
        struct path path;
        given[i] = find_file(problem, &signature->at[i], &path);
        if (given[i] && !npy_read(path.text, &tensors[i], error))
            return false;
    }
    return true;
}

bool data_folder_find_view(const struct problem *problem, const struct argument *argument,
                           struct npy_view *view) {
    struct path path;
    const bool may_be_calibrated =
        problem->settings.precision && argument_is_quantization(argument);
    return problem->settings.data[0] && !may_be_calibrated && find_file(problem, argument, &path) &&
           text_copy(view->path, sizeof view->path, path.text) &&
           npy_locate(path.text, argument->dtype, &argument->shape, &view->offset, &view->order);
}

bool data_folder_read_packed(const struct problem *problem, const struct signature *signature,
                             struct packed_file *file, struct error *error) {
    const struct argument *weights = signature_get(signature, PORT_WEI, 0);
    const char *path = problem->settings.load_packed;
    struct path other;
    if (!packed_file_read(path, file, error))
        return false;
    if (file->dtype != weights->dtype || !shape_equal(&file->shape, &weights->shape))
        return FAIL(error, "%s has %s weights of %s, but the case needs %s weights of %s", path,
                    dtype_name(file->dtype), shape_text(&file->shape).text,
                    dtype_name(weights->dtype), shape_text(&weights->shape).text);
    return !problem->settings.data[0] || !find_file(problem, weights, &other) ||
           FAIL(error, "both %s and %s have the weights; give one", path, other.text);
}

static bool check_file(const struct argument *argument, const char *path, bool is_original,
                       struct error *error) {
    struct tensor tensor;
    if (!tensor_create(&tensor, argument->dtype, &argument->shape))
        return FAIL(error, "%s: there is no memory for a tensor of %s", path,
                    shape_text(&argument->shape).text);
    const struct quantization_entry *entry = stated_entry(argument);
    bool ok = (is_original ? read_rounded : npy_read)(path, &tensor, error);
    if (ok && entry && tensor_get(&tensor, 0) != dtype_round_one(entry->dtype, entry->value))
        ok = FAIL(error, "%s holds %.9g, but the case states %.9g", path, tensor_get(&tensor, 0),
                  entry->value);
    tensor_free(&tensor);
    return ok;
}

static bool is_tensor_file(const struct signature *signature, const char *file) {
    for (int i = 0; i < signature->count; i++) {
        const char *name = signature->at[i].name;
        const char *rest = text_starts_with(file, name) ? file + strlen(name) : "";
        if (strcmp(rest, ".npy") == 0 || strcmp(rest, ".got.npy") == 0)
            return true;
    }
    return false;
}

static bool warn_of_unused(const char *folder, const struct signature *signature, const char *names,
                           struct suite *suite, struct error *error) {
    DIR *directory = opendir(folder);
    if (!directory)
        return FAIL(error, "--data=%s: %s", folder, strerror(errno));
    for (const struct dirent *entry = readdir(directory); entry; entry = readdir(directory)) {
        const char *suffix = strrchr(entry->d_name, '.');
        if (suffix && strcmp(suffix, ".npy") == 0 && !is_tensor_file(signature, entry->d_name))
            suite_warn(suite, "%s/%s is not used: the case's tensors are %s", folder, entry->d_name,
                       names);
    }
    closedir(directory);
    return true;
}

static bool check_folder(const struct problem *problem, const struct signature *signature,
                         bool has_originals, struct suite *suite, struct error *error) {
    const char *folder = problem->settings.data;
    char names[512] = "";
    const char *generated = NULL;
    bool has_any = false;
    bool has_output = false;
    for (int i = 0; i < signature->count; i++) {
        const struct argument *argument = &signature->at[i];
        struct path path;
        text_append(names, sizeof names, "%s%s.npy", i ? ", " : "", argument->name);
        const bool has_file = find_file(problem, argument, &path);
        if (has_file && has_originals && argument->is_output) {
            suite_warn(
                suite,
                "%s is not used: with --precision, the exact result is computed from the inputs",
                path.text);
        } else if (has_file) {
            if (!check_file(argument, path.text, has_originals, error))
                return false;
            has_any = true;
            has_output = has_output || argument->is_output;
        } else if (!argument->is_output && !stated_entry(argument) &&
                   !argument_has(argument, PORT_IS_DERIVED) && !generated) {
            generated = argument->name;
        }
    }
    if (!warn_of_unused(folder, signature, names, suite, error))
        return false;
    if (has_output && generated)
        suite_warn(suite,
                   "%s has an expected output but no %s.npy, so that input is generated and "
                   "the output will hardly agree",
                   folder, generated);
    return has_any || FAIL(error, "--data=%s: the folder has none of %s", folder, names);
}

bool data_folder_check(const struct problem *problem, const struct signature *signature,
                       struct suite *suite, struct error *error) {
    struct originals *originals = data_folder_find_originals(problem, signature);
    const bool ok = check_folder(problem, originals ? &originals->signature : signature,
                                 originals != NULL, suite, error);
    originals_free(originals);
    return ok;
}
