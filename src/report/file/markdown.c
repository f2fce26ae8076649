// A summary in GitHub's and GitLab's Markdown, short enough for a comment on a pull request.
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "report/details.h"
#include "report/duration.h"
#include "report/file/figures.h"
#include "report/history_text.h"
#include "report/report.h"
#include "report/roof.h"
#include "report/run_summary.h"
#include "results/accuracy_entry.h"
#include "results/field.h"

// GitHub refuses a comment of more than 65,536 characters.
enum { MOST_BYTES = 60000, SECTION_BYTES = 4000, FAILURE_BYTES = 24000, MOST_ITEMS = 50 };
enum { MOST_ROWS = 2000 }; // more than fit

// Code is the one place where no renderer makes a mention, a link or an emoji of text.
static void add_code(struct text *text, const char *string) {
    struct text visible = {0};
    text_add_visible(&visible, string);
    if (visible.length && !strpbrk(visible.data, "`|<>&\\") && *visible.data != ' ') {
        text_printf(text, "`%s`", visible.data);
    } else if (visible.length) {
        text_add(text, "<code>");
        for (const char *at = visible.data; *at; at++) {
            if (ispunct((unsigned char)*at) && !strchr("-=,'\"()/+;%", *at))
                text_printf(text, "&#%d;", *at);
            else
                text_add_bytes(text, at, 1);
        }
        text_add(text, "</code>");
    }
    text_free(&visible);
}

static void add_prose(struct text *text, const char *string) {
    if (strpbrk(string, "`|<>&\\*[]~@#$!") || strstr(string, "://") || strstr(string, " _") ||
        *string == '_')
        add_code(text, string);
    else
        text_add(text, string);
}

static void add_fenced(struct text *text, const char *lines) {
    size_t fence = 3;
    for (const char *at = strchr(lines, '`'); at; at = strchr(at + 1, '`'))
        fence = strspn(at, "`") >= fence ? strspn(at, "`") + 1 : fence;
    for (int end = 0; end < 2; end++) {
        text_add(text, "  ");
        for (size_t i = 0; i < fence; i++)
            text_add(text, "`");
        text_add(text, end ? "\n" : "text\n");
        for (const char *line = lines; !end && *line; line += strcspn(line, "\n") + 1)
            text_printf(text, "  %.*s\n", (int)strcspn(line, "\n"), line);
    }
}

// Keeps the addition only if the text stays within the limit.
static bool add_within(struct text *text, struct text *addition, size_t limit) {
    const bool fits =
        text->length + addition->length <= limit && text->length + addition->length <= MOST_BYTES;
    if (fits)
        text_add(text, text_string(addition));
    text_free(addition);
    return fits;
}

static void add_section(struct text *text, const struct run_summary_section *section,
                        bool is_first) {
    text_printf(text, "\n### %s (%d)\n\n", section->title, section->total);
    const size_t limit = text->length + (is_first ? FAILURE_BYTES : SECTION_BYTES);
    int shown = 0;
    for (; shown < section->count; shown++) {
        const struct run_summary_item *item = &section->items[shown];
        struct text lines = {0};
        text_add(&lines, "- ");
        add_code(&lines, item->title);
        text_add(&lines, *item->remark ? "<br>" : "");
        add_prose(&lines, item->remark);
        text_add(&lines, "\n");
        if (*item->details)
            add_fenced(&lines, item->details);
        if (!add_within(text, &lines, limit))
            break;
    }
    if (shown < section->total)
        text_printf(text, "- and %d more\n", section->total - shown);
}

static void add_ratio(struct text *cell, const json_t *entry) {
    if (isfinite(field_number(entry, "versus.ratio")))
        text_printf(cell, "%.2f (%.2f to %.2f)", field_number(entry, "versus.ratio"),
                    field_number(entry, "versus.low"), field_number(entry, "versus.high"));
}

static void add_precision(struct text *cell, const json_t *entry) {
    add_code(cell, field_text(entry, "params.precision"));
    text_add(cell, field_get(entry, "precision_unfit") ? " does not apply" : "");
}

static void add_roof(struct text *cell, const json_t *entry) {
    struct text words = {0};
    roof_print(&words, entry);
    add_code(cell, text_string(&words));
    text_free(&words);
}

static void add_accuracy(struct text *cell, const json_t *entry) {
    if (figures_has_telling_accuracy(entry))
        text_printf(cell, "%.1f dB%s", field_number(entry, "accuracy.sqnr_db"),
                    accuracy_entry_has_generated_data(entry) ? " (generated data)" : "");
}

// The table has each of these only if some case has something in it.
static const struct {
    const char *title;
    void (*add)(struct text *cell, const json_t *entry);
} further_columns[] = {
    {"Time ratio", add_ratio},
    {"Of its roof", add_roof},
    {"Precision", add_precision},
    {"SQNR", add_accuracy},
    {"History", history_text_print_brief},
};

static void add_row(struct text *row, const json_t *entry, unsigned further) {
    text_add(row, "| ");
    add_code(row, field_text(entry, "name"));
    text_add(row, *field_text(entry, "name") ? "<br>" : "");
    add_code(row, field_text(entry, "id"));
    text_printf(row, " | %s | ", details_status(entry));
    add_code(row, field_text(entry, "kernel"));
    text_add(row, *field_text(entry, "arithmetic") ? "<br>" : "");
    add_code(row, field_text(entry, "arithmetic"));
    text_add(row, " | ");
    if (field_get(entry, "time.median_ms"))
        duration_print(row, field_number(entry, "time.median_ms"), false);
    text_printf(row, "%s | ", details_time_mark(entry));
    if (isfinite(field_number(entry, "gflops")))
        text_printf(row, "%.*f", field_number(entry, "gflops") < 100 ? 2 : 0,
                    field_number(entry, "gflops"));
    for (int i = 0; i < COUNT_OF(further_columns); i++) {
        if (further >> i & 1) {
            text_add(row, " | ");
            further_columns[i].add(row, entry);
        }
    }
    text_add(row, " |\n");
}

// A bit for each of further_columns.
static unsigned choose_columns(struct document *document) {
    struct text cell = {0};
    unsigned further = 0;
    for (int i = 0; i < document->count && i < MOST_ROWS; i++) {
        json_t *entry = document_get(document, i);
        for (int j = 0; j < COUNT_OF(further_columns); j++) {
            text_clear(&cell);
            further_columns[j].add(&cell, entry);
            further |= (unsigned)(cell.length > 0) << j;
        }
        json_decref(entry);
    }
    text_free(&cell);
    return further;
}

static void add_table(struct text *text, struct document *document) {
    const unsigned further = choose_columns(document);
    text_add(
        text,
        "\n<details>\n<summary>Cases</summary>\n\n| Case | Result | Kernel | Median | GFLOP/s |");
    for (int i = 0; i < COUNT_OF(further_columns); i++) {
        if (further >> i & 1)
            text_printf(text, " %s |", further_columns[i].title);
    }
    text_add(text, "\n|---|---|---|--:|--:|");
    for (int i = 0; i < __builtin_popcount(further); i++)
        text_add(text, "--:|");
    text_add(text, "\n");
    int shown = 0;
    for (; shown < document->count; shown++) {
        json_t *entry = document_get(document, shown);
        struct text row = {0};
        add_row(&row, entry, further);
        json_decref(entry);
        if (!add_within(text, &row, MOST_BYTES))
            break;
    }
    if (shown < document->count)
        text_printf(text, "\nand %d more, which the other formats have\n", document->count - shown);
    text_add(text, "\n</details>\n");
}

static void write_markdown(FILE *stream, struct document *document) {
    struct run_summary summary;
    struct text text = {0};
    run_summary_make(&summary, document, MOST_ITEMS);
    text_printf(&text, "## dnnprobe: %s\n\n%s\n\n", summary.verdict, summary.counts.data);
    add_prose(&text, summary.machine.data);
    text_add(&text, summary.baseline.length ? "\n\n" : "");
    add_prose(&text, summary.baseline.data);
    text_add(&text, "\n");
    if (summary.conclusions.length) {
        text_add(&text, "\n");
        add_fenced(&text, summary.conclusions.data);
    }
    for (int i = 0; i < summary.warnings.count; i++) {
        text_add(&text, "\n**Warning:** ");
        add_prose(&text, summary.warnings.items[i].text);
        text_add(&text, "\n");
    }
    for (int i = 0; i < summary.section_count; i++)
        add_section(&text, &summary.sections[i], i == 0);
    if (document->count)
        add_table(&text, document);
    fputs(text.data, stream);
    text_free(&text);
    run_summary_free(&summary);
}

const struct file_format report_markdown = {OPTION_MARKDOWN, write_markdown};
