#include "log/assumption.h"

static const char *const texts[ASSUMPTION_COUNT] = {
    [ASSUMED_VALUES] = ("the log has no values for scales and zero points, so common scales "
                        "are " ASSUMED_SOURCE_SCALE " (src), " ASSUMED_WEIGHTS_SCALE
                        " (wei) and " ASSUMED_DESTINATION_SCALE " (dst), common zero points "
                        "are " ASSUMED_ZERO_POINT ", and the others are generated"),
    [ASSUMED_COMPENSATION] = ("weights with compensation, or in an opaque layout, can only be had "
                              "through --wtag=any, so the library chooses their layout"),
    [ASSUMED_ANY] = ("logs before oneDNN 3.2 do not say who chose a layout, so blocked weights "
                     "are taken for the library's choice (--wtag=any), and the rest is as logged"),
    [ASSUMED_OUTPUT_SCALE] = ("oneDNN 3 has no output scale, so it became a scale of the weights, "
                              "or of a reorder's src; unlike the old one, that leaves the bias "
                              "unscaled"),
    [ASSUMED_POST_OP] = "functions and post-ops of oneDNN 1 and 2 became their equals in oneDNN 3",
    [ASSUMED_NO_ATTRIBUTES] = "oneDNN 1.0 does not log attributes, so the cases have none",
    [ASSUMED_BIAS_MASK] = "the log has no mask for a matmul's bias, so it varies along N",
    [ASSUMED_FLAT] = "the log lacks an inner product's spatial sizes, so its inputs are matrices",
    [ASSUMED_DENSE] = "views with an offset, or with strides that the driver lacks, became dense",
    [ASSUMED_SAME_LAYOUT] = "a pooling's or a function's output has the layout of its input",
    [ASSUMED_WHOLE] = "a line that ends without a time has the whole of its last size",
    [ASSUMED_MATMUL] = "gemm_api calls became matmuls, for which the library has other kernels",
    [ASSUMED_ENGINE] = "calls that were logged on a GPU run on --engine, which is cpu by default",
    [ASSUMED_EPSILON] = "the log has no epsilon for a normalisation, so it is the default, 0.0625",
    [ASSUMED_LRN_PARAMETERS] = "the log has no alpha and k for an lrn, so they are the defaults",
    [ASSUMED_SPARSITY] = "the log lacks the number of a sparse tensor's values, so 90% are zero",
    [ASSUMED_DROPOUT] = "the log has no probability for dropout, so it is 0.5",
    [ASSUMED_SLOPE] = "the log has no slope for an RNN's relu, so it is the default of --alpha",
    [ASSUMED_GAPS] = "an RNN's tensors with gaps have those of --trivial-strides=false",
    [ASSUMED_RNN_SCALES] = "an int8 RNN has dnnprobe's scales and shift, with --scaling=common",
    [ASSUMED_SUM_SCALES] = "the log has no scales for the inputs of a sum, so they are 1",
    [ASSUMED_ATTENTION] =
        ("a partition's line lacks the kinds of its ops, so its attention follows "
         "from its tensors, with scores in f32"),
    [ASSUMED_MASK_SHAPE] = "the log lacks the shape of an attention mask, so all heads share one",
};

const char *assumption_text(enum assumption assumption) {
    return texts[assumption];
}
