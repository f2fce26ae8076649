// Nothing that changes what a kernel must compute reaches one that has not claimed it.
#include "support/testing.h"

#include <unistd.h>

#include "backend/plugin/layouts.h"
#include "base/random.h"
#include "data/dice.h"
#include "problem/line.h"
#include "support/sample.h"

enum { RANDOM_CASES = 150 };

struct view {
    struct problem problem;
    struct signature signature;
    struct description description;
};

static void view_free(struct view *view) {
    if (!view)
        return;
    signature_free(&view->signature);
    description_free(&view->description);
    free(view);
}

// NULL for a case that no kernel would get.
static struct view *view_of(const struct problem *problem) {
    struct view *view = memory_new(1, sizeof *view);
    view->problem = *problem;
    const bool runs = op_declare(&view->problem, &view->signature, &(struct error){""}) &&
                      view->signature.count && !op_is_unsupported(problem, &(struct outcome){0});
    if (runs)
        description_make(&view->problem, &view->signature, &view->description);
    if (runs && !view->description.undefined)
        return view;
    view_free(view);
    return NULL;
}

static struct view *view_of_line(const char *line) {
    static struct problem problem;
    struct suite suite = {0};
    const bool is_read = sample_read_suite(line, &suite, &(struct error){""});
    if (is_read)
        suite_get(&suite, 0, &problem);
    suite_free(&suite);
    return is_read ? view_of(&problem) : NULL;
}

// Adds the words that a kernel with these claims lacks. False if no claim would do.
static bool find_missing(const struct view *view, const char *handles, struct text *text) {
    struct layout *layouts = memory_new((size_t)view->signature.count, sizeof *layouts);
    struct words missing = {0};
    struct claims claims;
    struct error error;
    if (!claims_parse(view->problem.op, handles, &claims, &error))
        fail_msg("%s: %s", handles, error.message);
    claims_list_missing(&claims, &view->description, &missing);
    const bool ok =
        layouts_choose(&claims, &view->signature, layouts, &missing, &(struct outcome){0});
    claims_spell_missing(&missing, text);
    claims_free(&claims);
    words_free(&missing);
    free(layouts);
    return ok;
}

static bool is_taken(const struct view *view, const char *handles) {
    struct text missing = {0};
    const bool takes = find_missing(view, handles, &missing) && !*text_string(&missing);
    text_free(&missing);
    return takes;
}

static bool has_tensor(const struct signature *signature, const struct argument *wanted) {
    bool has = false;
    for (const struct argument *at = signature->at; at < signature->at + signature->count; at++)
        has = has ||
              (strcmp(at->name, wanted->name) == 0 && at->dtype == wanted->dtype &&
               at->is_output == wanted->is_output && at->is_overwritten == wanted->is_overwritten &&
               shape_equal(&at->shape, &wanted->shape));
    return has;
}

// A claim of a bias or of statistics also takes the cases without them.
static bool has_no_other_tensors(const struct signature *got, const struct signature *expected) {
    bool is_same = true;
    for (int i = 0; i < got->count; i++)
        is_same = is_same && has_tensor(expected, &got->at[i]);
    for (int i = 0; i < expected->count; i++)
        is_same = is_same && (has_tensor(got, &expected->at[i]) ||
                              strstr("dw_bia mean variance stats", expected->at[i].name));
    return is_same;
}

// The options that need no claim: in all cases, or in those whose line has none of these words.
static const struct {
    const char *op, *options, *unless;
} harmless[] = {
    {NULL, "ctx-init ctx-exe const-weights prepack-mb fuse expected-n-partitions", ""},
    {NULL, "runtime_dims_masks runtime-dim-mask skip-nonlinear", ""},
    {NULL, "prepack", ""}, // no plug-in gets such a case
    {NULL, "dir prop", "BWD"},
    {"matmul", "bia_mask", "--bia-dt"},
    {"concat", "ddt", "--dtag=a"},
    {"sum", "ddt", "--dtag=a"},
    {"sdpa", "mdt", "=buffer"},
    {"sdpa", "mask-dims", "=buffer =select"},
    {"rnn", "activation", "=VANILLA_RNN"},
    {"rnn", "scaling", "--cfg=u8 --cfg=s8 --cfg=f32u8 --cfg=f32s8"},
    {"rnn", "scaling-proj", "--with-projection=true"},
    {"rnn", "alpha", "=RELU"},
    {"rnn", "flags", "BWD"},
};

static bool has_word(const char *words, const char *word) {
    struct words list = {0};
    words_split(words, &list, &(int){0}, &(struct error){""});
    const bool has = words_contain(&list, word);
    words_free(&list);
    return has;
}

static bool has_any(const char *line, const char *parts) {
    struct words list = {0};
    bool has = false;
    words_split(parts, &list, &(int){0}, &(struct error){""});
    for (int i = 0; i < list.count; i++)
        has = has || strstr(line, list.items[i].text);
    words_free(&list);
    return has;
}

static bool is_harmless(const struct op *op, const char *option, const char *line) {
    bool is = false;
    for (int i = 0; i < COUNT_OF(harmless); i++)
        is = is || ((!harmless[i].op || strcmp(harmless[i].op, op->name) == 0) &&
                    has_word(harmless[i].options, option) && !has_any(line, harmless[i].unless));
    return is;
}

// A kernel is told the strides that it has claimed, so it must get only the layouts that they give.
static bool has_layouts_as_shown(const struct view *view, const char *handles) {
    const struct signature *signature = &view->signature;
    struct layout *layouts = memory_new((size_t)signature->count, sizeof *layouts);
    struct words missing = {0};
    struct claims claims;
    bool is_same = claims_parse(view->problem.op, handles, &claims, &(struct error){""}) &&
                   layouts_choose(&claims, signature, layouts, &missing, &(struct outcome){0});
    for (int i = 0; is_same && i < signature->count; i++) {
        char tensor[40];
        text_format(tensor, sizeof tensor, "%s:", signature->at[i].name);
        const struct layout dense = layout_dense(signature->at[i].dtype, &signature->at[i].shape);
        is_same = strstr(handles, CLAIM_STRIDES) || strstr(handles, tensor) ||
                  memcmp(layouts[i].strides, dense.strides, sizeof dense.strides) == 0;
    }
    claims_free(&claims);
    words_free(&missing);
    free(layouts);
    return is_same;
}

// A kernel that claims just what the case needs without the option must not get it with the option.
static void check_option(const struct view *view, enum option_id id, const char *line) {
    static struct problem problem;
    const char *name = option_get(id)->name;
    struct text handles = {0};
    problem = view->problem;
    assert_true(option_apply(id, "", &problem, &(struct error){""}));
    struct view *without = view_of(&problem);
    if (without && find_missing(without, "", &handles) && is_taken(view, text_string(&handles))) {
        const bool is_layout = description_is_layout_option(name) || has_word("data-format", name);
        // The default bias mask is that of a matrix, and the plain case has the last dimension.
        const bool is_plain = strcmp(name, "bia_mask") == 0 && !strstr(text_string(&handles), name);
        if (!(is_layout ? has_layouts_as_shown(view, text_string(&handles))
                        : (is_plain || is_harmless(problem.op, name, line)) &&
                              has_no_other_tensors(&view->signature, &without->signature)))
            fail_msg("--%s reaches a kernel with only \"%s\": %s", name, handles.data, line);
    }
    view_free(without);
    text_free(&handles);
}

// False if no kernel would get the case.
static bool walk_case(const char *line, bool was_set[MAX_OPTIONS]) {
    struct view *view = view_of_line(line);
    struct text handles = {0};
    if (!view)
        return false;
    const struct op *op = view->problem.op;
    if (find_missing(view, "", &handles) && !is_taken(view, text_string(&handles)))
        fail_msg("\"%s\" is not enough for %s", handles.data, line);
    for (const struct op_option *entry = op->options; entry->id || entry->own; entry++) {
        const enum option_id id = option_listed(entry);
        if (!option_is_in_line(id) || !line_differs(&view->problem, op_defaults(op), id))
            continue;
        was_set[id] = true;
        check_option(view, id, line);
    }
    view_free(view);
    text_free(&handles);
    return true;
}

// Values for the options that an op's random cases may leave alone. Each op tries all with its
// example.
static const char settings[] =
    "--attr-scales=dst:common:2 --attr-zero-points=dst:common:1 --attr-post-ops=relu "
    "--attr-scratchpad=user --attr-fpmath=bf16 --attr-acc-mode=f32 --attr-deterministic=true "
    "--attr-dropout=0.5 --attr-rounding-mode=dst:stochastic --ctx-init=1 --ctx-exe=1 "
    "--const-weights=false --data-format=axb '--prepack=pin --prepack-mb=3' --encoding=csr:: "
    "--oflag=zp_comp:1 --alg=auto --alg=SOFTMAX --fuse=false --expected-n-partitions=1 "
    "--skip-nonlinear=true --stag=axb --wtag=axb --dtag=axb --runtime-dim-mask=1 "
    "--runtime_dims_masks=1:0 --inplace=true --bia-dt=bf16 --scores-dt=bf16 "
    "--attr-precomputed-reductions=src:per_tensor:s32:1x1";

static const char *const further_cases[] = {
    "--conv --strides=64x16x2:: ic2iw3oc2kw1",
    "--deconv --strides=64x16x2:: ic2iw3oc2kw1",
    "--matmul --strides=8x1:: 2x3:3x4",
    "--binary --strides=8x1:: 2x3:2x3",
    "--reorder --strides=8x1: 2x3",
    "--bnorm --strides=8x1: mb2ic3",
    "--graph --in-shapes=2:1x5x7x6 --case=graph-norm-with-sum.json",
    "--graph --op-attrs=0:groups:3 --case=graph-norm-with-sum.json",
    "--graph --op-kind=1:Multiply --case=graph-norm-with-sum.json",
    "--graph --tensor-property=0:constant --case=graph-norm-with-sum.json",
};

// Tries each setting with the op's example. An attribute that leaves no case cannot reach a kernel
// either.
static void walk_settings(const struct op *op, bool was_set[MAX_OPTIONS]) {
    struct words list = {0};
    words_split(settings, &list, &(int){0}, &(struct error){""});
    for (int i = 0; i < list.count; i++) {
        char line[256];
        char *word = list.items[i].text;
        text_format(line, sizeof line, "--%s %s %s", op->name, word, op->example);
        if (!walk_case(line, was_set) && text_starts_with(word, "--attr"))
            was_set[option_named(text_next_field(&word, '=') + 2, op)] = true;
    }
    words_free(&list);
}

TEST(no_option_of_any_op_reaches_a_kernel_that_has_not_claimed_it) {
    struct text line = {0};
    for (int i = 0; i < op_count(); i++) {
        const struct op *op = op_at(i);
        bool was_set[MAX_OPTIONS] = {false};
        for (int seed = 0; seed < RANDOM_CASES; seed++) {
            struct dice dice = {random_key((uint64_t)seed, 0), 0, &line, true};
            text_clear(&line);
            (op->random_gradient && seed % 4 == 0 ? op->random_gradient : op->random_case)(&dice);
            walk_case(line.data, was_set);
        }
        walk_settings(op, was_set);
        for (int j = 0; j < COUNT_OF(further_cases); j++) {
            if (text_starts_with(further_cases[j] + 2, op->name))
                assert_true(walk_case(further_cases[j], was_set));
        }
        for (const struct op_option *entry = op->options; entry->id || entry->own; entry++) {
            const enum option_id id = option_listed(entry);
            const char *name = option_get(id)->name;
            // The first three become sizes, and dnnprobe skips every case with the others.
            if (option_is_in_line(id) && !was_set[id] &&
                !has_word("mb l t cross-engine grouped", name))
                fail_msg("no case here sets --%s of --%s", name, op->name);
        }
    }
    text_free(&line);
}

TEST(each_feature_of_a_shape_needs_its_word) {
    static const char *const cases[][2] = {
        {"--conv --dir=FWD_I ic2ih5oc2kh3sh2ph1", ""},
        {"--conv --dir=FWD_I g1ic2iw5oc2kw2dw1", "rank=3 dilation groups"},
        {"--deconv --dir=FWD_I g2ic2id3oc2kd2dd1", "rank=5 dilation groups"},
        {"--ip --dir=FWD_I mb0ic2ih3oc2", "rank=4 empty"},
        {"--matmul 1x2x3:5x3x4", "rank=3 broadcast"},
        {"--matmul --bia-dt=f32 2x2x3:2x3x4", "bia-dt=f32 bia_mask=2 rank=3"},
        {"--pool ic2iw5kw2dw1", "rank=3 dilation"},
        {"--binary 1x3:2x3", "broadcast"},
        {"--softmax 2x3x4", "rank=3"},
        {"--lnorm --dir=FWD_D 2x3x4", "rank=3 statistics"},
        {"--lnorm --dir=BWD_W --flags=C 2x3", "dir=BWD_DW flags=C"},
        {"--bnorm --dir=FWD_I mb2ic3", "rank=2"},
        {"--gnorm --dir=FWD_D g2ic4iw3", "rank=3 statistics"},
        {"--lrn ic3id2", "rank=5"},
        {"--resampling ic2iw3ow5", "rank=3"},
        {"--prelu --dir=BWD_D 2x3:1x3", "dir=BWD_DW"},
        {"--concat 2x3:2x1:2x2", "inputs=3"},
        {"--concat --sdt=bf16 2x3:2x1", "sdt=bf16 ddt=bf16"},
        {"--concat --stag=ba 2x3:2x3:2x3:2x3:2x3", "inputs=5 strides"},
        {"--sum --sdt=f32:f32:f32 2x3", "sdt=f32:f32:f32"},
        {"--sdpa --dir=FWD_D 1x4x3x2:1x2x2x5:1x2x5x2", "gqa statistics"},
        {"--rnn l2t3mb0sic4", "empty"},
        {"--graph ic2ih4kh2", "chain=avgpool"},
        {"--graph --case=./graph-norm-with-sum.json", "file=graph-norm-with-sum.json"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct view *view = view_of_line(cases[i][0]);
        struct text missing = {0};
        assert_non_null(view);
        assert_true(find_missing(view, "", &missing));
        assert_string_equal(text_string(&missing), cases[i][1]);
        assert_true(is_taken(view, cases[i][1]));
        text_free(&missing);
        view_free(view);
    }
}

static int enter_graphs(UNUSED void **state) {
    const char *root = getenv("SOURCE_ROOT");
    return !root || chdir(root) || chdir("cases/graphs");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_option_of_any_op_reaches_a_kernel_that_has_not_claimed_it),
        cmocka_unit_test(each_feature_of_a_shape_needs_its_word),
    };
    return cmocka_run_group_tests(tests, enter_graphs, NULL);
}
