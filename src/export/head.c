#include "export/head.h"

#include <inttypes.h>
#include <string.h>

#include "backend/threading/threading.h"
#include "base/literal.h"
#include "config.h"
#include "export/narrowing.h"

enum { TEXT_COLUMNS = 86 };

// A command stays on one line, so that it can be copied.
static void add_line(struct text *text, const char *label, const char *value) {
    struct text line = {0};
    text_printf(&line, "%-9s%s", label, value);
    literal_add_comment(text, line.data);
    text_free(&line);
}

static void add_paragraph(struct text *text, const char *label, const char *value) {
    for (; *value; label = "") {
        size_t length = strlen(value);
        const char *space = length > TEXT_COLUMNS ? memrchr(value, ' ', TEXT_COLUMNS) : NULL;
        length = space ? (size_t)(space - value) : length;
        struct text piece = {0};
        text_add_bytes(&piece, value, length);
        add_line(text, label, text_string(&piece));
        text_free(&piece);
        value += length + (space != NULL);
    }
}

static void add_element(struct text *text, const char *tensor,
                        const struct wrong_element *element) {
    char line[512];
    text_format(line, sizeof line, "%s[", tensor);
    for (int axis = 0; axis < element->position.rank; axis++)
        text_append(line, sizeof line, "%s%" PRId64, axis ? "," : "", element->position.dims[axis]);
    text_append(line, sizeof line, "]: expected %.10g, got %.10g", element->expected, element->got);
    add_line(text, "", line);
}

static void add_result(struct text *text, const struct result *result) {
    const struct check_result *check = &result->check;
    char line[1024];
    text_format(line, sizeof line, "%s%s%s", outcome_status_name(result->outcome.status),
                result->outcome.reason[0] ? ": " : "", result->outcome.reason);
    add_paragraph(text, "Result:", line);
    for (int i = 0; i < check->element_count; i++)
        add_element(text, check->tensor, &check->elements[i]);
    add_paragraph(text, "Where:", check->where);
    text_format(line, sizeof line, "%s. %s", check->diagnosis, check->advice);
    add_paragraph(text, "Cause:", check->diagnosis[0] ? line : "");
    text_format(line, sizeof line, "it looks like %s in dnnprobe's docs/deviations.md",
                result->deviation);
    add_paragraph(text, "Known:", result->deviation[0] ? line : "");
}

static void add_notes(struct text *text, const struct subject *subject, const struct draft *draft) {
    struct text notes = {0};
    const bool executes = subject->source.can_execute && !subject->scenario.only_creates;
    if (executes)
        text_add(&notes,
                 "create() describes the case, and run(), at the end, executes it. Expected ranges "
                 "come from a reference in f64, and allow for rounding. ");
    else
        text_add(&notes, "The program only creates the kernel. ");
    if (draft->is_sampled)
        text_printf(&notes, "It compares a sample of the outputs%s. ",
                    subject->result.check.element_count ? ", with the wrong ones above" : "");
    if (subject->is_tiled)
        text_add(&notes, "Its large inputs repeat a part of dnnprobe's data, and the result above "
                         "is that on these inputs. ");
    if (draft->has_other_values)
        text_add(&notes, "Its large inputs repeat a part of dnnprobe's data, so its values differ "
                         "from those above. ");
    if (executes && narrowing_needs_vnni(subject))
        text_add(&notes,
                 "Run it on a CPU with VNNI: others are allowed to saturate on these weights. ");
    if (subject->device.threading_kind == THREADING_TBB ||
        subject->device.threading_kind == THREADING_SYCL)
        text_add(&notes, "TBB takes a thread for each core, so choose their number with taskset. ");
    add_paragraph(text, "Notes:", notes.data);
    text_free(&notes);
}

static void add_build_line(struct text *text, const struct subject *subject, const char *code) {
    struct words words = {0};
    struct text line = {0};
    source_add_build_words(&words, &subject->device);
    text_add(&line, "cc -O1 repro.c -o repro");
    if (source_has_pool(&subject->device))
        text_add(&line, " -DWITH_THREADPOOL -x c++ repro.c -x none");
    text_add(&line,
             strstr(code, "omp_set_num_threads") || strstr(code, "_OPENMP") ? " -fopenmp" : "");
    text_add(&line, strstr(code, "pthread_create") ? " -pthread" : "");
    for (int i = 0; i < words.count; i++) {
        text_add(&line, " ");
        words_quote(&line, words.items[i].text);
    }
    text_add(&line, " -lm");
    add_line(text, "Build:", line.data);
    text_free(&line);
    words_free(&words);
}

void head_add(struct text *text, const struct subject *subject, const struct draft *draft,
              const char *code) {
    const struct device_info *device = &subject->device;
    char library[256];
    text_format(library, sizeof library, "%s %s%s%s, %s, %s", device->library_name,
                device->library_version, *device->library_commit ? " at " : "",
                device->library_commit, device->isa, threading_describe(device).text);
    literal_add_comment(text, "Written by dnnprobe " DNNPROBE_VERSION ". It exits with 0 if the "
                              "result is right, 1 if it is wrong, and 2 if the");
    literal_add_comment(text, "library refuses the case.");
    literal_add_comment(text, "");
    add_line(text, "Case:", subject->line.data);
    add_line(text, "Library:", library);
    add_paragraph(text, "Kernel:", subject->result.kernel);
    add_result(text, &subject->result);
    add_notes(text, subject, draft);
    add_build_line(text, subject, code);
}
