#include "data/row_fill.h"

#include "base/random.h"

void row_fill_choose(const struct datagen *datagen, struct fill_rule *rule, int axis,
                     row_writer *write) {
    const struct argument *argument = datagen_argument(datagen, rule);
    rule->kind = FILL_ROWS;
    rule->key = datagen_key(datagen, argument, datagen->pass);
    rule->line_axis = axis;
    rule->write_row = write;
    rule->has_non_finite = datagen->problem->settings.filling == FILLING_NAN &&
                           dtype_info(argument->dtype)->has_infinity &&
                           problem_is_forward(datagen->problem) && axis < argument->shape.rank;
}

static void fill_block(const void *context, struct row_block block, double *values) {
    const struct row_fill *fill = context;
    for (int64_t i = 0; i < block.count; i++)
        fill->rule->write_row(fill, block.first + i, values + i * block.pitch);
    rows_store_block(&fill->rows, fill->tensor, block, values);
}

void row_fill_tensor(const struct operands *operands, enum pass pass, const struct fill_rule *rule,
                     struct tensor *tensor) {
    const struct row_fill fill = {*operands, pass, rule, tensor,
                                  rows_along(&tensor->shape, rule->line_axis)};
    if (rule->write_tensor)
        rule->write_tensor(&fill);
    else
        rows_visit_blocks(&fill.rows, fill_block, &fill);
    fill_plant_non_finite(tensor, rule);
}

uint64_t row_fill_key(const struct row_fill *fill, int64_t row) {
    return random_key(fill->rule->key, (uint64_t)row);
}
