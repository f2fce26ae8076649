// For each row of calls.h, a function of the call's type that records it, and passes it on.
#include "backend/onednn/export/stand_ins.h"

#include <string.h>

#include "backend/onednn/export/recorder.h"
#include "base/names.h"
#include "tensor/layout.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names
#define DEFINE_KIND(name, type, member)                                                            \
    typedef type type_##name;                                                                      \
    static struct parameter parameter_##name(type value) {                                         \
        return (struct parameter){KIND_##name, {.member = value}};                                 \
    }
// NOLINTEND(bugprone-macro-parentheses)
PARAMETER_KINDS(DEFINE_KIND)

// EACH applies F to each kind, with a name for its parameter.
#define EACH_1(F, kind) F(kind, p1)
#define EACH_2(F, kind, ...) F(kind, p2), EACH_1(F, __VA_ARGS__)
#define EACH_3(F, kind, ...) F(kind, p3), EACH_2(F, __VA_ARGS__)
#define EACH_4(F, kind, ...) F(kind, p4), EACH_3(F, __VA_ARGS__)
#define EACH_5(F, kind, ...) F(kind, p5), EACH_4(F, __VA_ARGS__)
#define EACH_6(F, kind, ...) F(kind, p6), EACH_5(F, __VA_ARGS__)
#define EACH_7(F, kind, ...) F(kind, p7), EACH_6(F, __VA_ARGS__)
#define EACH_8(F, kind, ...) F(kind, p8), EACH_7(F, __VA_ARGS__)
#define EACH_9(F, kind, ...) F(kind, p9), EACH_8(F, __VA_ARGS__)
#define EACH_10(F, kind, ...) F(kind, p10), EACH_9(F, __VA_ARGS__)
#define EACH_11(F, kind, ...) F(kind, p11), EACH_10(F, __VA_ARGS__)
#define EACH_12(F, kind, ...) F(kind, p12), EACH_11(F, __VA_ARGS__)
#define EACH_13(F, kind, ...) F(kind, p13), EACH_12(F, __VA_ARGS__)
#define EACH_14(F, kind, ...) F(kind, p14), EACH_13(F, __VA_ARGS__)
#define EACH_15(F, kind, ...) F(kind, p15), EACH_14(F, __VA_ARGS__)
#define EACH_16(F, kind, ...) F(kind, p16), EACH_15(F, __VA_ARGS__)
#define EACH_17(F, kind, ...) F(kind, p17), EACH_16(F, __VA_ARGS__)
#define EACH_18(F, kind, ...) F(kind, p18), EACH_17(F, __VA_ARGS__)
#define EACH_19(F, kind, ...) F(kind, p19), EACH_18(F, __VA_ARGS__)
#define EACH_20(F, kind, ...) F(kind, p20), EACH_19(F, __VA_ARGS__)
#define EACH_21(F, kind, ...) F(kind, p21), EACH_20(F, __VA_ARGS__)
#define EACH_22(F, kind, ...) F(kind, p22), EACH_21(F, __VA_ARGS__)
#define EACH_23(F, kind, ...) F(kind, p23), EACH_22(F, __VA_ARGS__)
#define EACH_24(F, kind, ...) F(kind, p24), EACH_23(F, __VA_ARGS__)
#define EACH_25(F, kind, ...) F(kind, p25), EACH_24(F, __VA_ARGS__)
#define EACH_26(F, kind, ...) F(kind, p26), EACH_25(F, __VA_ARGS__)
#define EACH_27(F, kind, ...) F(kind, p27), EACH_26(F, __VA_ARGS__)
#define EACH_28(F, kind, ...) F(kind, p28), EACH_27(F, __VA_ARGS__)
#define EACH_29(F, kind, ...) F(kind, p29), EACH_28(F, __VA_ARGS__)
#define THIRTIETH(a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, a17, a18, \
                  a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, chosen, ...)              \
    chosen
#define EACH(F, ...)                                                                               \
    THIRTIETH(__VA_ARGS__, EACH_29, EACH_28, EACH_27, EACH_26, EACH_25, EACH_24, EACH_23, EACH_22, \
              EACH_21, EACH_20, EACH_19, EACH_18, EACH_17, EACH_16, EACH_15, EACH_14, EACH_13,     \
              EACH_12, EACH_11, EACH_10, EACH_9, EACH_8, EACH_7, EACH_6, EACH_5, EACH_4, EACH_3,   \
              EACH_2, EACH_1, )                                                                    \
    (F, __VA_ARGS__)

#define DECLARED(kind, name) type_##kind name
#define NOTED(kind, name) parameter_##kind(name)
#define PASSED(kind, name) name

#define DEFINE_STAND_IN(name, ...)                                                                 \
    static any_function *real_##name;                                                              \
    static dnnl_status_t record_##name(EACH(DECLARED, __VA_ARGS__)) {                              \
        const struct parameter parameters[] = {EACH(NOTED, __VA_ARGS__)};                          \
        recorder_begin_call(#name, parameters, COUNT_OF(parameters));                              \
        return recorder_end_call(                                                                  \
            parameters, ((__typeof__(record_##name) *)real_##name)(EACH(PASSED, __VA_ARGS__)));    \
    }
RECORDED_CALLS(DEFINE_STAND_IN)

// Tags in words are not in the public API, so one without blocks becomes strides.
static dnnl_status_t record_tag_in_words(dnnl_memory_desc_t *descriptor, int rank,
                                         const dnnl_dim_t *dims, dnnl_data_type_t dtype,
                                         const char *text) {
    struct shape shape = {0};
    struct tag tag;
    bool is_plain = (int)strlen(text) == rank;
    for (int axis = 0; axis < rank; axis++) {
        shape_append(&shape, dims[axis]);
        is_plain = is_plain && dims[axis] > 0;
    }
    if (!is_plain)
        return record_memory_desc_create_with_string_tag(descriptor, rank, dims, dtype, text);
    text_copy(tag.text, sizeof tag.text, text);
    const struct layout layout = layout_plain(DTYPE_U8, &shape, &tag);
    return record_memory_desc_create_with_strides(descriptor, rank, dims, dtype, layout.strides);
}

static any_function *real_query;

// The layout that one primitive chose may be given to another, as with prepacked weights.
static const_dnnl_memory_desc_t record_query(const_dnnl_primitive_desc_t primitive_desc,
                                             dnnl_query_t what, int index) {
    const_dnnl_memory_desc_t descriptor =
        ((__typeof__(record_query) *)real_query)(primitive_desc, what, index);
    if (descriptor && what == dnnl_query_exec_arg_md)
        recorder_note_query(primitive_desc, index, descriptor);
    return descriptor;
}

#define STAND_IN_ROW(name, ...) {"dnnl_" #name, (any_function *)record_##name, &real_##name},

// The first row with a name counts.
static const struct {
    const char *name;
    any_function *stand_in;
    any_function **real;
} stand_ins[] = {{"dnnl_memory_desc_create_with_string_tag", (any_function *)record_tag_in_words,
                  &real_memory_desc_create_with_string_tag},
                 {"dnnl_primitive_desc_query_md", (any_function *)record_query, &real_query},
                 RECORDED_CALLS(STAND_IN_ROW)};

static bool describes_a_problem(const char *name) {
    return strstr(name, "_primitive_desc_create") || strstr(name, "_primitive_attr_set_") ||
           strstr(name, "_post_ops_append_") || strstr(name, "_graph_op_set_");
}

any_function *stand_ins_find(const char *name, any_function *real) {
    const int row = names_find(NAMES_IN(stand_ins, name), name);
    if (row < 0 && describes_a_problem(name))
        error_internal("%s has no row among the calls that export records", name);
    if (row < 0)
        return real;
    *stand_ins[row].real = real;
    return stand_ins[row].stand_in;
}
