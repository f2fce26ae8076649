// The manual as a terminal, man and Markdown show it.
#include <ctype.h>
#include <string.h>

#include "config.h"
#include "help/manual.h"
#include "report/console/terminal.h"

static void terminal_begin(struct manual *manual, const char *summary) {
    text_printf(&manual->text, "dnnprobe %s.\n", summary);
}

static void terminal_section(struct manual *manual, const char *title, UNUSED const char *term) {
    text_printf(&manual->text, "\n%s:\n", title);
}

static void terminal_entry(struct manual *manual, const char *term, const char *meaning) {
    const int length = 2 + (int)strlen(term);
    const int column = manual->column;
    text_printf(&manual->text, "  %s", term);
    if (length + 2 > column)
        text_printf(&manual->text, "\n%*s", column, "");
    else
        text_printf(&manual->text, "%*s", column - length, "");
    terminal_wrap(&manual->text, meaning, column, column, manual->width);
}

static void terminal_examples(struct manual *manual, const char *const *lines, int count) {
    for (int i = 0; i < count; i++)
        text_printf(&manual->text, "  %s\n", lines[i]);
}

static void terminal_paragraph(struct manual *manual, const char *words) {
    text_add(&manual->text, "\n");
    terminal_wrap(&manual->text, words, 0, 0, manual->width);
}

const struct manual_format manual_terminal = {terminal_begin, terminal_section, terminal_entry,
                                              terminal_examples, terminal_paragraph};

// The empty character in front keeps a leading dot from being a request. Dashes and quotes stay
// ASCII, so that they can be pasted into a shell.
static void roff_line(struct manual *manual, const char *before, const char *words,
                      const char *after) {
    text_printf(&manual->text, "%s\\&", before);
    for (const char *at = words; *at; at++) {
        const char *escape = *at == '-'    ? "\\-"
                             : *at == '\\' ? "\\e"
                             : *at == '\'' ? "\\(aq"
                                           : NULL;
        if (escape)
            text_add(&manual->text, escape);
        else
            text_add_bytes(&manual->text, at, 1);
    }
    text_printf(&manual->text, "%s\n", after);
}

static void roff_begin(struct manual *manual, const char *summary) {
    text_add(&manual->text, ".TH DNNPROBE 1 \"\" \"dnnprobe " DNNPROBE_VERSION
                            "\" \"User Commands\"\n.nh\n.ad l\n.SH NAME\n");
    roff_line(manual, "dnnprobe \\- ", summary, "");
}

static void roff_section(struct manual *manual, const char *title, UNUSED const char *term) {
    char capitals[128];
    text_copy(capitals, sizeof capitals, title);
    for (char *at = capitals; *at && *at != '('; at++)
        *at = (char)toupper((unsigned char)*at);
    roff_line(manual, ".SH ", capitals, "");
}

static void roff_entry(struct manual *manual, const char *term, const char *meaning) {
    roff_line(manual, ".TP\n\\fB", term, "\\fR");
    roff_line(manual, "", meaning, "");
}

static void roff_examples(struct manual *manual, const char *const *lines, int count) {
    for (int i = 0; i < count; i++)
        roff_line(manual, i ? "" : ".nf\n", lines[i], i + 1 < count ? "" : "\n.fi");
}

static void roff_paragraph(struct manual *manual, const char *words) {
    roff_line(manual, ".PP\n", words, "");
}

static void roff_end(struct manual *manual) {
    roff_section(manual, "Files", "Folder");
    roff_entry(manual, INSTALLED_SUITES, "suites of cases; start with smoke.yaml");
    roff_entry(manual, INSTALLED_DOCS, "the whole manual");
}

const struct manual_format manual_roff = {roff_begin,    roff_section,   roff_entry,
                                          roff_examples, roff_paragraph, roff_end};

static void markdown_add(struct manual *manual, const char *words, const char *special) {
    for (const char *at = words; *at; at++)
        text_printf(&manual->text, "%s%c", strchr(special, *at) ? "\\" : "", *at);
}

static void markdown_begin(struct manual *manual, UNUSED const char *summary) {
    text_add(&manual->text, "# Options\n\n`dnnprobe help markdown` writes this page. "
                            "[Usage](usage.md) says how options combine.\n");
}

static void markdown_section(struct manual *manual, const char *title, const char *term) {
    text_printf(&manual->text, "\n## %s\n\n", title);
    if (term)
        text_printf(&manual->text, "| %s | Meaning |\n|---|---|\n", term);
}

static void markdown_entry(struct manual *manual, const char *term, const char *meaning) {
    text_add(&manual->text, "| `");
    markdown_add(manual, term, "|");
    text_add(&manual->text, "` | ");
    markdown_add(manual, meaning, "|*<\\`");
    text_add(&manual->text, " |\n");
}

static void markdown_examples(struct manual *manual, const char *const *lines, int count) {
    for (int i = 0; i < count; i++)
        text_printf(&manual->text, "    %s\n", lines[i]);
}

static void markdown_paragraph(struct manual *manual, const char *words) {
    text_add(&manual->text, "\n");
    markdown_add(manual, words, "*<\\`");
    text_add(&manual->text, "\n");
}

const struct manual_format manual_markdown = {markdown_begin, markdown_section, markdown_entry,
                                              markdown_examples, markdown_paragraph};
