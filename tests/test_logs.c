// Reading verbose logs: each version's lines, what surrounds them, and the counts.
#include "support/logs.h"

#include "input/log/times.h"
#include "log/header.h"

#define WINDOW "mb1_ic8oc16_ih6oh6kh1sh1dh0ph0_iw6ow6kw1sw1dw0pw0"
#define SHORT_WINDOW "mb1ic8ih6oc16oh6kh1ph0"

struct row {
    const char *logged, *line;
    unsigned assumed;
};

#define ASSUMED(name) (1U << ASSUMED_##name)

static void assert_rows(const struct row *rows, int count) {
    for (int i = 0; i < count; i++) {
        const struct logged_case *logged = read_one(rows[i].logged);
        assert_string_equal(logged->line, rows[i].line);
        assert_null(logged->obstacle);
        assert_int_equal(logged->assumed, rows[i].assumed);
    }
}

TEST(version_3_lines_become_cases) {
    static const struct row rows[] = {
        {V1 "convolution,jit:avx2,forward_training,src:f32:a:blocked:aBcd8b::f0 "
            "wei:f32:a:blocked:ABcd8b8a::f0 bia:f32:a:blocked:a::f0 dst:f32::blocked:acdb::f0,"
            "attr-scratchpad:user attr-fpmath:bf16 attr-post-ops:sum:0.5+eltwise_clip:0:1e+06,"
            "alg:convolution_auto," WINDOW ",1",
         "--conv --dtag=acdb --alg=auto --attr-post-ops=sum:0.5+clip:0:1e06 "
         "--attr-scratchpad=user --attr-fpmath=bf16 " SHORT_WINDOW},
        {V1
         "deconvolution,x,backward_weights,src:bf16:a:blocked:abcd::f0 wei:f32:a:blocked:abcd::f0 "
         "bia:bf16:a:blocked:a::f0 dst:bf16:a:blocked:abcd::f0,,alg:deconvolution_direct," WINDOW
         ",1",
         "--deconv --dir=BWD_W --dt=bf16:f32:bf16 --bia-dt=bf16 " SHORT_WINDOW},
        {V1 "convolution,x,forward_inference,src:u8::blocked:acdb::f0 "
            "wei:s8::blocked:aBCde2c8b4c::f8:zpm3 bia:undef::undef::: dst:u8::blocked:acdb::f0,"
            "attr-scales:src0:0:f32+wei:3:f32 attr-zero-points:src0:0:s32,alg:convolution_direct,"
            "g2" WINDOW ",1",
         "--conv --dir=FWD_I --dt=u8:s8:u8 --stag=acdb --dtag=acdb "
         "--attr-scales=src:common:0.25+wei:per_oc --attr-zero-points=src:common:3 g2" SHORT_WINDOW,
         ASSUMED(VALUES) | ASSUMED(COMPENSATION)},
        {V1 "convolution,x,forward_inference,src:f32:a:blocked:acdb::f0 wei:f32:a:blocked:abcd::f0 "
            "bia:undef::undef::: src_fused:f32:a:blocked:acdb::f0 wei_fused:f32::blocked:abcde::f0 "
            "bia_fused:undef::undef::: dst:bf16::blocked:acdb::f0,attr-post-ops:dw:k3s2p1:bf16,"
            "alg:convolution_direct," WINDOW ",1",
         "--conv --dir=FWD_I --attr-post-ops=dw:k3s2p1:bf16 " SHORT_WINDOW},
        {V1 "matmul,x,undef,src:bf16::blocked:abc:640x80x1:f0 wei:u4::blocked:acb::f0 "
            "bia:f32:a:blocked:abc::f0_mask4 dst:bf16:0:blocked:abc::f0,attr-fpmath:bf16:true "
            "attr-scales:wei:6:bf16:32x1 attr-post-ops:binary_mul:f32:0+binary_add:f32:7:any,"
            "runtime_dims_masks:2:0,2x8x64:1x64x16,1",
         "--matmul --dt=bf16:u4:bf16 --bia-dt=f32 --bia_mask=4 --wtag=acb --dtag=abc "
         "--strides=640x80x1:: --runtime_dims_masks=2:0 --attr-scales=wei:per_ocic:bf16:32x1 "
         "--attr-post-ops=mul:f32:0:abx+add:f32:7 --attr-fpmath=bf16:true 2x8x64:1x64x16",
         ASSUMED(VALUES) | ASSUMED(DENSE)},
        {V1 "matmul,x,undef," MATRICES " bia:f32::blocked:ab::f0_mask0,,runtime_dims_masks:3:3,"
            "2x4:4x1,1",
         "--matmul --bia-dt=f32 --stag=ab --wtag=ab --dtag=ab --runtime_dims_masks=3:3 2x4:4x1"},
        {"onednn_verbose,primitive,exec,cpu,gemm_api,,undef,src_f32::blocked:ba:f0 "
         "wei_f32::blocked:ab:f0 dst_f32::blocked:ab:f0,lda:5 ldb:9 attr-scales:src:common:2 "
         "attr-post-ops:sum:1 ,,2x4:4x8,1",
         "--matmul --dtag=ab --strides=1x5:9x1: --attr-scales=src:common:2 --attr-post-ops=sum "
         "2x4:4x8",
         ASSUMED(MATMUL)},
        {"onednn_verbose,primitive,exec,gpu:1,inner_product,ocl,backward_data,"
         "src_f8_e4m3::blocked:ab::f0 wei_f8_e5m2:a:blocked:ba::f0 bia_undef::undef::: "
         "dst_f32::blocked:ab::f0,attr-acc:relaxed ,,mb3ic4oc5,1",
         "--ip --dir=BWD_D --dt=f8_e4m3:f8_e5m2:f32 --stag=ab --dtag=ab --attr-acc-mode=relaxed "
         "mb3ic4oc5",
         ASSUMED(ENGINE)},
        {V1 "binary,jit:uni,undef,src:f32::blocked:ab::f0 src:s8::blocked:ba::f0 "
            "src:s8::blocked:ab::f0 dst:f32:a:blocked:ab::f0,,alg:binary_select,4x5:4x5:4x5,1",
         "--binary --sdt=f32:s8 --stag=abx:ba --alg=select 4x5:4x5"},
        {V1 "eltwise,jit,backward_data,data:f32::blocked:acb::f0 diff:f32:a:blocked:acb::f0,,"
            "alg:eltwise_elu_use_dst_for_bwd alpha:0.5 beta:0,2x3x4,1",
         "--eltwise --dir=BWD_D --tag=acb --alg=elu_dst --alpha=0.5 2x3x4"},
    };
    assert_rows(rows, COUNT_OF(rows));
}

TEST(lines_of_versions_1_and_2_become_cases) {
    static const struct row rows[] = {
        {"onednn_verbose,exec,cpu,convolution,x,forward_inference,src_u8::blocked:acdb:f0 "
         "wei_s8:p:blocked:ABcd2b8a4b:f0 bia_f32::blocked:a:f0 dst_u8::blocked:acdb:f0,"
         "attr-oscale:2 attr-zero-points:src0:0:131+dst:0:* "
         "attr-post-ops:eltwise_hardswish+eltwise_relu:0:0:2 ,alg:convolution_direct," WINDOW ",1",
         "--conv --dir=FWD_I --dt=u8:s8:u8 --bia-dt=f32 --stag=acdb --dtag=acdb "
         "--attr-scales=wei:per_oc --attr-zero-points=src:common:131+dst:common:3 "
         "--attr-post-ops=hardswish:0.16666667:0.5+relu+linear:2 " SHORT_WINDOW,
         ASSUMED(VALUES) | ASSUMED(ANY) | ASSUMED(OUTPUT_SCALE) | ASSUMED(POST_OP)},
        {"dnnl_verbose,exec,cpu,matmul,gemm:jit,undef,src_u8::blocked:abc:f0 "
         "wei_s8::blocked:abc:f0 "
         "bia_f32::blocked:abc:f0 dst_s8::blocked:abc:f0,scratchpad_mode:user;oscale:0:0.5;"
         "zero_points:'src:0:1_dst:0:2';post_ops:'sum;eltwise_bounded_relu:6;';,,b2m3n4k5,1",
         "--matmul --dt=u8:s8:s8 --bia-dt=f32 --bia_mask=4 --stag=abc --wtag=abc --dtag=abc "
         "--attr-scales=wei:common:0.5 --attr-zero-points=src:common:1+dst:common:2 "
         "--attr-post-ops=sum+clip:0:6 --attr-scratchpad=user 2x3x5:2x5x4",
         ASSUMED(BIAS_MASK) | ASSUMED(OUTPUT_SCALE) | ASSUMED(POST_OP)},
        {"dnnl_verbose,exec,cpu,binary,x,undef,src_s8::blocked:ab:f0 src_s8::blocked:ab:f0 "
         "dst_s8::blocked:ab:f0,scales:'src:0:0.5_src:0:2';,alg:binary_add,4x5:1x5 4x5,1",
         "--binary --sdt=s8:s8 --ddt=s8 --stag=abx:ab --dtag=ab "
         "--attr-scales=src:common:0.5+src1:common:2 4x5:1x5"},
        {"dnnl_verbose,exec,cpu,reorder,x,undef,src_f32::blocked:ab:f0 dst_s8::blocked:ab:f0,"
         "oscale:1;,,4x5,1",
         "--reorder --ddt=s8 --attr-scales=src:1 4x5", ASSUMED(VALUES) | ASSUMED(OUTPUT_SCALE)},
        {"dnnl_verbose,exec,cpu,pooling_v2,x,forward_inference,src_f32::blocked:aBcd8b:f0 "
         "dst_f32::blocked:aBcd8b:f0 ws_undef::undef::f0,,alg:pooling_avg,"
         "mb1ic8_ih4oh2kh2sh2ph0_iw4ow2kw2sw2pw0,1",
         "--pool --dir=FWD_I --tag=aBcd8b --alg=avg_np mb1ic8ih4oh2kh2sh2ph0"},
        {"dnnl_verbose,exec,cpu,pooling,x,forward_training,src_f32::blocked:acb:f0 "
         "dst_f32::blocked:acb:f0,,alg:pooling_max,mb1ic8_ih1oh1kh1sh1ph0_iw4ow2kw2sw2pw0,1",
         "--pool --tag=acb mb1ic8iw4ow2kw2sw2pw0"},
        {"mkldnn_verbose,exec,cpu,inner_product,gemm,forward_inference,src_f32::blocked:aBcd8b:f0 "
         "wei_f32::blocked:aBcd8b:f0 dst_f32::blocked:ab:f0,,mb1ic72oc10,1",
         "--ip --dir=FWD_I --dtag=ab mb1ic72oc10", ASSUMED(NO_ATTRIBUTES) | ASSUMED(FLAT)},
        {"mkldnn_verbose,exec,cpu,eltwise,jit,forward_training,data_f32::blocked:ab:f0 "
         "diff_undef::undef::f0,alg:eltwise_bounded_relu:6:0,4x5,1",
         "--eltwise --alg=clip --beta=6 4x5", ASSUMED(NO_ATTRIBUTES) | ASSUMED(POST_OP)},
        {"onednn_verbose,exec,cpu,convolution,x,forward_inference,src_f32::blocked:acdb:f0 "
         "wei_f32::wino::f0 bia_undef::undef::f0 dst_f32::blocked:acdb:f0,"
         "attr-post-ops:dw_k3s2p1 ,alg:convolution_winograd,"
         "mb1_ic8oc16_ih6oh3kh1sh1dh0ph0_iw6ow3kw1sw1dw0pw0,1",
         "--conv --dir=FWD_I --stag=acdb --dtag=acdb --alg=wino "
         "--attr-post-ops=dw:k3s2p1 " SHORT_WINDOW,
         ASSUMED(COMPENSATION) | ASSUMED(POST_OP)},
    };
    assert_rows(rows, COUNT_OF(rows));
}

TEST(what_surrounds_a_line_does_not_change_it) {
    static const char *const texts[] = {
        TRANSPOSE "1.5",
        TRANSPOSE "1.5\r\n",
        TRANSPOSE "1,5\n",
        "\xEF\xBB\xBF" TRANSPOSE "1.5\n",
        "loss, accuracy: 1, 2\n 50%|##  | 5/10\r" TRANSPOSE "1.5\ndone, 3 ms\n",
        "2025-01-02T03:04:05.6Z [rank0]: " TRANSPOSE "1.5\n",
        "\033[32m\033[Konednn\033[m_verbose,v1,primitive,\033[1;31mexec\033[0m,cpu,reorder,jit:uni,"
        "undef," PLAIN_PAIR ",,,4x8,1.5\033[0m\n",
        "   \"" TRANSPOSE "1.5\\n\",\n",
        "onednn_verbose,v1,1693533460259.586914,primitive,exec,cpu,reorder,jit:uni,"
        "undef," PLAIN_PAIR ",,,4x8,1.5\n",
        "dnnl_verbose,1607393146356,743896,exec,cpu,reorder,jit:uni,undef," PLAIN_PAIR
        ",,,4x8,1,5\n",
        "onednn_verbose,v1,primitive,exec:check,primitive,unused argument,a.cpp:1\n"
        "onednn_verbose,v1,primitive,create:dispatch,reorder,cpu,reorder,x,undef,a,,,4x8,no,a.cpp:"
        "2\n"
        "onednn_verbose,v1,ndims_ker_max = 3\nonednn_verbose,v1,cpu,debuginfo,platform,cache\n"
        "onednn_verbose,v1,primitive,exec:external,Gemm,0.5\n" TRANSPOSE "1.5\n",
        "onednn_verbose,v1,primitive,info,template:timestamp,operation,engine,exec_time,primitive,"
        "novelty,problem_desc,memory_descriptors,implementation\n"
        "onednn_verbose,v1,17.5,primitive,exec,cpu,1.5,reorder,?,4x8," PLAIN_PAIR ",jit:uni\n",
        "onednn_verbose,v1,primitive,info,template:operation,engine,prim\n" TRANSPOSE "1.5\n",
    };
    for (int i = 0; i < COUNT_OF(texts); i++) {
        const struct logged_case *logged = read_one(texts[i]);
        assert_string_equal(logged->line, "--reorder --dtag=ba 4x8");
        assert_string_equal(logged->kernel, "jit:uni");
        assert_int_equal(logged->calls, 1);
        assert_exactly(logged->total_ms, 1.5);
    }
    assert_int_equal(read_one(TRANSPOSE "1 || " TRANSPOSE "2" TRANSPOSE "3\r" TRANSPOSE "4")->calls,
                     4);
}

TEST(a_locale_may_reach_into_every_number) {
    const struct logged_case *logged = read_one(
        V1 "eltwise,jit,forward_training,data:f32::blocked:a::f0,"
           "attr-post-ops:binary_add:f32:0:any,alg:eltwise_linear alpha:0,5 beta:-1,25,64,2,5");
    assert_string_equal(
        logged->line, "--eltwise --alg=linear --alpha=0.5 --beta=-1.25 --attr-post-ops=add:f32 64");
    assert_exactly(logged->total_ms, 2.5);
    logged = read_one(V1 "eltwise,jit,forward_training,data:f32::blocked:a::f0,,"
                         "alg:eltwise_relu alpha:0 beta:0,64,2,5");
    assert_string_equal(logged->line, "--eltwise 64");
    logged = read_one(V1 "matmul,x,undef," MATRICES ",attr-post-ops:sum:0,5+eltwise_relu:0,25,,"
                         "2x1,024:1,024x2,048,0.5");
    assert_string_equal(logged->line,
                        PLAIN_MATMUL " --attr-post-ops=sum:0.5+relu:0.25 2x1024:1024x2048");
}

TEST(utf16_and_very_long_lines_are_read) {
    static const char line[] = TRANSPOSE "1\r\n";
    char wide[2 * sizeof line] = "\xFF\xFE";
    for (size_t i = 0; line[i]; i++)
        wide[2 + 2 * i] = line[i];
    assert_true(read_bytes(wide, sizeof wide));
    assert_int_equal(current.calls, 1);

    // With no line's end at all, messages fall on every place of the reader's buffer.
    struct text text = {0};
    for (int i = 0; i < 6000; i++)
        text_printf(&text, "%*s" TRANSPOSE "1\r", i % 997 ? i % 89 : 300000, "");
    assert_int_equal(read_one(text.data)->calls, 6000);
    text_clear(&text);
    text_printf(&text, V1 "reorder,%*s\n" TRANSPOSE "1\n", 5 * LONGEST_MESSAGE, "");
    assert_int_equal(read_log(text.data)->calls, 1);
    assert_contains(current.unreadable.listed[0].reason, "longer than");
    assert_int_equal(current.cases[0]->first_line, 2);
    text_free(&text);
}

TEST(a_damaged_line_is_listed_with_its_number) {
    static const char *const rows[][2] = {
        {V1 "reorder,jit:uni,undef," PLAIN_PAIR ",,,4x", "cut short"},
        {V1 "reorder,jit:uni,undef," PLAIN_PAIR ",,,4x8", "cut short"},
        {V1 "reorder,jit:uni,undef," PLAIN_PAIR ",,,4x8\n0,1.5\n", "cut short"},
        {V1 "matmul,x,undef," MATRICES ",,,2x4:4\n", "cut short"},
        {V1 "convolution,x,undef," MATRICES ",,,mb1_ic8oc16_ih6oh6kh1sh1dh0ph0\n", "cut short"},
        {"onednn_verbose,v1,primitive,create:cache_miss,cpu,matmul,x", "cut short"},
        {GRAPH "_gen_index(a),1,attrs:{axis:2},inputs:{f32", "cut short"},
        {GRAPH "novelty,1,2,3,4,5,6", "neither a partition"},
        {"onednn_verbose,v1,primitive,ex", "cut short"},
        {TRANSPOSE "nan", "a time"},
        {TRANSPOSE "-1", "a time"},
        {V1 "reorder,jit:uni,undef," PLAIN_PAIR ",,,4done, 3 ms", "a time"},
        {V1 "reorder,jit:uni,undef,src:f32 dst,,,4x8,1", "memory descriptor"},
        {V1 "reorder,jit:uni,undef," PLAIN_PAIR ",,,4x8x2,1", "dimensions"},
        {V1 "matmul,x,undef," MATRICES ",,,2x4:5x8,1", "K is 4"},
        {V1 "matmul,x,undef," PLAIN_PAIR ",,,2x4:4x8,1", "for wei"},
        {"onednn_verbose,v1,primitiv,exec,cpu,reorder", "damaged"},
        {"mkldnn_verbose,exec,reorder,jit:uni,undef,in:f32_nchw out:f32_nhwc,num:1,2x3x4x5,1",
         "0.x"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        char text[1024];
        text_format(text, sizeof text, "hello\n" TRANSPOSE "1\n%s", rows[i][0]);
        const struct log *log = read_log(text);
        assert_int_equal(log->calls, 1);
        assert_int_equal(log->unreadable.count, 1);
        assert_int_equal(log->unreadable.listed[0].line, 3);
        assert_contains(log->unreadable.listed[0].reason, rows[i][1]);
    }
}

TEST(a_log_of_wrapped_lines_gets_a_hint) {
    static const char text[] = V1 "reorder,jit:uni,un\ndef," PLAIN_PAIR ",,,4x8,1\n" V1 "reor\nder";
    assert_false(read_bytes(text, strlen(text)));
    assert_contains(failure.message, "line 1: it is cut short; if a terminal has wrapped");
}

TEST(a_call_that_cannot_run_is_a_case_that_says_why) {
    static const char *const rows[][3] = {
        {V1 "zero_pad,jit,undef," PLAIN_PAIR ",,axis:0 lib:x.so,4x8,1",
         "--zeropad --axis=0 --dt=f32 --tag=ab 4x8", "zero_pad"},
        {V1 "teleport,jit,undef,what ever,,,conv,1", "--logged --primitive=teleport", "teleport"},
        {V1 "reorder,jit,undef,src:s8::blocked:ab::f8:zpm1 dst:s8::blocked:ab::f0,,,4x8,1",
         "--logged", "compensation"},
        {V1 "reorder,jit,undef,src:f32::blocked:ab::f0 dst:f32::rnn_packed:::f0,,,4x8,1",
         "--logged", "rnn_packed"},
        {V1 "reorder,jit,undef,src:nf4::blocked:ab::f0 dst:f32::blocked:ab::f0,,,4x8,1", "--logged",
         "nf4"},
        {V1 "matmul,x,undef," MATRICES ",attr-post-ops:eltwise_hswish,,2x4:4x8,1", "--logged",
         "hswish"},
        {V1 "matmul,x,undef," MATRICES ",attr-novelty:3,,2x4:4x8,1", "--logged", "novelty"},
        {V1 "matmul,x,undef," MATRICES ",attr-scales:dst:3:e8m0:1x32:dynamic_new,,2x4:4x32,1",
         "--logged", "dynamic_new"},
        {V1 "matmul,x,undef," MATRICES ",,runtime_dims_masks:1:0,*x4:4x8,1", "--logged",
         "run time"},
        {"onednn_verbose,exec,cpu2gpu,reorder,x,undef," PLAIN_PAIR ",,,4x8,1", "--logged",
         "engines"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct logged_case *logged = read_one(rows[i][0]);
        assert_contains(logged->line, rows[i][1]);
        assert_non_null(logged->obstacle);
        assert_contains(logged->obstacle, rows[i][2]);
        assert_lacks(logged->obstacle, "use one of");
        assert_lacks(logged->obstacle, "did you mean");
    }
}

TEST(the_median_leaves_out_the_first_call) {
    const struct log *log =
        read_log(PRODUCT "9\n" TRANSPOSE "100\n" TRANSPOSE "1\n" TRANSPOSE "3\n");
    assert_int_equal(log->count, 2);
    assert_exactly(log->total_ms, 113);
    assert_int_equal(log->cases[0]->calls, 3);
    assert_exactly(log->cases[0]->median_ms, 2);
    assert_exactly(log->cases[0]->warm_up_ms, 98);
    assert_exactly(log->cases[1]->median_ms, 9);

    // Beyond the times that are kept, late calls must count as much as early ones.
    struct text text = {0};
    for (int i = 0; i < 20 * MOST_KEPT_TIMES; i++)
        text_printf(&text, TRANSPOSE "%d\n", i);
    assert_near(read_one(text.data)->median_ms, 10 * MOST_KEPT_TIMES, MOST_KEPT_TIMES);
    text_free(&text);
}

TEST(a_partition_counts_only_what_its_primitives_leave) {
    const struct log *log =
        read_log(PRODUCT "4\nonednn_verbose,v1,graph,exec,cpu,100002,matmul_post_ops,MatMul;ReLU,"
                         "data:NCX;; ,in0_f32:0:strided:undef:2x4:4s1,fpm:strict,scratchpad:0,"
                         "matmul_t,dnnl_backend,5\n");
    assert_int_equal(log->calls, 2);
    assert_exactly(log->total_ms, 5);
    assert_exactly(log->cases[1]->median_ms, 5);
    assert_contains(log->cases[1]->line, "--ops=MatMul+ReLU");
}

TEST(a_step_of_a_partition_is_no_partition) {
    const struct log *log = read_log(
        GRAPH "_gen_index(rows),18446744073709551615,attrs:{axis:1},inputs:{f32:7:strided:undef:"
              "2x8:8x1},outputs:{s32:8:strided:undef:2x8:8x1},2\n" GRAPH
              "100002,sdp,a;b,,in0_f32:0:strided:undef:2x4:4s1,fpm:strict,x_t,dnnl_backend,3\n");
    assert_exactly(log->total_ms, 3);
    assert_string_equal(log->cases[0]->kernel, "gen_index");
    assert_contains(log->cases[0]->line, "--primitive=gen_index --axis=1 ");
    assert_true(text_ends_with(log->cases[0]->line, " 2x8"));
    assert_exactly(log->cases[0]->median_ms, 2);
}

TEST(a_line_needs_no_time) {
    static const struct row rows[] = {
        {TRANSPOSE, "--reorder --dtag=ba 4x8"},
        {TRANSPOSE "...\n", "--reorder --dtag=ba 4x8"},
        {V1 "reorder,x,undef," PLAIN_PAIR ",,,4x8", "--reorder --dtag=ba 4x8", ASSUMED(WHOLE)},
        {"\"" V1 "reorder,x,undef," PLAIN_PAIR ",,,4x8 \"\r\nwhy, 2 asks?",
         "--reorder --dtag=ba 4x8", ASSUMED(WHOLE)},
        {"dnnl_verbose,exec,cpu,reorder,x,undef,src_f32::blocked:ab:f0 "
         "dst_f32::blocked:ba:f0,,,4x8",
         "--reorder --dtag=ba 4x8", ASSUMED(WHOLE)},
    };
    assert_rows(rows, COUNT_OF(rows));
    assert_int_equal(current.cases[0]->untimed_calls, 1);
    const struct logged_case *logged =
        read_one(TRANSPOSE "9\n" V1 "reorder,jit:uni,undef," PLAIN_PAIR ",,,4x8\n" TRANSPOSE "2\n");
    assert_int_equal(logged->calls, 3);
    assert_int_equal(logged->untimed_calls, 1);
    assert_exactly(logged->median_ms, 2);
    logged =
        read_one(V1 "sdpa,ocl:micro,undef,query:f16::blocked:abcd::f0 key:f16::blocked:abcd::f0 "
                    "val:f16::blocked:abcd::f0,,msk:causal:top_left,"
                    "1x2x3x8:1x2x8x3:1x2x3x8\n");
    assert_string_equal(logged->kernel, "ocl:micro");
    assert_contains(logged->line, " 1x2x3x8:1x2x8x3:1x2x3x8");
}

TEST(the_header_names_the_machine) {
    const struct log *log =
        read_log("onednn_verbose,info,oneDNN v2.7.3 (commit abc)\r\n"
                 "onednn_verbose,info,cpu,runtime:OpenMP,nthr:56\r\n"
                 "onednn_verbose,info,cpu,isa:Intel AVX-512 with Intel DL Boost and bfloat16 "
                 "support\r\n" TRANSPOSE "1\r\n");
    assert_string_equal(log->header.version, "2.7.3");
    assert_int_equal(log->header.threads, 56);
    assert_string_equal(header_isa_limit(&log->header), "avx512_core_bf16");
    static const char *const endings[] = {" ", "\\n\",", ",,,", "<br>", "\t"};
    for (int i = 0; i < COUNT_OF(endings); i++) {
        char text[512];
        text_format(text, sizeof text, "onednn_verbose,info,cpu,isa:%s%s\n" TRANSPOSE "1\n",
                    "Intel AVX10.1, or SVE (256 bits)", endings[i]);
        assert_string_equal(read_log(text)->header.isa, "Intel AVX10.1, or SVE (256 bits)");
    }
    assert_true(header_isa_is_narrower("avx2", "avx512_core"));
    assert_false(header_isa_is_narrower("avx512_core_amx", "avx512_core"));
    assert_false(header_isa_is_narrower("avx2", "generic"));
    assert_true(read_log(START PRODUCT "1\n"
                                       "onednn_verbose,info,oneDNN v2.7.3\n" PRODUCT "1")
                    ->has_other_headers);
    assert_null(header_isa_limit(&(struct log_header){.isa = "Generic"}));
}

TEST(too_many_distinct_calls_are_an_error) {
    struct text text = {0};
    for (int i = 0; i <= MOST_LOGGED_CASES; i++)
        text_printf(&text, V1 "teleport,x,undef,,,,%d,1\n", i);
    assert_false(read_bytes(text.data, text.length));
    assert_contains(failure.message, "more than 100000 distinct calls");
    text_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_3_lines_become_cases),
        cmocka_unit_test(lines_of_versions_1_and_2_become_cases),
        cmocka_unit_test(what_surrounds_a_line_does_not_change_it),
        cmocka_unit_test(a_locale_may_reach_into_every_number),
        cmocka_unit_test(utf16_and_very_long_lines_are_read),
        cmocka_unit_test(a_damaged_line_is_listed_with_its_number),
        cmocka_unit_test(a_log_of_wrapped_lines_gets_a_hint),
        cmocka_unit_test(a_call_that_cannot_run_is_a_case_that_says_why),
        cmocka_unit_test(the_median_leaves_out_the_first_call),
        cmocka_unit_test(a_partition_counts_only_what_its_primitives_leave),
        cmocka_unit_test(a_step_of_a_partition_is_no_partition),
        cmocka_unit_test(a_line_needs_no_time),
        cmocka_unit_test(the_header_names_the_machine),
        cmocka_unit_test(too_many_distinct_calls_are_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}
