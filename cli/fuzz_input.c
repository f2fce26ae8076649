#include "fuzz_input.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "backend/backend.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/number.h"
#include "cli.h"
#include "fuzz/draw.h"
#include "input/args/flag.h"
#include "input/args/run_options.h"
#include "input/normalize.h"
#include "input/selection.h"
#include "problem/inherited.h"

// Cases are small, so a call that takes this long has hung.
#define HANG_S 10.0F

struct reader {
    struct fuzz_input *input;
    struct problem settings; // only its settings are used
};

static bool is_usable(enum option_id id) {
    static const enum option_id usable[] = {
        OPTION_MODE,    OPTION_ENGINE,  OPTION_GPU_MODEL,       OPTION_LIBRARY_MEMORY,
        OPTION_LIB,     OPTION_ISA,     OPTION_ISA_HINTS,       OPTION_THREADS,
        OPTION_TIMEOUT, OPTION_SEED,    OPTION_PRIMITIVE_CACHE, OPTION_REF,
        OPTION_FILL,    OPTION_SHARD,   OPTION_FAIL_ON,         OPTION_TIME,
        OPTION_COUNT,   OPTION_VERBOSE, OPTION_PLUGIN,          OPTION_JOBS,
    };
    for (int i = 0; i < COUNT_OF(usable); i++) {
        if (usable[i] == id)
            return true;
    }
    return option_is_report(id) || (option_changes_problems(id) && option_is_in_line(id));
}

static void add_op(struct fuzz_request *request, const struct op *op) {
    for (int i = 0; i < request->op_count; i++) {
        if (request->ops[i] == op)
            return;
    }
    request->ops = memory_make_room(request->ops, request->op_count, sizeof(void *));
    request->ops[request->op_count++] = op;
}

static bool read_option(struct reader *reader, const char *word, enum option_id id,
                        const char *value, struct error *error) {
    struct fuzz_request *request = &reader->input->request;
    reader->input->suite.given[id] = true;
    if (option_is_for_run(id))
        return run_options_set(&reader->input->suite, id, value, NULL, error);
    // The seed of a case's data is drawn from the run's, and shrinking may drop it.
    request->fixed[option_family(id)] = id != OPTION_SEED;
    if (option_changes_problems(id)) {
        words_add(&request->options, word + 2, 0);
        return true;
    }
    if (id == OPTION_PLUGIN && reader->settings.settings.environment.plugin[0])
        return FAIL(error, "fuzz takes one plug-in");
    if (id == OPTION_PLUGIN)
        *lookup_at(&reader->input->suite.inputs, file_identify(value).text) = 1;
    if (id == OPTION_LIB)
        words_add(&request->libraries, value, 0);
    return option_apply(id, value, &reader->settings, error) &&
           (request->libraries.count <= MOST_FUZZED_LIBRARIES ||
            FAIL(error, "fuzz takes one library, or an older and a newer one"));
}

static bool find_option(const struct flag *flag, enum option_id *id, struct error *error) {
    if (!option_find(flag->name, NULL, id, error))
        return false;
    if (!is_usable(*id))
        return FAIL(error, "it is not an option of 'dnnprobe fuzz'");
    return flag->value || FAIL(error, "it needs a value, joined by '=': --%s=%s", flag->name,
                               option_get(*id)->value_name);
}

static bool read_word(struct reader *reader, const char *word, struct error *error) {
    struct fuzz_input *input = reader->input;
    if (strcmp(word, "-v1") == 0)
        word = "--verbose=1";
    if (!text_starts_with(word, "--"))
        return FAIL(error, "fuzz draws its own problems, so it takes only drivers and options");
    const struct flag flag = flag_split(word);
    const struct op *op = flag_op(word);
    enum option_id id = OPTION_NONE;
    if (op && !op->random_case)
        return FAIL(error, "dnnprobe does not have this driver");
    if (op)
        add_op(&input->request, op);
    else if (!find_option(&flag, &id, error) || !read_option(reader, word, id, flag.value, error))
        return false;
    const bool decides_cases = op || id == OPTION_SHARD || id == OPTION_FAIL_ON ||
                               (!option_is_for_run(id) && id != OPTION_SEED);
    if (decides_cases) {
        text_add(&input->arguments, " ");
        words_quote(&input->arguments, word);
    }
    return true;
}

static bool has_valid_case(const struct fuzz_request *request, const struct op *op,
                           struct problem *scratch, struct error *error) {
    enum { TRIES = 300 };
    struct text line = {0};
    bool found = false;
    for (uint64_t key = 0; key < TRIES && !found; key++)
        found = draw_problem(&(struct dice){key, 0, &line, true}, op, NULL, scratch, error) &&
                fuzz_request_apply(request, scratch, error) && op_is_valid(scratch, error);
    text_free(&line);
    return found;
}

// Where no driver is named, they are all that take the options.
static bool choose_ops(struct fuzz_request *request, struct problem *scratch, struct error *error) {
    const bool is_named = request->op_count > 0;
    struct error first = {""};
    request->names_ops = is_named;
    for (int i = 0; i < (is_named ? request->op_count : op_count()); i++) {
        const struct op *op = is_named ? request->ops[i] : op_at(i);
        if (has_valid_case(request, op, scratch, error))
            add_op(request, op);
        else if (is_named)
            return false;
        else if (!*first.message)
            first = *error;
    }
    return request->op_count || FAIL(error, "no driver takes these options: %s", first.message);
}

static bool read_budget(struct fuzz_input *input, struct error *error) {
    char *const *values = input->suite.values;
    struct shard shard = {0};
    float seconds = 0;
    if (values[OPTION_SHARD])
        selection_parse_shard(values[OPTION_SHARD], &shard, error);
    input->request.shard = shard.index;
    input->shards = shard.count ? shard.count : 1;
    if (values[OPTION_TIME] && values[OPTION_COUNT])
        return FAIL(error, "give --time or --count, not both");
    if (values[OPTION_COUNT]) {
        if (!number_parse_integer(values[OPTION_COUNT], 1, INT64_MAX / 2, &input->count, error))
            return FAIL_IN(error, "--count");
        input->count = (input->count + input->shards - number_max(shard.index, 1)) / input->shards;
        return true;
    }
    const char *time = values[OPTION_TIME];
    if (!number_parse_float(time ? time : option_get(OPTION_TIME)->default_text, &seconds, error))
        return FAIL_IN(error, "--time");
    input->seconds = (double)seconds;
    return seconds > 0 || FAIL(error, "--time must be above 0 seconds");
}

static bool finish_settings(struct reader *reader, struct error *error) {
    struct fuzz_request *request = &reader->input->request;
    struct settings *settings = &reader->settings.settings;
    if (mode_times(settings->mode) || settings->mode == MODE_LIST)
        return FAIL(error, "fuzz takes --mode=C, B, R or I; -v1 lists its cases as they run");
    const unsigned fail_on = run_options_fail_on(&reader->input->suite, NULL);
    if (fail_on & ~(unsigned)(FAIL_ON_FIXED | FAIL_ON_SKIPPED))
        return FAIL(error, "for fuzz, --fail-on takes only 'fixed' and 'skipped'");
    if (settings->environment.plugin[0] && request->libraries.count)
        return FAIL(error, "fuzz takes --plugin or --lib, not both");
    if (settings->environment.plugin[0] && request->fixed[OPTION_IMPL_INDEX])
        return FAIL(error, "name a plug-in's kernel with --impl, in place of --impl-index");
    request->reports_refusals = fail_on & FAIL_ON_SKIPPED;
    if (!normalize_check_isa(settings, error))
        return false;
    // A limit in the environment holds as --isa does.
    inherited_spell_out(&reader->settings, 0);
    request->fixed[OPTION_ISA] |= settings->environment.isa != 0;
    if (settings->timeout_s == 0 && settings->environment.engine.kind == ENGINE_CPU)
        settings->timeout_s = HANG_S;
    if (!request->libraries.count)
        words_add(&request->libraries, "", 0);
    request->settings = *settings;
    return backend_check_settings(settings, error);
}

bool fuzz_input_read(struct fuzz_input *input, int count, char **arguments, struct error *error) {
    struct reader *reader = memory_new(1, sizeof *reader);
    reader->input = input;
    op_start_problem(op_at(0), &reader->settings);
    bool ok = true;
    for (int i = 0; ok && i < count; i++)
        ok = read_word(reader, arguments[i], error) || FAIL_IN(error, "%.400s", arguments[i]);
    ok = ok && read_budget(input, error) && finish_settings(reader, error) &&
         choose_ops(&input->request, &reader->settings, error) &&
         run_options_check_files(&input->suite, error);
    free(reader);
    return ok;
}

void fuzz_input_print_repeat(struct text *text, const struct fuzz_input *input, int64_t cases) {
    text_printf(text, "dnnprobe fuzz%s --seed=%" PRId64 " --count=%" PRId64,
                text_string(&input->arguments), input->request.settings.seed,
                number_max(cases, 1) * input->shards);
}

void fuzz_input_free(struct fuzz_input *input) {
    fuzz_request_free(&input->request);
    suite_free(&input->suite);
    text_free(&input->arguments);
}
