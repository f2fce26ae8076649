#include "sample.h"

#include "check/judge.h"
#include "input/args/command_line.h"
#include "ref/operands.h"
#include "ref/reference.h"
#include "testing.h"

bool sample_read_suite(const char *line, struct suite *suite, struct error *error) {
    struct words words = {0};
    int line_number = 0;
    assert_true(words_split(line, &words, &line_number, error));
    char **arguments = memory_new((size_t)words.count, sizeof *arguments);
    for (int i = 0; i < words.count; i++)
        arguments[i] = words.items[i].text;
    const bool ok = command_line_read(words.count, arguments, "C", false, suite) ||
                    FAIL(error, "%s", suite->errors.items[0].text);
    free(arguments);
    words_free(&words);
    return ok;
}

struct sample *sample_new(const char *line, enum pass pass) {
    struct sample *sample = memory_new(1, sizeof *sample);
    struct suite suite = {0};
    struct error error;
    if (!sample_read_suite(line, &suite, &error))
        fail_msg("%s: %s", line, error.message);
    suite_get(&suite, 0, &sample->problem);
    suite_free(&suite);
    assert_true(op_declare(&sample->problem, &sample->signature, &error));
    sample->tensors = memory_new((size_t)sample->signature.count, sizeof *sample->tensors);
    for (int i = 0; i < sample->signature.count; i++) {
        const struct argument *argument = &sample->signature.at[i];
        assert_true(tensor_create(&sample->tensors[i], argument->dtype, &argument->shape));
    }
    recipe_make(&sample->problem, &sample->signature, (struct arithmetic){0}, pass,
                &sample->recipe);
    recipe_fill(&sample->recipe, &sample->signature, NULL, sample->tensors);
    return sample;
}

static int place_of(const struct sample *sample, const char *name) {
    for (int i = 0; i < sample->signature.count; i++) {
        if (strcmp(sample->signature.at[i].name, name) == 0)
            return i;
    }
    fail_msg("the case has no tensor %s", name);
    return 0;
}

struct tensor *sample_tensor(struct sample *sample, const char *name) {
    return &sample->tensors[place_of(sample, name)];
}

void sample_set(struct sample *sample, const char *name, const char *numbers) {
    struct tensor *tensor = sample_tensor(sample, name);
    for (int64_t i = 0; i < shape_count(&tensor->shape); i++) {
        char *end = NULL;
        tensor_set(tensor, i, strtod(numbers, &end));
        assert_ptr_not_equal(end, numbers);
        numbers = end;
    }
    assert_string_equal(numbers, "");
}

const struct reference *sample_reference(struct sample *sample, const char *output) {
    const struct operands operands = {&sample->problem, &sample->signature, sample->tensors, false};
    references_free(&sample->references);
    assert_true(references_build(&operands, &sample->references));
    return sample->references.at[place_of(sample, output)];
}

double sample_exact(const struct reference *reference, int64_t index) {
    double value = 0;
    double error = 0;
    reference->type->element(reference->core, index, &value, &error);
    return epilogue_value(&reference->epilogue, index, value);
}

void sample_free(struct sample *sample) {
    references_free(&sample->references);
    for (int i = 0; i < sample->signature.count; i++)
        tensor_free(&sample->tensors[i]);
    free(sample->tensors);
    recipe_free(&sample->recipe);
    signature_free(&sample->signature);
    free(sample);
}

void assert_gives(const char *line, const char *const rows[][2]) {
    struct sample *sample = sample_new(line, PASS_MAIN);
    const char *output = "";
    for (int i = 0; rows[i][0]; i++) {
        output = rows[i][0];
        sample_set(sample, output, rows[i][1]);
    }
    const struct tensor *expected = sample_tensor(sample, output);
    const struct reference *reference = sample_reference(sample, output);
    for (int64_t i = 0; i < shape_count(&expected->shape); i++) {
        const struct allowed_range allowed = reference_expect(reference, i);
        assert_exactly(allowed.value, tensor_get(expected, i));
        assert_true(allowed.judged && judge_accepts(&allowed, allowed.value));
    }
    sample_free(sample);
}

void assert_cases(const char *input, const char *expected) {
    struct suite suite = {0};
    struct error error;
    struct text lines = {0};
    if (!sample_read_suite(input, &suite, &error))
        fail_msg("%s: %s", input, error.message);
    for (int i = 0; i < suite.count; i++)
        text_printf(&lines, "%s%s", i ? " | " : "", suite.cases[i].line);
    assert_string_equal(text_string(&lines), expected);
    text_free(&lines);
    suite_free(&suite);
}

void assert_refused(const char *input, const char *message) {
    struct suite suite = {0};
    struct error error;
    if (sample_read_suite(input, &suite, &error))
        fail_msg("%s was accepted", input);
    assert_contains(error.message, message);
    suite_free(&suite);
}
