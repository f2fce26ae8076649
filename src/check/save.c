#include "check/save.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "base/library_threads.h"
#include "base/output.h"
#include "base/random.h"
#include "problem/inherited.h"
#include "problem/line.h"
#include "problem/op.h"
#include "ref/epilogue.h"
#include "ref/reference.h"
#include "ref/references.h"
#include "tensor/npy.h"

struct evaluation {
    const struct epilogue *epilogue;
    struct tensor *expected;
    double old_value; // which the output had, and with --data will not have
};

static void store_expected(void *context, int64_t start, int64_t count, const double *values,
                           UNUSED const double *errors) {
    const struct evaluation *evaluation = context;
    for (int64_t i = 0; i < count; i++) {
        const double value =
            epilogue_value(evaluation->epilogue, start + i, values[i] - evaluation->old_value);
        const bool has_no_code = isnan(value) && dtype_is_integer(evaluation->expected->dtype);
        tensor_set(evaluation->expected, start + i, has_no_code ? 0 : value);
    }
}

static bool save_expected(const struct trial *trial, const struct argument *output,
                          const struct reference *reference, const char *path,
                          struct error *error) {
    const struct epilogue *epilogue = &reference->epilogue;
    struct tensor expected;
    if (!tensor_create(&expected, epilogue->dtype, &epilogue->shape))
        return FAIL(error, "there is no memory for the reference");
    reference_evaluate(reference, trial->problem->settings.reference, store_expected,
                       &(struct evaluation){epilogue, &expected, output->old_value});
    const bool ok = npy_write(path, &expected, error);
    tensor_free(&expected);
    return ok;
}

// `paths` get the name of each file that is begun.
static bool save_files(const struct trial *trial, const struct references *references,
                       const char *folder, const char *line, struct words *paths,
                       struct error *error) {
    char path[PATH_SIZE + 128];
    for (int i = 0; i < trial->signature.count; i++) {
        const struct argument *argument = &trial->signature.at[i];
        text_format(path, sizeof path, "%s/%s%s.npy", folder, argument->name,
                    argument->is_output ? ".got" : "");
        words_add(paths, path, 0);
        if (!npy_write(path, &trial->tensors[i], error))
            return false;
        text_format(path, sizeof path, "%s/%s.npy", folder, argument->name);
        words_add(paths, path, 0);
        // What is right for one output may depend on what the kernel chose for another.
        if (argument->is_output && trial->signature.reads_outputs != OUTPUTS_SHOW_CHOICES &&
            !save_expected(trial, argument, references->at[i], path, error))
            return false;
    }
    struct output_file file;
    text_format(path, sizeof path, "%s/args", folder);
    words_add(paths, path, 0);
    if (!output_begin(&file, path, error))
        return false;
    fprintf(file.stream, "%s\n", line);
    return output_commit(&file, error);
}

// The line must state the scales and zero points that --precision has taken from the data.
static void state_calibrated_values(const struct trial *trial, struct problem *problem) {
    for (int i = 0; problem->settings.precision && i < trial->signature.count; i++) {
        const struct argument *argument = &trial->signature.at[i];
        struct quantization *set = argument_is(argument, PORT_SCALE)        ? &problem->scales
                                   : argument_is(argument, PORT_ZERO_POINT) ? &problem->zero_points
                                                                            : NULL;
        if (set && trial->given[i] && mask_is_single(argument->quantization.mask))
            set->of[argument->index].value = tensor_get(&trial->tensors[i], 0);
    }
}

void save_trial(const struct trial *trial, struct check_result *check) {
    struct problem problem = *trial->problem;
    text_copy(problem.settings.save_folder, PATH_SIZE, "");
    text_copy(problem.settings.data, PATH_SIZE, "");
    text_copy(problem.settings.load_packed, PATH_SIZE, "");
    text_copy(problem.settings.save_packed, PATH_SIZE, "");
    state_calibrated_values(trial, &problem);
    inherited_spell_out(&problem, library_threads_count());
    struct text line = {0};
    line_print(&line, &problem, LINE_WHOLE);
    // The folder's name comes from the case, so that runs in parallel do not collide.
    uint64_t hash = 0;
    for (size_t i = 0; i < line.length; i++)
        hash = random_key(hash, (unsigned char)line.data[i]);
    text_format(check->saved, sizeof check->saved, "%s/%s-%08" PRIx64,
                trial->problem->settings.save_folder, problem.op->name, hash >> 32);

    struct error error;
    struct words paths = {0};
    const struct operands operands = trial_operands(trial);
    struct references references;
    if (!(references_build(&operands, &references) ||
          FAIL(&error, "there is no memory for the reference")) ||
        !output_make_folder(check->saved, &error) ||
        !save_files(trial, &references, check->saved, line.data, &paths, &error)) {
        // With only some of the tensors, --data would generate the rest and run another case.
        for (int i = 0; i < paths.count; i++)
            unlink(paths.items[i].text);
        rmdir(check->saved);
        text_format(check->note, sizeof check->note, "the tensors were not saved: %s",
                    error.message);
        check->saved[0] = '\0';
    }
    references_free(&references);
    words_free(&paths);
    text_free(&line);
}
