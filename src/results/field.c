#include "results/field.h"

#include <math.h>
#include <string.h>

json_t *field_get(const json_t *object, const char *path) {
    for (;;) {
        const size_t length = strcspn(path, ".");
        json_t *value = json_object_getn(object, path, length);
        if (!value || !path[length])
            return value;
        object = value;
        path += length + 1;
    }
}

const char *field_text(const json_t *object, const char *path) {
    const char *text = json_string_value(field_get(object, path));
    return text ? text : "";
}

double field_number(const json_t *object, const char *path) {
    const json_t *value = field_get(object, path);
    const char *text = json_is_string(value) ? json_string_value(value) : "";
    return json_is_number(value)       ? json_number_value(value)
           : strcmp(text, "inf") == 0  ? HUGE_VAL
           : strcmp(text, "-inf") == 0 ? -HUGE_VAL
                                       : (double)NAN;
}

int64_t field_integer(const json_t *object, const char *path) {
    return json_integer_value(field_get(object, path));
}

void field_join(struct text *text, const json_t *object, const char *path, const char *separator) {
    const json_t *list = field_get(object, path);
    text_add(text, "");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *item = json_string_value(json_array_get(list, i));
        text_printf(text, "%s%s", i ? separator : "", item ? item : "");
    }
}

static json_t *new_string(const char *value) {
    struct text valid = {0};
    text_add_utf8(&valid, value);
    json_t *string = json_string(text_string(&valid));
    text_free(&valid);
    return string;
}

void field_set_text(json_t *object, const char *key, const char *value) {
    if (*value)
        json_object_set_new(object, key, new_string(value));
    else
        json_object_del(object, key);
}

void field_set_words(json_t *object, const char *key, const struct words *words) {
    json_object_del(object, key);
    for (int i = 0; i < words->count; i++)
        field_append_text(field_list(object, key), words->items[i].text);
}

void field_set_integer(json_t *object, const char *key, int64_t value) {
    json_object_set_new(object, key, json_integer(value));
}

void field_set_real(json_t *object, const char *key, double value) {
    json_object_set_new(object, key,
                        isfinite(value) ? json_real(value)
                                        : json_string(isnan(value) ? "nan"
                                                      : value > 0  ? "inf"
                                                                   : "-inf"));
}

json_t *field_object(json_t *object, const char *key) {
    if (!json_is_object(json_object_get(object, key)))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

json_t *field_list(json_t *object, const char *key) {
    if (!json_is_array(json_object_get(object, key)))
        json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

void field_append_text(json_t *list, const char *value) {
    json_array_append_new(list, new_string(value));
}
