#include "export/declarations.h"

#include <string.h>

static bool is_in_order(const struct tag *tag) {
    return text_starts_with("abcdefghijkl", tag->text);
}

// A layout that the library chooses may be any on another CPU.
static void note_layout(struct draft *draft, const struct round *round, int place) {
    const struct argument *argument = &round->data->signature.at[place];
    const bool has_tag = !argument->strides.rank && !problem_is_graph(round->data->problem);
    if (has_tag && (tag_is_any(&argument->tag) || strpbrk(argument->tag.text, "123456789")))
        draft_need(draft, "has_blocks");
    if (argument->strides.rank || !is_in_order(&argument->held) ||
        (has_tag && !is_in_order(&argument->tag)))
        draft_need(draft, "has_strides");
    if (dtype_info(argument->dtype)->bits == 4)
        draft_need(draft, "has_4_bits");
}

static void declare(struct text *text, const char *name, const char *suffix,
                    const char *descriptor) {
    if (*descriptor)
        text_printf(text, "struct tensor %s%s = make_tensor(\"%s\", %s);\n", name, suffix, name,
                    descriptor);
}

static const char *placement_of(unsigned conditions) {
    return conditions & CONDITION_AT_END          ? "AT_PAGE_END"
           : conditions & CONDITIONS_OF_PLACEMENT ? "INSIDE_PAGE"
                                                  : NULL;
}

static void list_arguments(const struct round *round, struct text *text) {
    const struct signature *signature = &round->data->signature;
    const struct source *source = round->source;
    text_add(text, "const struct argument arguments[] = {\n");
    for (int i = 0; i < signature->count; i++) {
        const bool is_own = round_has_buffer(round, i);
        const bool is_left_out =
            source->forward_pass[0] && argument_has(&signature->at[i], PORT_IS_FORWARD_ONLY);
        if (source->arguments[i].id[0] && !is_left_out)
            text_printf(text, "    {%s, &%s},%s\n", source->arguments[i].id,
                        is_own ? signature->at[i].name : signature_output(signature)->name,
                        is_own ? "" : " // in place");
    }
    if (source->unread_id.length)
        text_printf(text, "    {%s, &%s}, // this version demands it, and does not read it\n",
                    source->unread_id.data, signature->at[0].name);
    if (source->scratchpad.id[0])
        text_printf(text, "    {%s, &scratchpad},\n", source->scratchpad.id);
    if (source->workspace.id[0])
        text_printf(text, "    {%s, &workspace},\n", source->workspace.id);
    text_add(text, "};\n");
}

// What dnnprobe lets the library allocate is always aligned, and so comes after the rest.
void declarations_add(struct draft *draft, const struct round *round, struct text *text) {
    const struct signature *signature = &round->data->signature;
    const struct source *source = round->source;
    const char *placement = placement_of(round->scenario->conditions);
    const bool is_odd = round->scenario->conditions & CONDITION_ODD_ADDRESSES;
    if (placement)
        text_printf(text, "placement = %s;\n", placement);
    for (int i = 0; i < signature->count; i++) {
        if (!round_has_buffer(round, i))
            continue;
        note_layout(draft, round, i);
        if (is_odd)
            text_printf(
                text, "skew = %d;\n",
                conditions_skew(round->scenario->conditions, i, signature->at[i].is_output) *
                    dtype_size(signature->at[i].dtype));
        declare(text, signature->at[i].name, "", source->arguments[i].descriptor);
        if (strcmp(round->scenario->needs_layout, signature->at[i].name) == 0)
            text_printf(text,
                        "if (%s.bytes == 0)\n"
                        "    puts(\"the library chose no layout for %s\"), exit(1);\n",
                        signature->at[i].name, signature->at[i].name);
        declare(text, signature->at[i].name, "_plain", source->arguments[i].outer);
    }
    if (is_odd && (*source->scratchpad.descriptor || *source->workspace.descriptor))
        text_add(text, "skew = 16;\n");
    declare(text, "scratchpad", "", source->scratchpad.descriptor);
    declare(text, "workspace", "", source->workspace.descriptor);
    if (placement)
        text_add(text, "placement = AT_PAGE_START;\n");
    for (int i = 0; i < signature->count; i++)
        declare(text, signature->at[i].name, "_packed", source->arguments[i].packed);
    list_arguments(round, text);
}
