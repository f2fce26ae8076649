// The reference against values that PyTorch computed in f64; tests/data/make_goldens.py wrote them.
#include "support/testing.h"

#include <stdio.h>

#include "base/words.h"
#include "support/sample.h"
#include "support/tool.h"

static void set_inputs(struct sample *sample, json_t *inputs) {
    const char *name = NULL;
    const json_t *values = NULL;
    json_object_foreach(inputs, name, values) {
        struct tensor *tensor = sample_tensor(sample, name);
        assert_int_equal(json_array_size(values), shape_count(&tensor->shape));
        for (size_t i = 0; i < json_array_size(values); i++)
            tensor_set(tensor, (int64_t)i, json_number_value(json_array_get(values, i)));
    }
}

// What a backward pass reads of the forward one is rounded to f32, which the tolerance is for. So
// are the tensors of a graph.
static void assert_outputs(struct sample *sample, const char *line, json_t *outputs) {
    const double tolerance =
        problem_is_forward(&sample->problem) && !problem_is_graph(&sample->problem) ? 1e-10 : 1e-6;
    const char *name = NULL;
    const json_t *values = NULL;
    json_object_foreach(outputs, name, values) {
        const struct reference *reference = sample_reference(sample, name);
        assert_int_equal(json_array_size(values), shape_count(&sample_tensor(sample, name)->shape));
        for (size_t i = 0; i < json_array_size(values); i++) {
            const double golden = json_number_value(json_array_get(values, i));
            const double ours = sample_exact(reference, (int64_t)i);
            if (!(fabs(ours - golden) <= tolerance * (1 + fabs(golden))))
                fail_msg("%s: %s[%zu] is %.12g and not %.12g", line, name, i, ours, golden);
        }
    }
}

TEST(the_reference_of_every_op_agrees_with_pytorch) {
    char path[1024];
    text_format(path, sizeof path, "%s/tests/data/goldens.jsonl", getenv("SOURCE_ROOT"));
    FILE *stream = fopen(path, "r");
    assert_non_null(stream);
    struct words ops = {0};
    json_error_t error;
    for (json_t *golden = NULL; (golden = json_loadf(stream, JSON_DISABLE_EOF_CHECK, &error));) {
        const char *line = json_string_value(json_object_get(golden, "case"));
        struct sample *sample = sample_new(line, PASS_MAIN);
        set_inputs(sample, json_object_get(golden, "inputs"));
        assert_outputs(sample, line, json_object_get(golden, "outputs"));
        words_add(&ops, sample->problem.op->name, 0);
        sample_free(sample);
        json_decref(golden);
    }
    assert_true(feof(stream));
    fclose(stream);
    for (int i = 0; i < op_count(); i++) {
        if (!words_contain(&ops, op_at(i)->name))
            fail_msg("--%s has no case in tests/data/make_goldens.py", op_at(i)->name);
    }
    words_free(&ops);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reference_of_every_op_agrees_with_pytorch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
