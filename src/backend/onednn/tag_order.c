#include "backend/onednn/tag_order.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/number.h"

static void add_loop(struct tag_order *order, struct tag_loop loop) {
    if (loop.steps <= 1)
        return;
    if (order->count && order->loops[order->count - 1].axis == loop.axis)
        order->loops[order->count - 1].steps *= loop.steps;
    else
        order->loops[order->count++] = loop;
}

struct tag_order tag_order_of(const struct tag *tag, const struct shape *shape) {
    struct tag_loop blocks[TAG_SIZE];
    int block_count = 0;
    for (const char *at = tag->text + shape->rank; isdigit((unsigned char)*at);) {
        char *letter = NULL;
        const int64_t steps = strtoll(at, &letter, 10);
        blocks[block_count++] = (struct tag_loop){*letter - 'a', steps};
        at = letter + 1;
    }
    struct tag_order order = {0};
    for (int place = 0; place < shape->rank; place++) {
        const int axis = tolower((unsigned char)tag->text[place]) - 'a';
        int64_t block = 1;
        for (int i = 0; i < block_count; i++)
            block *= blocks[i].axis == axis ? blocks[i].steps : 1;
        order.is_padded |= shape->dims[axis] % block != 0;
        add_loop(&order, (struct tag_loop){axis, number_divide_up(shape->dims[axis], block)});
    }
    for (int i = 0; i < block_count; i++)
        add_loop(&order, blocks[i]);
    return order;
}

static bool has_tag(const struct argument *argument) {
    return !tag_is_any(&argument->tag) && !argument->strides.rank;
}

static bool is_laid_out_as(const struct argument *argument, const struct tag *tag) {
    if (!has_tag(argument))
        return false;
    const struct tag_order own = tag_order_of(&argument->tag, &argument->shape);
    const struct tag_order other = tag_order_of(tag, &argument->shape);
    bool is_same = own.count == other.count;
    for (int i = 0; is_same && i < own.count; i++)
        is_same =
            own.loops[i].axis == other.loops[i].axis && own.loops[i].steps == other.loops[i].steps;
    return is_same;
}

static bool has_form(const struct argument *argument, struct tag form) {
    struct tag tag;
    return tag_resolve(&form, (int)argument->shape.rank, &tag, &(struct error){""}) &&
           is_laid_out_as(argument, &tag);
}

bool tag_order_is_padded(const struct argument *argument) {
    return has_tag(argument) && tag_order_of(&argument->tag, &argument->shape).is_padded;
}

bool tag_order_is_row_major(const struct argument *argument) {
    return has_form(argument, (struct tag){"abx"});
}

bool tag_order_is_channels_last(const struct argument *argument) {
    return has_form(argument, (struct tag){"axb"});
}

bool tag_order_is_same(const struct argument *a, const struct argument *b) {
    return has_tag(b) && a->shape.rank == b->shape.rank && is_laid_out_as(a, &b->tag);
}
