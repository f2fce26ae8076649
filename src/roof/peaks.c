#include "roof/peaks.h"

#include <math.h>

#include "base/memory.h"
#include "base/names.h"
#include "results/field.h"

static const char *const type_names[MATH_TYPE_COUNT] = {"f64", "f32",      "tf32", "bf16",
                                                        "f16", "f16_sums", "f8",   "int8"};
static const char *const traffic_keys[TRAFFIC_COUNT] = {"read_gbps", "write_gbps", "gbps"};

const char *peaks_type_name(enum math_type type) {
    return type_names[type];
}

void peaks_add_emulation(struct peaks *peaks) {
    // A type, and one that can stand in for it. The second has had all of its own rows by then.
    static const enum math_type pairs[][2] = {{MATH_TF32, MATH_F32}, {MATH_BF16, MATH_TF32},
                                              {MATH_F16, MATH_TF32}, {MATH_F16_SUMS, MATH_F16},
                                              {MATH_F8, MATH_BF16},  {MATH_F8, MATH_F16},
                                              {MATH_INT8, MATH_BF16}};
    for (int i = 0; i < COUNT_OF(pairs); i++)
        peaks->gflops[pairs[i][0]] = fmax(peaks->gflops[pairs[i][0]], peaks->gflops[pairs[i][1]]);
}

json_t *peaks_levels_to_json(const struct level *levels, int count) {
    json_t *list = json_array();
    for (const struct level *level = levels; level < levels + count; level++) {
        json_t *object = json_object();
        field_set_text(object, "name", level->name);
        if (level->bytes > 0)
            field_set_integer(object, "bytes", (int64_t)level->bytes);
        for (enum traffic traffic = 0; traffic < TRAFFIC_COUNT; traffic++)
            field_set_real(object, traffic_keys[traffic], level->gbps[traffic]);
        json_array_append_new(list, object);
    }
    return list;
}

json_t *peaks_to_json(const struct peaks *peaks) {
    json_t *object = json_object();
    field_set_text(object, "source", peaks->source);
    field_set_text(object, "isa", peaks->isa);
    if (peaks->threads)
        field_set_integer(object, "threads", peaks->threads);
    json_object_set_new(object, "disturbed", json_boolean(peaks->is_disturbed));
    json_t *gflops = field_object(object, "gflops");
    for (enum math_type type = 0; type < MATH_TYPE_COUNT; type++) {
        if (peaks->gflops[type] > 0)
            field_set_real(gflops, type_names[type], peaks->gflops[type]);
    }
    json_object_set_new(object, "levels", peaks_levels_to_json(peaks->levels, peaks->level_count));
    return object;
}

static bool read_figure(const json_t *object, const char *key, double *figure,
                        struct error *error) {
    *figure = field_number(object, key);
    return (*figure >= 1e-6 && *figure <= 1e15) ||
           FAIL(error, "\"%s\" must be a number from 1e-6 to 1e15", key);
}

static bool read_level(const json_t *object, bool is_memory, struct level *level,
                       struct error *error) {
    *level = (struct level){0};
    if (!text_copy(level->name, sizeof level->name, field_text(object, "name")) || !*level->name)
        return FAIL(error, "\"name\" must have 1 to %zu bytes", sizeof level->name - 1);
    bool ok = (is_memory || read_figure(object, "bytes", &level->bytes, error)) &&
              read_figure(object, traffic_keys[TRAFFIC_BOTH], &level->gbps[TRAFFIC_BOTH], error);
    for (enum traffic traffic = 0; ok && traffic < TRAFFIC_BOTH; traffic++) {
        level->gbps[traffic] = level->gbps[TRAFFIC_BOTH];
        ok = !field_get(object, traffic_keys[traffic]) ||
             read_figure(object, traffic_keys[traffic], &level->gbps[traffic], error);
    }
    return ok;
}

bool peaks_levels_from_json(const json_t *list, struct level *levels, int *count,
                            struct error *error) {
    if (!json_array_size(list) || json_array_size(list) > MOST_LEVELS)
        return FAIL(error, "\"levels\" must list up to %d caches, and then memory",
                    MOST_LEVELS - 1);
    *count = (int)json_array_size(list);
    for (int i = 0; i < *count; i++) {
        if (!read_level(json_array_get(list, (size_t)i), i + 1 == *count, &levels[i], error))
            return FAIL_IN(error, "level %d", i + 1);
    }
    return true;
}

bool peaks_from_json(const json_t *object, struct peaks *peaks, struct error *error) {
    json_t *gflops = field_get(object, "gflops");
    const int64_t threads = field_integer(object, "threads");
    if (threads < 0 || threads > INT32_MAX)
        return FAIL(error, "\"threads\" must be a number from 0 to %d", INT32_MAX);
    *peaks = (struct peaks){"given", .threads = (int)threads,
                            .is_disturbed = json_is_true(field_get(object, "disturbed"))};
    text_copy(peaks->isa, sizeof peaks->isa, field_text(object, "isa"));
    if (!json_is_object(gflops))
        return FAIL(error, "it has no \"gflops\" with a figure for each type");
    for (void *at = json_object_iter(gflops); at; at = json_object_iter_next(gflops, at)) {
        int type = 0;
        if (!names_parse(NAMES(type_names), "type", json_object_iter_key(at), &type, error) ||
            !read_figure(gflops, type_names[type], &peaks->gflops[type], error))
            return FAIL_IN(error, "gflops");
    }
    return peaks_levels_from_json(field_get(object, "levels"), peaks->levels, &peaks->level_count,
                                  error);
}
