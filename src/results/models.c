#include "results/models.h"

#include <string.h>

#include "base/machine.h"
#include "input/model/model.h"
#include "results/field.h"

static json_t *model_json(const struct model *model) {
    const struct decoder *decoder = &model->decoder;
    json_t *object = json_object();
    struct words omissions = {0};
    field_set_text(object, "id", model->id);
    field_set_text(object, "file", model->file);
    field_set_text(object, "type", decoder->type);
    field_set_integer(object, "layers", decoder->layers);
    field_set_integer(object, "hidden_size", decoder->hidden_size);
    field_set_integer(object, "heads", decoder->heads);
    field_set_integer(object, "kv_heads", decoder->kv_heads);
    field_set_integer(object, "head_size", decoder->head_size);
    field_set_integer(object, "mlp_size", decoder->mlp_size);
    field_set_integer(object, "vocabulary", decoder->vocabulary);
    field_set_text(object, "dtype", dtype_name(decoder->dtype));
    field_set_integer(object, "parameters", forward_pass_count_parameters(decoder));
    field_set_integer(object, "cache_bytes", (int64_t)machine_cache_bytes());
    forward_pass_list_omissions(decoder, &omissions);
    field_set_words(object, "left_out", &omissions);
    words_free(&omissions);
    return object;
}

void models_add_to_head(json_t *head, const struct suite *suite) {
    for (int i = 0; i < suite->model_count; i++) {
        if (!models_find(head, suite->models[i]->id))
            json_array_append_new(field_list(head, "models"), model_json(suite->models[i]));
    }
}

void models_add_to_entry(json_t *entry, const struct annotation *annotation) {
    json_object_del(entry, "model");
    if (!annotation || !annotation->role.model)
        return;
    const struct model_role *role = &annotation->role;
    const struct pass_step *step = &role->pass->steps[role->step];
    json_t *object = field_object(entry, "model");
    field_set_text(object, "id", role->model->id);
    field_set_integer(object, "tokens", role->pass->tokens);
    field_set_integer(object, "context", role->pass->context);
    field_set_text(object, "part", forward_pass_part_name(step->part));
    field_set_integer(object, "weights", step->parameters);
    field_set_integer(object, "number", role->step + 1);
    field_set_integer(object, "cases", role->pass->count);
    field_set_words(object, "contenders", &role->contenders);
}

const json_t *models_find(const json_t *head, const char *id) {
    const json_t *models = field_get(head, "models");
    for (size_t i = 0; i < json_array_size(models); i++) {
        if (strcmp(field_text(json_array_get(models, i), "id"), id) == 0)
            return json_array_get(models, i);
    }
    return NULL;
}
