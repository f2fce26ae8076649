#include "input/args/old_spelling.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "problem/entries.h"
#include "problem/legacy.h"

struct spelling {
    struct old_context context;
    bool is_old;       // the value has shown that it is
    struct text value; // as it is spelled today
    struct text caveats;
};

static void add_caveat(struct spelling *spelling, const char *caveat) {
    if (!strstr(text_string(&spelling->caveats), caveat))
        text_printf(&spelling->caveats, "; %s", caveat);
}

static void start_entry(struct text *value) {
    if (value->length && value->data[value->length - 1] != ',')
        text_add(value, "+");
}

// u8s8f32 is three types, and may end in a suffix that chose benchdnn's data or its threshold.
static bool respell_types(struct spelling *spelling, char *value, struct error *error) {
    for (const char *at = value; *at && *at != '_';) {
        enum dtype longest = DTYPE_UNDEF;
        for (enum dtype dtype = DTYPE_F32; dtype < DTYPE_COUNT; dtype++) {
            if (strncasecmp(at, dtype_name(dtype), strlen(dtype_name(dtype))) == 0)
                longest = dtype;
        }
        if (!longest)
            return FAIL(error, "'%.100s' is not a list of types, such as u8s8f32", value);
        text_printf(&spelling->value, "%s%s", at == value ? "" : ":", dtype_name(longest));
        at += strlen(dtype_name(longest));
        at += *at == ':';
    }
    return true;
}

// The cursor is at POLICY[:VALUE[*]], or at today's form, which passes through.
static void add_policy(struct spelling *spelling, char *cursor) {
    const char *policy = text_next_field(&cursor, ':');
    const bool is_number = cursor && (isdigit((unsigned char)*cursor) || strchr("-.", *cursor)) &&
                           *cursor && !strchr(cursor, ':');
    const bool loses_value = is_number && text_starts_with(policy, "per_") &&
                             (spelling->is_old || spelling->context.is_pasted);
    text_add(&spelling->value, policy);
    if (loses_value)
        add_caveat(spelling, "values for each channel are generated");
    else if (cursor)
        text_printf(&spelling->value, ":%s", cursor);
}

static void drop_star(struct spelling *spelling, char *entry) {
    if (!text_ends_with(entry, "*"))
        return;
    entry[strlen(entry) - 1] = '\0';
    spelling->is_old = true;
    add_caveat(spelling, "values are always given at run time now");
}

static bool respell_quantized(char *entry, void *context, UNUSED struct error *error) {
    struct spelling *spelling = context;
    drop_star(spelling, entry);
    start_entry(&spelling->value);
    text_add(&spelling->value, text_next_field(&entry, ':'));
    if (!entry)
        return true;
    // Version 1 had only common zero points, and did not say so.
    const bool is_bare = spelling->is_old && !entry[strspn(entry, "-0123456789")];
    text_add(&spelling->value, is_bare ? ":common:" : ":");
    add_policy(spelling, entry);
    return true;
}

static bool respell_quantization(struct spelling *spelling, char *value, struct error *error) {
    for (char *at = strchr(value, '_'); at; at = strchr(at + 1, '_')) {
        if (at > value && (isdigit((unsigned char)at[-1]) || at[-1] == '*') &&
            (text_starts_with(at, "_src") || text_starts_with(at, "_wei:") ||
             text_starts_with(at, "_dst:"))) {
            *at = '+';
            spelling->is_old = true;
        }
    }
    spelling->is_old = spelling->is_old || strchr(value, '*');
    return entries_parse(value, respell_quantized, spelling, error);
}

static bool respell_output_scale(struct spelling *spelling, char *value,
                                 UNUSED struct error *error) {
    const char *tensor = legacy_scaled_tensor(spelling->context.op);
    if (!*value || text_starts_with(value, "none"))
        return true;
    drop_star(spelling, value);
    text_printf(&spelling->value, "%s:", tensor);
    // The policy counted dst's dimensions, where the second is the output channel.
    if (*tensor == 'w' && text_starts_with(value, "per_dim_1"))
        text_add(&spelling->value, "per_oc");
    else
        add_policy(spelling, value);
    if (*tensor == 'w')
        add_caveat(spelling,
                   "oneDNN 3 has no exact equal: an output scale multiplied the bias too, "
                   "and a scale of the weights does not");
    return true;
}

static bool respell_post_op(char *entry, void *context, UNUSED struct error *error) {
    static const char *const masks[][2] = {
        {":per_dim_023", ":13"}, {":per_dim_23", ":12"}, {":per_dim_03", ":9"}};
    struct spelling *spelling = context;
    struct text masked = {0};
    for (int i = 0; !masked.length && i < COUNT_OF(masks); i++) {
        const char *at = strstr(entry, masks[i][0]);
        if (at)
            text_printf(&masked, "%.*s%s%s", (int)(at - entry), entry, masks[i][1],
                        at + strlen(masks[i][0]));
    }
    start_entry(&spelling->value);
    if (legacy_post_op(&spelling->value, masked.length ? masked.data : entry, spelling->is_old) &&
        strncasecmp(entry, "dw", 2) == 0 && (strstr(entry, ":per_") || strstr(entry, ":common")))
        add_caveat(spelling,
                   "the output scale of dw is left out: give attr_post_op_dw_wei a scale");
    text_free(&masked);
    return true;
}

static bool respell_post_ops(struct spelling *spelling, char *value, struct error *error) {
    char *out = value;
    for (const char *at = value; *at; at++) {
        spelling->is_old = spelling->is_old || *at == ';' || *at == '\'';
        if (*at != '\'' && (*at != ';' || at[1 + strspn(at + 1, ";'")]))
            *out++ = (char)(*at == ';' ? '+' : *at);
    }
    *out = '\0';
    return entries_parse(value, respell_post_op, spelling, error);
}

// Only a mode's letters C, P and L counted, and the O asked for a GPU's own timer.
static bool respell_mode(struct spelling *spelling, char *value, UNUSED struct error *error) {
    static const char *const modes[][2] = {{"PC", "CP"},  {"PO", "P"},   {"PERF", "P"},
                                           {"CORR", "C"}, {"LIST", "L"}, {"CORRnPERF", "CP"}};
    const int row = names_find((struct names){modes[0], sizeof modes[0], COUNT_OF(modes)}, value);
    text_add(&spelling->value, row < 0 ? value : modes[row][1]);
    return true;
}

static bool respell_algorithm(struct spelling *spelling, char *value, struct error *error) {
    if (strcasecmp(value, "brelu") == 0 || strcasestr(value, "bounded_relu"))
        return FAIL(error, "oneDNN 3 has no bounded relu; use --alg=clip --alpha=0 --beta=BOUND");
    if (strcasestr(value, "logsigmoid"))
        return FAIL(error, "oneDNN 3 has no logsigmoid; use --alg=soft_relu --alpha=-1");
    value += text_starts_with(value, "deconvolution_") ? strlen("de") : 0;
    text_add(&spelling->value, strcasecmp(value, "gelu") == 0 ? "gelu_tanh" : value);
    return true;
}

static const struct old_option {
    const char *name;
    const char *today; // NULL for one that changes no problem, and is gone
    bool (*respell)(struct spelling *spelling, char *value, struct error *error);
} options[] = {
    {"cfg", "dt", respell_types},
    {"attr-oscale", "attr-scales", respell_output_scale},
    {"attr-scales", "attr-scales", respell_quantization},
    {"attr-zero-points", "attr-zero-points", respell_quantization},
    {"attr-post-ops", "attr-post-ops", respell_post_ops},
    {"mode", "mode", respell_mode},
    {"alg", "alg", respell_algorithm},
    {"bia_dt", "bia-dt"},
    {"scratchpad", "attr-scratchpad"},
    {"idt", "sdt"},
    {"odt", "ddt"},
    {"itag", "stag"},
    {"otag", "dtag"},
    {"allow-unimpl"},
    {"fast-ref-gpu"},
};

// These took their meaning from the problem's rank, which is not known where they stand.
static const char *const replaced[][2] = {
    {"runtime_mb", "runtime_dims_masks"},
    {"runtime_m", "runtime_dims_masks"},
    {"runtime_n", "runtime_dims_masks"},
    {"runtime_k", "runtime_dims_masks"},
    {"ld_src", "strides"},
    {"ld_wei", "strides"},
    {"ld_dst", "strides"},
    {"def-scales", "attr-scales"},
};

static bool has_name(const char *word, const char *name) {
    return word[0] == '-' && word[1] == '-' && word[2] == *name &&
           text_starts_with(word + 2, name) && word[2 + strlen(name)] == '=';
}

static const struct old_option *find_option(const char *word) {
    for (int i = 0; i < COUNT_OF(options); i++) {
        if (has_name(word, options[i].name))
            return &options[i];
    }
    return NULL;
}

bool old_spelling_is_option(const char *word) {
    return find_option(word) || has_name(word, "attr");
}

bool old_spelling_changes_problems(const char *word) {
    const struct old_option *option = find_option(word);
    return option ? option->today && option->respell != respell_mode : has_name(word, "attr");
}

// Version 2 had both options, so clearing one must leave the other.
static bool clears_other_scale(struct spelling *spelling, const struct old_option *option) {
    const bool is_output_scale = option->respell == respell_output_scale;
    if (strcmp(option->today, "attr-scales") != 0)
        return false;
    if (!spelling->value.length && is_output_scale != *spelling->context.has_output_scale)
        return true;
    *spelling->context.has_output_scale = is_output_scale && spelling->value.length;
    return false;
}

// In a batch file, no shell has taken a pasted value's quotes away.
static char *copy_unquoted(const char *value) {
    const bool is_quoted = *value == '"' && value[1] && text_ends_with(value, "\"");
    char *copy = memory_copy_string(value + is_quoted);
    copy[strlen(copy) - is_quoted] = '\0';
    return copy;
}

static bool add_option(struct spelling *spelling, const struct old_option *option,
                       const char *value, struct words *today, struct error *error) {
    char *copy = copy_unquoted(value);
    bool ok = true;
    text_clear(&spelling->value);
    for (char *cursor = copy; ok && cursor;) {
        char *item = text_next_field(&cursor, ',');
        if (option->respell)
            ok = option->respell(spelling, item, error);
        else
            text_add(&spelling->value, item);
        text_add(&spelling->value, cursor ? "," : "");
    }
    struct text word = {0};
    if (option->today && !clears_other_scale(spelling, option)) {
        text_printf(&word, "--%s=%s", option->today, text_string(&spelling->value));
        words_add(today, word.data, 0);
    }
    text_free(&word);
    free(copy);
    return ok;
}

// Version 1 had one option for all attributes: oscale=per_oc:2;post_ops='sum;relu'. Each use of it
// replaced them all.
static bool add_attributes(struct spelling *spelling, const char *value, struct words *today,
                           struct error *error) {
    static const char *const parts[][2] = {{"oscale=", "--attr-oscale="},
                                           {"scales=", "--attr-scales="},
                                           {"zero_points=", "--attr-zero-points="},
                                           {"post_ops=", "--attr-post-ops="}};
    unsigned given = 0;
    bool ok = true;
    for (value += strspn(value, ";\""); ok && *value; value += strspn(value, ";\"")) {
        int row = 0;
        while (row < COUNT_OF(parts) && !text_starts_with(value, parts[row][0]))
            row++;
        if (row == COUNT_OF(parts))
            return FAIL(error, "'%.40s' is none of oscale, scales, zero_points and post_ops",
                        value);
        value += strlen(parts[row][0]);
        const bool is_quoted = *value == '\'';
        const size_t length = strcspn(value + is_quoted, is_quoted ? "'" : ";\"");
        char *part = memory_new(length + 1, 1);
        memcpy(part, value + is_quoted, length);
        ok = add_option(spelling, find_option(parts[row][1]), part, today, error);
        value += is_quoted + length + (is_quoted && value[1 + length]);
        given |= 1U << (row ? row : 1);
        free(part);
    }
    for (int row = 1; !spelling->context.is_pasted && row < COUNT_OF(parts); row++) {
        if (!(given >> row & 1))
            words_add(today, parts[row][1], 0);
    }
    return ok;
}

static bool respell(struct spelling *spelling, const char *word, struct words *today,
                    bool *is_changed, struct error *error) {
    const struct old_option *option = find_option(word);
    *is_changed = true;
    for (int i = 0; i < COUNT_OF(replaced); i++) {
        if (has_name(word, replaced[i][0]))
            return FAIL(error, "this option of an old benchdnn has become part of --%s",
                        replaced[i][1]);
    }
    if (has_name(word, "attr")) {
        spelling->is_old = true;
        return add_attributes(spelling, strchr(word, '=') + 1, today, error);
    }
    // Today's lists still have --bia_dt, so that it is worth no word there.
    if (option && (spelling->context.is_pasted || strcmp(option->name, "bia_dt") != 0)) {
        spelling->is_old = option->respell == respell_output_scale;
        const bool ok = add_option(spelling, option, strchr(word, '=') + 1, today, error);
        *is_changed = !today->count || strcmp(today->items[0].text, word) != 0;
        return ok;
    }
    const struct op *op = spelling->context.op;
    *is_changed =
        op && op->syntax->translate_old && op->syntax->translate_old(&spelling->value, word);
    if (*is_changed) {
        words_add(today, spelling->value.data, 0);
        add_caveat(spelling, "a tag that is not given is any, and was abx then");
    }
    return true;
}

bool old_spelling_translate(const char *word, struct old_context context, struct words *today,
                            struct text *note, struct error *error) {
    struct spelling spelling = {context};
    struct words words = {0};
    bool is_changed = false;
    // The words of a driver that dnnprobe lacks are kept as they are.
    const bool is_current = context.op && has_name(word, "cfg") &&
                            op_takes(context.op, option_named("cfg", context.op));
    const bool ok = is_current || (context.op && !context.op->syntax) ||
                    respell(&spelling, word, &words, &is_changed, error);
    if (ok && is_changed) {
        text_printf(note, "%.300s %s", word,
                    words.count ? "is an old spelling, and is read as " : "has no effect");
        words_join(note, &words, " ");
        text_add(note, text_string(&spelling.caveats));
        words_add_all(today, &words);
    }
    words_free(&words);
    text_free(&spelling.value);
    text_free(&spelling.caveats);
    return ok;
}
