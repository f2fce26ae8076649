#include "explain/changes.h"

#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "explain/cures.h"
#include "problem/op.h"

static void change_options(struct editor *editor) {
    static const struct {
        const char *option;
        const char *value;
        const char *summary;
    } rows[] = {
        {"const-weights", "", "the weights reordered once, as constants"},
        {"inplace", "", "not in place"},
        {"attr-scratchpad", "", "the library's own scratch memory"},
        {"attr-deterministic", "", "no promise of equal bits from run to run"},
        {"attr-acc-mode", "", "the default accumulator"},
        {"ctx-init", "", "created for all threads"},
        {"impl", "", "no filter on kernels"},
        {"impl-index", "", "the library's first choice"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++)
        editor_offer_option(editor, rows[i].option, rows[i].value, EFFECT_NONE, rows[i].summary);
    if (editor->original->prepack == PREPACK_PIN)
        editor_offer_option(
            editor, "prepack", "requery", EFFECT_NONE,
            "asking for the weights' layout again once the attributes are known, and "
            "repacking once");
    editor_offer_option(editor, "attr-fpmath", "", EFFECT_ATTRIBUTE, "strict f32 arithmetic");
    if (editor->original->direction == FWD_D)
        editor_offer_option(editor, "dir", "FWD_I", EFFECT_NONE, "for inference only");
}

static void change_layouts(struct editor *editor) {
    static const char *const tags[][2] = {{"any", "the library's layout"},
                                          {"axb", "channels-last"},
                                          {"abx", "plain row-major order"}};
    const struct problem *original = editor->original;
    const bool has_weights = signature_get(&editor->signature, PORT_WEI, 0) ||
                             signature_get(&editor->signature, PORT_DIFF_WEI, 0);
    const char *const names[] = {"src", has_weights ? "the weights" : "src1", "dst"};
    for (int tensor = 0; tensor < MAIN_COUNT; tensor++) {
        // The library has weighed the other layouts already.
        if (tag_is_any(&original->tags[tensor]) && !original->strides[tensor].rank)
            continue;
        for (int i = 0; i < COUNT_OF(tags); i++) {
            text_copy(editor_edit(editor)->tags[tensor].text, TAG_SIZE, tags[i][0]);
            editor->edited.strides[tensor] = (struct shape){0};
            editor_offer(editor, EFFECT_NONE, OPTION_STAG + tensor, "%s in %s", names[tensor],
                         tags[i][1]);
        }
    }
}

// Either the application moves to channels-last, or the kernel to the application's layout.
static void change_data_format(struct editor *editor) {
    const struct argument *src = signature_get(&editor->signature, PORT_SRC, 0);
    const struct argument *dst = signature_get(&editor->signature, PORT_DST, 0);
    if (tag_is_any(&editor->original->data_format))
        return;
    editor_offer_option(editor, "data-format", "nhwc", EFFECT_NONE,
                        "the application's tensors in channels-last");
    if (!src || !dst)
        return;
    editor_edit(editor)->tags[MAIN_SRC] = src->held;
    editor->edited.tags[MAIN_DST] = dst->held;
    editor_offer(editor, EFFECT_NONE, FAMILY_NATIVE,
                 "the kernel in the application's layout, without reorders");
}

// A tensor that varies along more dimensions can hold the old one's values, repeated.
static void offer_mask(struct editor *editor, int place, const char *name) {
    const struct argument *old = &editor->signature.at[place];
    struct error ignored;
    if (!op_declare(&editor->edited, &editor->edited_signature, &ignored))
        return;
    const struct argument *new =
        signature_get(&editor->edited_signature, old->port->name, old->index);
    if (!new || shape_equal(&new->shape, &old->shape))
        return;
    bool is_wider = new->shape.rank == old->shape.rank;
    for (int axis = 0; axis < old->shape.rank; axis++)
        is_wider = is_wider && new->shape.dims[axis] % number_max(old->shape.dims[axis], 1) == 0;
    editor_offer(editor, is_wider ? EFFECT_PADDED : EFFECT_ATTRIBUTE, FAMILY_ATTRIBUTE + 2 * place,
                 "%s of shape %s, not %s", name, shape_text(&new->shape).text,
                 shape_text(&old->shape).text);
}

// The masks that kernels tend to support: a value for each channel, for all, or for each element.
static int usual_masks(const struct editor *editor, int masks[3]) {
    const int rank = (int)signature_output(&editor->signature)->shape.rank;
    const struct op *op = editor->original->op;
    masks[0] = 1 << (op->summation ? op->summation(editor->original).channel_axis : rank > 1);
    masks[1] = 0;
    masks[2] = (1 << rank) - 1;
    return 3;
}

static void change_bias(struct editor *editor, int place) {
    int masks[3];
    const int family = FAMILY_ATTRIBUTE + 2 * place;
    for (int i = 0; i < usual_masks(editor, masks); i++) {
        editor_edit(editor)->bias_mask = masks[i];
        if (op_takes(editor->original->op, OPTION_BIAS_MASK))
            offer_mask(editor, place, "a bias");
    }
    if (editor->original->bias_dtype) {
        editor_edit(editor)->bias_dtype = DTYPE_F32;
        editor_offer(editor, EFFECT_PADDED, family, "the bias in f32");
    }
    editor_edit(editor)->bias_dtype = DTYPE_UNDEF;
    if (editor->original->op->has_implied_bias)
        editor->edited.direction = editor->edited.direction == FWD_B    ? FWD_D
                                   : editor->edited.direction == BWD_WB ? BWD_W
                                                                        : editor->edited.direction;
    editor_offer(editor, EFFECT_ATTRIBUTE, family + 1, "without the bias");
}

static struct quantization_entry *edit_entry(struct editor *editor,
                                             const struct argument *argument) {
    struct problem *problem = editor_edit(editor);
    return &(argument_is(argument, PORT_SCALE) ? &problem->scales : &problem->zero_points)
                ->of[argument->index];
}

static void change_quantization(struct editor *editor, int place) {
    const struct argument *argument = &editor->signature.at[place];
    const bool is_scale = argument_is(argument, PORT_SCALE);
    const enum dtype usual = is_scale ? DTYPE_F32 : DTYPE_S32;
    char name[64];
    text_format(name, sizeof name, "a %s %s",
                quantization_tensor_name((enum quantized)argument->index),
                is_scale ? "scale" : "zero point");
    struct quantization_entry *entry = edit_entry(editor, argument);
    if (entry->mask.policy == POLICY_HOST_SCALAR) {
        entry->mask.policy = POLICY_COMMON;
        editor_offer(editor, EFFECT_NONE, FAMILY_ATTRIBUTE + 2 * place, "%s in device memory",
                     name);
    }
    edit_entry(editor, argument)->dtype = usual;
    editor_offer(editor, EFFECT_PADDED, FAMILY_ATTRIBUTE + 2 * place, "%s in %s", name,
                 dtype_name(usual));
    *edit_entry(editor, argument) = (struct quantization_entry){{POLICY_PER_OC}, argument->dtype};
    offer_mask(editor, place, name);
    // Any value will do, but one that changes nothing would flatter the kernel.
    *edit_entry(editor, argument) =
        (struct quantization_entry){{POLICY_COMMON}, argument->dtype, is_scale ? 0.5 : 1};
    offer_mask(editor, place, name);
    *edit_entry(editor, argument) = (struct quantization_entry){0};
    editor_offer(editor, EFFECT_ATTRIBUTE, FAMILY_ATTRIBUTE + 2 * place + 1, "without the %s",
                 name + 2);
}

static void change_operand(struct editor *editor, int place) {
    const int index = editor->signature.at[place].index;
    const struct post_op *post_op = &editor->original->post_ops.at[index];
    const int family = FAMILY_ATTRIBUTE + 2 * place;
    char name[64];
    int masks[3];
    text_format(name, sizeof name, "the operand of %s", algorithm_name(post_op->algorithm));
    if (algorithm_is_binary(post_op->algorithm)) {
        editor_edit(editor)->post_ops.at[index].tag = (struct tag){"any"};
        editor->edited.post_ops.at[index].strides = (struct shape){0};
        editor_offer(editor, EFFECT_NONE, family, "%s in the layout of dst", name);
        editor_edit(editor)->post_ops.at[index].dtype = DTYPE_F32;
        editor_offer(editor, EFFECT_PADDED, family, "%s in f32", name);
    }
    for (int i = 0; i < usual_masks(editor, masks); i++) {
        editor_edit(editor)->post_ops.at[index].mask = (struct mask){POLICY_BITS, masks[i]};
        offer_mask(editor, place, name);
    }
}

static void change_post_ops(struct editor *editor) {
    const struct post_ops *original = &editor->original->post_ops;
    const int family = FAMILY_ATTRIBUTE + 2 * editor->signature.count;
    for (int i = 0; i < original->count; i++) {
        if (original->at[i].algorithm == ALG_SUM) {
            editor_edit(editor)->post_ops.at[i] =
                (struct post_op){ALG_SUM, .scale = original->at[i].scale};
            editor_offer(editor, EFFECT_ATTRIBUTE, family + i,
                         "a sum with no zero point or type of its own");
            editor_edit(editor)->post_ops.at[i] = (struct post_op){ALG_SUM, .scale = 1};
            editor_offer(editor, EFFECT_ATTRIBUTE, family + i, "a plain sum");
        }
        post_ops_remove(&editor_edit(editor)->post_ops, i);
        editor_offer(editor, EFFECT_ATTRIBUTE, family + i, "without the %s post-op",
                     algorithm_name(original->at[i].algorithm));
    }
}

static void change_types(struct editor *editor) {
    static const enum dtype singles[] = {DTYPE_F32, DTYPE_S8, DTYPE_U8, DTYPE_BF16, DTYPE_S32};
    static const enum dtype sets[][MAIN_COUNT] = {{DTYPE_F32, DTYPE_F32, DTYPE_F32},
                                                  {DTYPE_BF16, DTYPE_BF16, DTYPE_BF16},
                                                  {DTYPE_U8, DTYPE_S8, DTYPE_F32}};
    static const char *const names[] = {"src", "the second input", "dst"};
    const bool has_weights = op_has_port(editor->original->op, PORT_WEI);
    for (int tensor = MAIN_COUNT - 1; tensor >= 0; tensor--) {
        for (int i = 0; i < COUNT_OF(singles); i++) {
            editor_edit(editor)->dtypes[tensor] = singles[i];
            editor_offer(editor, EFFECT_TYPE, FAMILY_TYPE + 1 + tensor, "%s in %s",
                         tensor == MAIN_WEI && has_weights ? "the weights" : names[tensor],
                         dtype_name(singles[i]));
        }
    }
    for (int i = 0; i < COUNT_OF(sets); i++) {
        memcpy(editor_edit(editor)->dtypes, sets[i], sizeof sets[i]);
        editor_offer(editor, EFFECT_TYPE, FAMILY_TYPE, "computed in %s",
                     i < 2 ? dtype_name(sets[i][0]) : "int8");
    }
}

void changes_visit(const struct problem *problem, const char *refusal,
                   void (*visit)(const struct change *change, void *context), void *context) {
    struct editor *editor = memory_new(1, sizeof *editor);
    struct error ignored;
    editor->original = problem;
    editor->visit = visit;
    editor->context = context;
    if (op_declare(problem, &editor->signature, &ignored) && editor->signature.count) {
        cures_offer(editor, refusal);
        change_layouts(editor);
        change_options(editor);
        change_data_format(editor);
        if (problem->op->suggest)
            problem->op->suggest(editor);
        for (int i = 0; i < editor->signature.count; i++) {
            const char *port = editor->signature.at[i].port->name;
            if (port_is(port, PORT_BIAS) || port_is(port, PORT_DIFF_BIAS))
                change_bias(editor, i);
            else if (port_is(port, PORT_SCALE) || port_is(port, PORT_ZERO_POINT))
                change_quantization(editor, i);
            else if (port_is(port, PORT_OPERAND))
                change_operand(editor, i);
        }
        change_post_ops(editor);
        change_types(editor);
    }
    signature_free(&editor->signature);
    signature_free(&editor->edited_signature);
    free(editor);
}
