#include "results/resume.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config.h"
#include "input/args/run_options.h"
#include "problem/inherited.h"
#include "problem/line.h"
#include "results/field.h"
#include "results/input_stamp.h"
#include "results/stored.h"

struct loading {
    struct resume *resume;
    const struct suite *suite;
    struct lookup indices; // of the suite's cases by id, from 1
    struct problem now, then;
    int last_kept;         // the index of the case that `earlier` ends with
    struct error mismatch; // the first; empty if there is none
};

static void index_cases(struct loading *loading) {
    struct text id = {0};
    for (int i = 0; i < loading->suite->count; i++) {
        suite_get(loading->suite, i, &loading->now);
        text_clear(&id);
        suite_print_id(&id, &loading->now, loading->suite->cases[i].repeat);
        *lookup_at(&loading->indices, id.data) = i + 1;
    }
    text_free(&id);
}

// The ISA and the threads are left to resume_check_libraries, which sees what they come to.
static bool check_settings(struct loading *loading, const json_t *entry, const char *line) {
    const char *id = field_text(entry, "id");
    const bool inherits = inherited_spell_out(&loading->now, 0);
    if (!inherits && strcmp(field_text(entry, "repro"), line) == 0)
        return true;
    if (!suite_parse_line(field_text(entry, "repro"), &loading->then, &loading->mismatch))
        return FAIL_IN(&loading->mismatch, "the \"repro\" of '%.300s'", id);
    enum option_id option = OPTION_FIRST;
    while (option && (option_get(option)->scope != SCOPE_SETTING || option == OPTION_ISA ||
                      option == OPTION_THREADS ||
                      (option == OPTION_PRECISION && !loading->now.settings.data[0]) ||
                      !line_differs(&loading->now, &loading->then, option)))
        option = option_next(option);
    if (!option)
        return true;
    struct text values = {0};
    line_print_option(&values, &loading->then, option);
    text_add(&values, ", and now has ");
    line_print_option(&values, &loading->now, option);
    error_set(&loading->mismatch, "'%.300s' ran with %s", id, values.data);
    text_free(&values);
    return false;
}

// A job that lacked memory is often started again with more, or on another machine.
static bool depends_on_machine(const json_t *entry) {
    return strcmp(field_text(entry, "limit"), outcome_skip_owner(SKIP_MEMORY)) == 0 ||
           (entry_status(entry) == STATUS_CRASHED &&
            text_starts_with(field_text(entry, "reason"), "SIGKILL"));
}

static void take(json_t *entry, void *context) {
    struct loading *loading = context;
    struct resume *resume = loading->resume;
    const int index = lookup_get(&loading->indices, field_text(entry, "id")) - 1;
    if (loading->mismatch.message[0])
        return;
    if (index < 0) {
        error_set(&loading->mismatch, "it has '%.300s', which is not a case of this %s",
                  field_text(entry, "id"), loading->suite->shard.count ? "shard" : "run");
        return;
    }
    // A case without a library was only listed or passed over, and one that saves its weights has
    // more to leave than its result.
    if (!field_get(entry, "library") || resume->places[index])
        return;
    suite_get(loading->suite, index, &loading->now);
    if (loading->now.settings.save_packed[0] ||
        !check_settings(loading, entry, loading->suite->cases[index].line) ||
        depends_on_machine(entry) || !input_stamp_is_current(entry, &loading->now))
        return;
    if (document_add(&resume->earlier, entry)) {
        resume->places[index] = resume->earlier.count;
        loading->last_kept = index;
    }
}

static bool check_origin(const struct document *earlier, struct error *error) {
    const json_t *head = earlier->head;
    const char *version = field_text(head, "tool.version");
    if (field_get(head, "compares"))
        return FAIL(error, "it is from 'dnnprobe compare'");
    if (strcmp(version, DNNPROBE_VERSION) != 0)
        return FAIL(error, "it is from dnnprobe %.40s, and this is " DNNPROBE_VERSION,
                    *version ? version : "of an unknown version");
    return !earlier->count || field_get(head, "library_files") ||
           FAIL(error, "it is from an older dnnprobe, which did not record the library's build");
}

static bool find_journal(const char *report, struct text *path) {
    text_printf(path, "%s%s", report, text_ends_with(report, JOURNAL_SUFFIX) ? "" : JOURNAL_SUFFIX);
    return access(path->data, F_OK) == 0;
}

bool resume_is_possible(const char *report) {
    struct text journal = {0};
    const bool is_possible = find_journal(report, &journal) || access(report, F_OK) == 0;
    text_free(&journal);
    return is_possible;
}

static bool refuse(const struct resume *resume, struct error *error) {
    text_append(error->message, sizeof error->message, "; leave --resume out to start afresh");
    return FAIL_IN(error, "cannot resume from %s", resume->path.data);
}

bool resume_load(struct resume *resume, const char *report, const struct suite *suite,
                 struct error *error) {
    const bool has_journal = find_journal(report, &resume->path);
    if (!has_journal) {
        text_clear(&resume->path);
        text_add(&resume->path, report);
    }
    struct loading *loading = memory_new(1, sizeof *loading);
    loading->resume = resume;
    loading->suite = suite;
    resume->places = memory_new((size_t)suite->count, sizeof *resume->places);
    index_cases(loading);
    struct stored_file file;
    const bool is_read = (has_journal ? stored_read_journal : stored_read)(resume->path.data, take,
                                                                           loading, &file, error);
    struct document *earlier = &resume->earlier;
    json_object_update(earlier->head, file.head);
    json_decref(file.head);
    // Whatever killed the run may have killed its worker first.
    if (has_journal && earlier->count &&
        earlier->entries[earlier->count - 1].status == STATUS_CRASHED) {
        resume->places[loading->last_kept] = 0;
        earlier->count--;
    }
    const struct error mismatch = loading->mismatch;
    lookup_free(&loading->indices);
    free(loading);
    if (!is_read)
        return FAIL_IN(error, "--resume");
    if (mismatch.message[0])
        *error = mismatch;
    return (check_origin(earlier, error) && !mismatch.message[0]) || refuse(resume, error);
}

// A library that was built again has the same path and version.
static json_t *describe_file(const struct device_info *device) {
    const char *path = device->library_path;
    struct stat status = {0};
    json_t *file = json_object();
    stat(path, &status);
    field_set_text(file, "path", path);
    field_set_integer(file, "bytes", status.st_size);
    field_set_integer(file, "modified", status.st_mtime);
    // A source may be edited within a second, and keep its size.
    if (strcmp(device->library_name, PLUGIN_LIBRARY_NAME) == 0)
        field_set_integer(file, "modified_ns", status.st_mtim.tv_nsec);
    return file;
}

void resume_describe_library(json_t *head, const struct device_info *device) {
    json_array_append_new(field_list(head, "library_files"), describe_file(device));
}

static bool check_files(const json_t *earlier, const json_t *now, struct error *error) {
    for (size_t i = 0; i < json_array_size(earlier); i++) {
        for (size_t j = 0; j < json_array_size(now); j++) {
            const json_t *old_file = json_array_get(earlier, i);
            const json_t *new_file = json_array_get(now, j);
            const char *path = field_text(new_file, "path");
            if (strcmp(field_text(old_file, "path"), path) == 0 && !json_equal(old_file, new_file))
                return FAIL(error, "the %s %s has changed since",
                            field_get(new_file, "modified_ns") ? "plug-in" : "library", path);
        }
    }
    return true;
}

static bool check_device(const json_t *entry, const struct device_info *device,
                         struct error *error) {
    static const char *const facts[][2] = {{"library.path", "the library"},
                                           {"library.version", "version"},
                                           {"library.with", "the libraries"},
                                           {"device", "the device"},
                                           {"isa", "the ISA"}};
    const char *id = field_text(entry, "id");
    const int threads = (int)field_integer(entry, "threads");
    json_t *now = json_object();
    entry_set_library(now, device);
    field_set_text(now, "device", device->gpu);
    field_set_text(now, "isa", device->isa);
    bool ok =
        threads == device->threads || FAIL(error, "'%.300s' ran on %d thread%s, and now has %d", id,
                                           threads, threads == 1 ? "" : "s", device->threads);
    for (int i = 0; ok && i < COUNT_OF(facts); i++)
        ok = strcmp(field_text(entry, facts[i][0]), field_text(now, facts[i][0])) == 0 ||
             FAIL(error, "'%.300s' ran with %s %.250s, and now has %.250s", id, facts[i][1],
                  field_text(entry, facts[i][0]), field_text(now, facts[i][0]));
    json_decref(now);
    return ok;
}

// A batch system may put the rest of a run on another node. As after a merge, a case then says so.
static bool note_other_cpu(struct resume *resume, int place, json_t *entry, const json_t *head) {
    const char *cpu = field_text(resume->earlier.head, "machine.cpu");
    if (!field_get(entry, "cpu") && strcmp(cpu, field_text(head, "machine.cpu")) != 0) {
        field_set_text(entry, "cpu", cpu);
        document_replace(&resume->earlier, place, entry);
    }
    return field_get(entry, "cpu");
}

static void warn_of_openmp(const json_t *earlier, json_t *head) {
    const char *then = field_text(earlier, "machine.openmp_settings");
    const char *now = field_text(head, "machine.openmp_settings");
    char warning[512];
    text_format(warning, sizeof warning,
                "the OpenMP setting was %.150s for the resumed cases and is %.150s now, so times "
                "may not compare",
                then, now);
    if (strcmp(then, now) != 0)
        field_append_text(field_list(head, "warnings"), warning);
}

// Equal for the cases that ran with the same worker, and would again.
static uint64_t digest_surroundings(const json_t *entry, const struct environment *environment) {
    char key[4 * PATH_SIZE];
    text_format(key, sizeof key, "%s %s %d %d %d %d %d | %s %s %d", environment->library,
                environment->plugin, environment->engine.kind, environment->engine.index,
                environment->gpu_model, environment->isa, environment->threads,
                field_text(entry, "library.path"), field_text(entry, "isa"),
                (int)field_integer(entry, "threads"));
    return lookup_quick_digest(0, key);
}

bool resume_check_libraries(struct resume *resume, const struct suite *suite,
                            struct supervisor *supervisor, json_t *head, struct error *error) {
    struct problem *problem = memory_new(1, sizeof *problem);
    const struct environment *environment = &problem->settings.environment;
    struct lookup checked = {0};
    bool has_other_cpu = false;
    bool ok = check_files(field_get(resume->earlier.head, "library_files"),
                          field_get(head, "library_files"), error);
    for (int i = 0; ok && i < suite->count; i++) {
        if (!resume_has(resume, i))
            continue;
        json_t *entry = document_get(&resume->earlier, resume->places[i] - 1);
        suite_get(suite, i, problem);
        if (!(*lookup_at_digest(&checked, digest_surroundings(entry, environment)))++) {
            const struct device_info *device = supervisor_prepare(supervisor, environment, error);
            ok = device && check_device(entry, device, error);
        }
        has_other_cpu = note_other_cpu(resume, resume->places[i] - 1, entry, head) || has_other_cpu;
        if (field_number(entry, "elapsed_ms") > 0)
            resume->elapsed_ms += field_number(entry, "elapsed_ms");
        json_decref(entry);
    }
    lookup_free(&checked);
    free(problem);
    if (has_other_cpu)
        field_append_text(field_list(head, "warnings"),
                          "some resumed cases ran on another CPU; each in the JSON has its own");
    if (resume->earlier.count)
        warn_of_openmp(resume->earlier.head, head);
    field_set_integer(head, "resumed", resume->earlier.count);
    return ok || refuse(resume, error);
}

json_t *resume_take(struct resume *resume, const struct suite *suite, int index) {
    static const char *const verdicts[] = {"gate",     "gate_reason", "known_bug", "allowed",
                                           "baseline", "versus",      "unclear",   "calls"};
    static const char *const names[] = {"name", "labels", "file", "line", "index", "key", "params"};
    const struct suite_case *source = &suite->cases[index];
    struct problem *problem = memory_new(1, sizeof *problem);
    suite_get(suite, index, problem);
    const struct result none = {0};
    json_t *named =
        entry_from_record(&(struct record){index, source, problem, source->line, &none});
    json_t *entry = document_get(&resume->earlier, resume->places[index] - 1);
    for (int i = 0; i < COUNT_OF(verdicts); i++)
        json_object_del(entry, verdicts[i]);
    // The log is read anew. Only the ISA at which a cure was found belongs to the earlier run.
    json_t *explained_at = json_incref(field_get(entry, "logged.explained_at"));
    json_object_del(entry, "logged");
    if (explained_at && source->annotation && source->annotation->logged)
        json_object_set(field_object(entry, "logged"), "explained_at", explained_at);
    json_decref(explained_at);
    for (int i = 0; i < COUNT_OF(names); i++) {
        if (field_get(named, names[i]))
            json_object_set(entry, names[i], field_get(named, names[i]));
        else
            json_object_del(entry, names[i]);
    }
    json_decref(named);
    free(problem);
    return entry;
}

void resume_free(struct resume *resume) {
    text_free(&resume->path);
    document_free(&resume->earlier);
    free(resume->places);
    *resume = (struct resume){0};
}
