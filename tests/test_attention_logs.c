// Attention in verbose logs: the primitive's lines, and partitions with their steps.
#include "support/logs.h"

#define GPU "onednn_verbose,v1,primitive,exec,gpu,sdpa,ocl:micro,"
#define HALVES "query:f16::blocked:abcd::f0 key:f16::blocked:abdc::f0 val:f16::blocked:abcd::f0 "
#define HALF_DST "dst:f16::blocked:abcd::f0"
#define HALF_CASE "--sdpa --dt=f16:f16:f16:f16 --ktag=abdc "
#define SIZES "2x4x3x8:2x4x8x5:2x4x5x8"

#define SDP(ops, ports) GRAPH "7,sdp," ops ",," ports ",fpm:strict,larger_partition_kernel_t,x,"
#define INPUT(id, type, sizes, strides) "in0_" type ":" #id ":strided:undef:" sizes ":" strides " "
#define PORT(...) INPUT(1, __VA_ARGS__)
#define F32_AT(id, ...) INPUT(id, "f32", __VA_ARGS__)
#define OUT(type, sizes, strides) "out0_" type ":2:strided:undef:" sizes ":" strides " "
#define QUERIES "2x4x3x8", "96s24s8s1"
#define KEYS "2x4x5x8", "160s40s8s1"
#define F32(...) PORT("f32", __VA_ARGS__)
#define F32_OUT(...) OUT("f32", __VA_ARGS__)
#define NUMBER F32("1", "1")
#define HOST(type) "in0_" type ":3:strided:host_scalar:0:2 "
#define SQUARE "1x2x8x8", "128s64s8s1"
#define SQUARE_BY_TOKEN "1x2x8x8", "128s8s16s1"
#define SQUARES "1x2x8x8:1x2x8x8:1x2x8x8"
#define PLAIN SDP("qk;mul;softmax;pv", F32(QUERIES) F32(KEYS) NUMBER F32(KEYS) F32_OUT(QUERIES))

#define STEP(kind, tensors, sizes) V1 kind ",jit,undef," tensors ",,," sizes ","
#define FIRST_PRODUCT STEP("matmul", MATRICES, "3x8:8x5")
#define SECOND_PRODUCT STEP("matmul", MATRICES, "3x5:5x8")
#define SOFTMAX                                                                                    \
    V1 "softmax,jit,forward_inference,src:f32::blocked:ab::f0 dst:f32::blocked:ab::f0,,"           \
       "alg:softmax_accurate axis:1,3x5,"

#define BATCHED_PRODUCT(kernel, sizes)                                                             \
    V1 "matmul," kernel ",undef,src:f32::blocked:abcd::f0 wei:f32::blocked:abcd::f0 "              \
       "dst:f32::blocked:abcd::f0,,," sizes ","
#define ROTATION                                                                                   \
    V1 "binary,jit,undef,src:f32::blocked:abcd::f0 src:f32::blocked:abcd::f0 "                     \
       "dst:f32::blocked:abcd::f0,,alg:binary_mul,2x4x3x8:1x1x3x8,"
#define COPY(sizes) "reorder,jit,undef,src:f32::blocked:ab::f0 dst:f32::blocked:ab::f0,,," sizes ","
#define CREATED "onednn_verbose,v1,primitive,create:cache_miss,cpu,"
#define BY_HEAD(operation)                                                                         \
    "onednn_verbose,v1,graph," operation ",cpu,7,sdp,a;b;c,," F32(QUERIES) F32(KEYS) F32(KEYS)     \
        F32_OUT(QUERIES) ",fpm:strict,sdp_decomp_kernel_t,x,"

static void assert_cases(const char *const rows[][2], int count) {
    for (int i = 0; i < count; i++) {
        const struct logged_case *logged = read_one(rows[i][0]);
        assert_null(logged->obstacle);
        assert_string_equal(logged->line, rows[i][1]);
    }
}

TEST(the_primitive_becomes_a_case) {
    static const char *const rows[][2] = {
        {GPU "undef," HALVES HALF_DST ",,msk:causal:top_left," SIZES ",1",
         HALF_CASE "--mask=causal_top_left " SIZES},
        {GPU "forward_training," HALVES "msk:f16::blocked:abcd::f0 " HALF_DST
             ",,alg:softmax_accurate msk:1d scl:div:f16:host," SIZES ",1",
         "--sdpa --dir=FWD_D --dt=f16:f16:f16:f16 --ktag=abdc --mdt=f16 --mask=buffer_1d "
         "--scale=div --alg=SOFTMAX " SIZES},
        {GPU "undef," HALVES HALF_DST ",,alg:softmax_accurate_inf_as_zero," SIZES ",1",
         HALF_CASE "--scale=none " SIZES},
        {GPU "undef,query:f32::blocked:acbd::f0 key:s8::blocked:abdc:512x128x1x8:f0 "
             "val:u4::blocked:abcd::f0 dst:f32::blocked:acbd::f0,attr-scales:key:15:f16:4x1+val:7:"
             "f32 attr-zero-points:val:7:u8,," SIZES ",1",
         "--sdpa --dt=f32:s8:u4:f32 --qtag=acbd --dtag=acbd --strides=:512x128x1x8:: "
         "--attr-scales=key:15:f16:4x1+value:7 --attr-zero-points=value:7:u8 " SIZES},
    };
    assert_cases(rows, COUNT_OF(rows));
}

TEST(its_first_spelling_is_read_too) {
    static const char *const rows[][2] = {
        {GPU ",query:f16:2x4x3x8,key:f16:2x4x8x5:abdc,val:f16:2x4x5x8,msk:causal,0.5",
         HALF_CASE "--mask=causal_top_left " SIZES},
        {GPU ",query:f16:2x4x3x8,key:f16:2x4x8x5:abdc,val:f16:2x4x5x8,msk:f32:2x1x1x5,0.5",
         HALF_CASE "--mask=buffer --mask-dims=Bx1x1xK " SIZES},
        {GPU "kq_attr-scales:wei:11:f16+kq_attr-zero-points:wei:11:s8,query:f16:2x4x3x8,"
             "key:s8:2x4x8x5:abcd,val:f16:2x4x5x8,0.5",
         "--sdpa --dt=f16:s8:f16:f16 --attr-scales=key:11:f16 --attr-zero-points=key:11:s8 " SIZES},
    };
    assert_cases(rows, COUNT_OF(rows));
    assert_exactly(current.total_ms, 0.5);
}

TEST(a_partition_becomes_the_attention_of_its_tensors) {
    static const char *const rows[][2] = {
        {PLAIN "1", "--sdpa --ktag=abdc --scale=mul " SIZES},
        {SDP("a;div;add;s;b", F32(QUERIES) F32("2x4x8x5", "160s40s5s1") NUMBER F32("3x5", "5s1")
                                  F32(KEYS) F32_OUT("2x3x32", "96s32s1")) "1",
         "--sdpa --dtag=acbd --mask=buffer_2d --scale=div " SIZES},
        {SDP("a;b;c;d;e", F32(QUERIES) F32(KEYS) NUMBER PORT("boolean", "2x1x1x5", "5s5s5s1")
                              NUMBER F32(KEYS) F32_OUT(QUERIES)) "1",
         "--sdpa --ktag=abdc --mask=select --mask-dims=Bx1x1xK --scale=mul " SIZES},
        {SDP("a;b;c;d;e;f;g;h",
             F32(QUERIES) F32(KEYS) NUMBER NUMBER F32(KEYS) F32_OUT(QUERIES)) "1",
         "--sdpa --ktag=abdc --mask=causal_top_left --scale=mul " SIZES},
        {SDP("a;b;c;d;e;f;g;h;i;j", F32(QUERIES) F32(KEYS) HOST("f32") HOST("s32") HOST("s32")
                                        NUMBER F32(KEYS) F32_OUT(QUERIES)) "1",
         "--sdpa --ktag=abdc --mask=causal_bottom_right --scale=mul " SIZES},
        {SDP("a;b;c", F32("1x2x3x4x8", "192s24s8s48s1") F32("1x2x1x4x8", "64s32s32s8s1")
                          F32("1x2x1x4x8", "64s32s32s8s1") F32_OUT("1x2x3x4x8", "192s96s32s8s1")
                              F32_OUT("1x2x3x4x1", "24s12s4s1s1")) "1",
         "--sdpa --dir=FWD_D --qtag=acbd --ktag=abdc --scale=none 1x6x4x8:1x2x8x4:1x2x4x8"},
        {SDP("a;b;c;d;e", PORT("s8", "2x4x5x8", "160s40s8s1") PORT("f16", "2x4x5x2", "40s10s2s1")
                              PORT("u8", "2x4x5x2", "40s10s2s1") F32(QUERIES) NUMBER F32(KEYS)
                                  F32_OUT(QUERIES)) "1",
         "--sdpa --dt=f32:s8:f32:f32 --ktag=abdc --scale=mul --attr-scales=key:15:f16:4x1 "
         "--attr-zero-points=key:15:u8:4x1 " SIZES},
        // A tensor of no dimensions, as the library prints it.
        {SDP("a;div;c;d", F32(QUERIES) F32(KEYS) F32("0", "2") F32(KEYS) F32_OUT(QUERIES)) "1",
         "--sdpa --ktag=abdc --scale=div " SIZES},
        {SDP("a;b;c", F32(SQUARE) F32(SQUARE) F32(SQUARE) F32_OUT(SQUARE)) "1",
         "--sdpa --ktag=abdc --scale=none " SQUARES},
        {SDP("a;b;c", F32(SQUARE) F32("1x2x8x8", "128s8s1s16") F32(SQUARE) F32_OUT(SQUARE)) "1",
         "--sdpa --ktag=adbc --scale=none " SQUARES},
        {GRAPH "7,quantized_sdp,a;b;c;d,," PORT("s8", "1x2x8x8", "128s64s8s1")
             F32("1x2x1x8", "16s8s8s1") F32(SQUARE) F32(SQUARE)
                 F32_OUT(SQUARE) ",fpm:strict:true,k_t,x,1",
         "--sdpa --dt=f32:s8:f32:f32 --scale=none --attr-scales=key:10 " SQUARES},
        {GRAPH "7,sdp,a;b;c,," F32(QUERIES) F32(KEYS) F32(KEYS) F32_OUT(QUERIES)
             F32_OUT("2x4x3x1", "12s3s1s1") ",fpm:strict,sdp_decomp_training_kernel_t,x,1",
         "--sdpa --dir=FWD_D --ktag=abdc --scale=none --alg=SOFTMAX " SIZES},
        {SDP("a;b;c;d", PORT("s8", "1x2x8x8", "128s64s8s1") F32("1x2x1x8", "16s8s8s1")
                            PORT("bf16", "1x2x1x8", "16s8s8s1") F32(SQUARE)
                                F32_OUT("1x2x1x8", "16s8s8s1")) "1",
         "--sdpa --dt=bf16:s8:f32:f32 --scale=none --attr-scales=key:10 1x2x1x8:1x2x8x8:1x2x8x8"},
        // A backward pass lists an input for each op that reads it. 5 is the result's gradient.
        {SDP("a;b",
             F32_AT(0, SQUARE) F32_AT(1, SQUARE) F32_AT(2, "1", "1") F32_AT(3, SQUARE)
                 F32_AT(4, "1x2x8x1", "16s8s1s1") F32_AT(5, SQUARE_BY_TOKEN) F32_AT(6, SQUARE)
                     F32_AT(7, SQUARE_BY_TOKEN) F32_AT(5, SQUARE_BY_TOKEN) F32_AT(2, "1", "1")
                         F32_AT(1, SQUARE) F32_AT(0, SQUARE) F32_AT(5, SQUARE_BY_TOKEN)
                             F32_OUT(SQUARE) F32_OUT(SQUARE) F32_OUT(SQUARE)) "1",
         "--sdpa --dir=BWD_D --ktag=abdc --dtag=acbd --mask=buffer --mask-dims=1xHxQxK "
         "--scale=mul " SQUARES},
    };
    assert_cases(rows, COUNT_OF(rows));
    assert_string_equal(current.cases[0]->kernel, "larger_partition_kernel_t");
    assert_int_equal(current.cases[0]->assumed, 1U << ASSUMED_ATTENTION);
}

TEST(a_partition_with_more_in_it_is_not_taken_for_plain_attention) {
    static const char *const lines[] = {
        SDP("a;b;c;tanh;e;f;g",
            F32(QUERIES) F32(KEYS) NUMBER NUMBER NUMBER F32(KEYS) F32_OUT(QUERIES)) "1",
        SDP("a;b;c;d;e", F32(QUERIES) F32(KEYS) F32("3x5", "5s1") F32("3x5", "5s1") F32(KEYS)
                             F32_OUT(QUERIES)) "1",
        SDP("a;b;c", F32(QUERIES) F32(KEYS) F32(KEYS) F32_OUT(KEYS)) "1",
        SDP("a;tanh;c;d;e", F32(QUERIES) F32(KEYS) NUMBER F32(KEYS) F32_OUT(QUERIES)) "1",
        // Capped scores with a rearranged result have as many ops as a causal mask.
        SDP("a;b;c;d;e;f;g;h",
            F32(QUERIES) F32(KEYS) NUMBER NUMBER F32(KEYS) F32_OUT("2x3x32", "96s32s1")) "1",
        // A causal mask and a buffer, and a causal mask and dropout.
        SDP("a;idx;c;d;e;f;g;h",
            F32(QUERIES) F32(KEYS) NUMBER F32("3x5", "5s1") F32(KEYS) F32_OUT(QUERIES)) "1",
        SDP("a;b;c;d;e;f;g;h", F32(QUERIES) F32(KEYS) NUMBER HOST("s64") HOST("s64") HOST("f32")
                                   F32(KEYS) F32_OUT(QUERIES)) "1",
        SDP("a;b;c", F32(QUERIES) "in1_f32:1:strided") "1",
    };
    for (int i = 0; i < COUNT_OF(lines); i++) {
        const struct logged_case *logged = read_one(lines[i]);
        assert_contains(logged->obstacle, "not those of a case of --sdpa");
        assert_true(text_starts_with(logged->line, "--logged "));
    }
}

TEST(the_steps_of_attention_are_counted_once_with_it) {
    const struct log *log =
        read_log(PRODUCT "1\n" FIRST_PRODUCT "2\n" SOFTMAX "1\n" SECOND_PRODUCT "2\n" PLAIN "6\n");
    assert_int_equal(log->count, 2);
    assert_exactly(log->total_ms, 7);
    assert_exactly(find_case("--sdpa")->total_ms, 6);
    assert_int_equal(find_case("2x4:4x8")->calls, 1);

    // The first product cannot have run within the partition's time.
    log = read_log(FIRST_PRODUCT "2\n" FIRST_PRODUCT "2\n" SOFTMAX "1\n" SECOND_PRODUCT "2\n" PLAIN
                                 "6\n" SOFTMAX "3\n");
    assert_int_equal(log->count, 3);
    assert_exactly(log->total_ms, 11);
    assert_int_equal(find_case("3x8:8x5")->calls, 1);
    assert_exactly(find_case("--softmax")->total_ms, 3);
}

TEST(an_op_before_attention_is_not_one_of_its_steps) {
    read_log(ROTATION "1\n" BATCHED_PRODUCT("jit", "2x4x3x8:2x4x8x5") "1\n" BATCHED_PRODUCT(
        "jit", "2x4x3x5:2x4x5x8") "1\n" PLAIN "6\n" ROTATION "1\n" FIRST_PRODUCT
                                  "4\n" SECOND_PRODUCT "4\n" BY_HEAD("exec") "5\n");
    assert_int_equal(current.count, 3);
    assert_int_equal(find_case("--binary")->calls, 2);
    assert_exactly(current.total_ms, 13);
    // The matrices of a head are no weights.
    assert_exactly(current.model.pass_bytes, 0);
}

TEST(what_compiling_attention_creates_is_part_of_it) {
#define COMPILED                                                                                   \
    CREATED COPY("3x8") "1\n" CREATED COPY("5x8") "1\n" BY_HEAD("compile:cache_miss") "3\n"
    assert_exactly(read_one(COMPILED)->total_ms, 3);
    assert_exactly(read_one(COMPILED V1 COPY("3x8") "1\n" BY_HEAD("exec") "2\n")->total_ms, 2);
    assert_int_equal(read_log(CREATED COPY("3x8") "2\n" COMPILED)->count, 2);
    assert_int_equal(find_case("--reorder")->calls, 1);
}

TEST(attention_is_on_a_reference_kernel_if_a_step_is) {
    assert_true(read_one(BATCHED_PRODUCT("ref:any", "2x4x3x5:2x4x5x8") "1\n" PLAIN "6\n")
                    ->is_reference_kernel);
    assert_false(
        read_one(BATCHED_PRODUCT("jit", "2x4x3x5:2x4x5x8") "1\n" PLAIN "6\n")->is_reference_kernel);
}

TEST(the_primitive_stands_for_the_partition_that_ran_it) {
    const struct logged_case *logged =
        read_one(GPU "undef," HALVES HALF_DST ",,," SIZES ",2\n" PLAIN "3\n");
    assert_string_equal(logged->line, HALF_CASE SIZES);
    assert_int_equal(logged->calls, 1);
    assert_exactly(logged->total_ms, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_primitive_becomes_a_case),
        cmocka_unit_test(its_first_spelling_is_read_too),
        cmocka_unit_test(a_partition_becomes_the_attention_of_its_tensors),
        cmocka_unit_test(a_partition_with_more_in_it_is_not_taken_for_plain_attention),
        cmocka_unit_test(the_steps_of_attention_are_counted_once_with_it),
        cmocka_unit_test(an_op_before_attention_is_not_one_of_its_steps),
        cmocka_unit_test(what_compiling_attention_creates_is_part_of_it),
        cmocka_unit_test(attention_is_on_a_reference_kernel_if_a_step_is),
        cmocka_unit_test(the_primitive_stands_for_the_partition_that_ran_it),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}
