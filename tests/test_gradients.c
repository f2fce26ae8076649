// Each gradient's reference against finite differences of the forward one, which it shares no
// formula with.
#include "support/testing.h"

#include "base/random.h"
#include "support/sample.h"

#define STEP 0x1p-12 // an input plus or minus this is exact in f32

static const struct gradient {
    const char *forward, *backward; // directions
    const char *inputs;             // those whose gradients the backward pass gives
    const char *arguments;
} gradients[] = {
    {"FWD_D", "BWD_D", "src", "--softmax 3x7"},
    {"FWD_D", "BWD_D", "src", "--softmax --axis=0 5x2x3"},
    {"FWD_D", "BWD_D", "src", "--softmax --alg=LOGSOFTMAX 3x7"},
    {"FWD_D", "BWD_D", "src", "--softmax --alg=LOGSOFTMAX --axis=1 2x5x3"},
    {"FWD_D", "BWD_D", "src", "--lnorm 3x7"},
    {"FWD_D", "BWD_D", "src", "--lnorm --flags=M 3x7"},
    {"FWD_D", "BWD_D", "src", "--lnorm --flags=G 3x7"},
    {"FWD_D", "BWD_D", "src", "--lnorm --flags=GM --eps=0.5 3x7"},
    {"FWD_D", "BWD_DW", "src scale shift", "--lnorm --flags=CH --eps=1e-5 2x3x5"},
    {"FWD_D", "BWD_DW", "src scale shift", "--lnorm --flags=CHM 2x3x5"},
    {"FWD_D", "BWD_DW", "src scale shift", "--lnorm --flags=GCH 2x3x5"},
    {"FWD_D", "BWD_DW", "src scale", "--lnorm --flags=GCM 3x5"},
    {"FWD_D", "BWD_DW", "src shift", "--lnorm --flags=H 3x5"},
    {"FWD_D", "BWD_D", "src", "--bnorm mb3ic2"},
    {"FWD_D", "BWD_DW", "src scale shift", "--bnorm --flags=CH ic3ih2iw3eps0.001"},
    {"FWD_D", "BWD_DW", "src scale shift", "--bnorm --flags=GCHR ic3iw5"},
    {"FWD_D", "BWD_DW", "src src1 scale shift", "--bnorm --flags=CHA ic3iw5"},
    {"FWD_D", "BWD_D", "src", "--gnorm g3ic3iw4"},
    {"FWD_D", "BWD_DW", "src scale shift", "--gnorm --flags=CH g2ic6ih2iw3"},
    {"FWD_D", "BWD_DW", "src scale shift", "--gnorm --flags=GCH g2ic4iw3"},
    {"FWD_D", "BWD_D", "query key value", "--sdpa --scale=none 1x2x3x2:1x2x2x4:1x2x4x3"},
    {"FWD_D", "BWD_D", "query key value",
     "--sdpa --scale=mul --mask=buffer 2x4x2x2:2x2x2x3:2x2x3x2"},
    {"FWD_D", "BWD_D", "query key value",
     "--sdpa --mask=causal_bottom_right 1x2x4x2:1x1x2x3:1x1x3x2"},
    {"FWD_D", "BWD_D", "src", "--lrn ic7iw2alpha2"},
    {"FWD_D", "BWD_D", "src", "--lrn ic5ls4alpha1beta1.3k2"},
    {"FWD_D", "BWD_D", "src", "--lrn --alg=WITHIN mb1ic2id2ih4iw3ls3alpha9"},
    {"FWD_D", "BWD_D", "src", "--conv g2mb2ic4ih5iw4oc2kh3kw2sh2dw1ph1"},
    {"FWD_B", "BWD_WB", "wei bia", "--conv g2mb2ic4ih5iw4oc2kh3kw2sh2dw1ph1"},
    {"FWD_D", "BWD_D", "src", "--deconv g2mb2ic2ih3oc4kh3sh2ph1"},
    {"FWD_B", "BWD_WB", "wei bia", "--deconv g2mb2ic2ih3oc4kh3sh2ph1"},
    {"FWD_D", "BWD_D", "src", "--ip mb2ic3iw2oc4"},
    {"FWD_B", "BWD_WB", "wei bia", "--ip mb2ic3iw2oc4"},
    {"FWD_D", "BWD_D", "src", "--pool --alg=avg_np mb1ic2ih5kh3sh2ph1"},
    {"FWD_D", "BWD_D", "src", "--pool --alg=avg_p mb1ic2ih5kh3sh2ph1"},
    {"FWD_D", "BWD_D", "src", "--shuffle --group=2 2x6x2"},
    {"FWD_D", "BWD_DW", "src wei", "--prelu 2x3x2:1x3x1"},
    {"FWD_D", "BWD_DW", "src wei", "--prelu 2x3x2:2x1x2"},
    {"FWD_D", "BWD_D", "src", "--resampling mb1ic2ih3oh7iw6ow3"},
    {"FWD_D", "BWD_D", "src", "--resampling --alg=linear mb1ic2id2od3ih3oh7iw5ow2"},
};

static struct sample *sample_in(const char *direction, const char *arguments) {
    char line[256];
    text_format(line, sizeof line, "--dir=%s %s", direction, arguments);
    return sample_new(line, PASS_MAIN);
}

// Multiples of 1/64 from -2 to 2, or above 0 for a variance.
static void fill_inputs(struct sample *sample, uint64_t seed) {
    for (int place = 0; place < sample->signature.count; place++) {
        struct tensor *tensor = &sample->tensors[place];
        const int first = argument_is(&sample->signature.at[place], "variance") ? 16 : -128;
        const uint64_t key = random_key(seed, (uint64_t)place);
        for (int64_t i = 0; i < shape_count(&tensor->shape); i++)
            tensor_set(tensor, i, (double)(first + random_below(key, (uint64_t)i, 256)) / 64);
    }
}

// The backward pass gets what the forward one read and wrote.
static void hand_over(struct sample *forward, struct sample *backward) {
    for (int place = 0; place < forward->signature.count; place++) {
        const struct argument *argument = &forward->signature.at[place];
        if (!signature_get(&backward->signature, argument->name, 0))
            continue;
        struct tensor *copy = sample_tensor(backward, argument->name);
        const struct reference *reference =
            argument->is_output ? sample_reference(forward, argument->name) : NULL;
        for (int64_t i = 0; i < shape_count(&copy->shape); i++)
            tensor_set(copy, i,
                       reference ? sample_exact(reference, i)
                                 : tensor_get(&forward->tensors[place], i));
    }
}

// The loss whose gradient with respect to dst is `weights`, with one input element at `x`.
static double loss_at(struct sample *forward, const struct tensor *weights, struct tensor *input,
                      int64_t index, double x) {
    const double old = tensor_get(input, index);
    double loss = 0;
    tensor_set(input, index, x);
    const struct reference *reference = sample_reference(forward, "dst");
    for (int64_t i = 0; i < shape_count(&weights->shape); i++)
        loss += tensor_get(weights, i) * sample_exact(reference, i);
    tensor_set(input, index, old);
    return loss;
}

static void assert_is_slope(struct sample *forward, struct sample *backward, const char *name) {
    char output[32];
    text_format(output, sizeof output, "diff_%s", name);
    const struct reference *gradient = sample_reference(backward, output);
    const struct tensor *weights = sample_tensor(backward, "diff_dst");
    struct tensor *input = sample_tensor(forward, name);
    for (int64_t i = 0; i < shape_count(&input->shape); i++) {
        const double x = tensor_get(input, i);
        const double rise = loss_at(forward, weights, input, i, x + STEP) -
                            loss_at(forward, weights, input, i, x - STEP);
        assert_near(sample_exact(gradient, i), rise / (2 * STEP), 1e-5);
    }
}

static void gradient_is_the_slope_of_the_forward_pass(void **state) {
    const struct gradient *row = *state;
    struct sample *forward = sample_in(row->forward, row->arguments);
    struct sample *backward = sample_in(row->backward, row->arguments);
    fill_inputs(forward, 1);
    fill_inputs(backward, 2);
    hand_over(forward, backward);
    char inputs[64];
    text_copy(inputs, sizeof inputs, row->inputs);
    for (char *cursor = inputs; cursor;)
        assert_is_slope(forward, backward, text_next_field(&cursor, ' '));
    sample_free(forward);
    sample_free(backward);
}

int main(void) {
    struct CMUnitTest tests[COUNT_OF(gradients)];
    for (int i = 0; i < COUNT_OF(gradients); i++)
        tests[i] = (struct CMUnitTest){.name = gradients[i].arguments,
                                       .test_func = gradient_is_the_slope_of_the_forward_pass,
                                       .initial_state = (void *)&gradients[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
