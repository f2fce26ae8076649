#include "ref/unfolding.h"

#include <string.h>

#include "base/number.h"

enum { WIDTH = SPATIAL_AXES - 1 };

// One axis of a stretch.
struct walk {
    const struct slide *slide;
    bool is_of_taps;
    int64_t length, fixed;
};

static inline int64_t coordinate(const struct walk *walk, int64_t i) {
    return walk->is_of_taps ? contraction_slide(walk->slide, walk->fixed, i)
                            : contraction_slide(walk->slide, i, walk->fixed);
}

// How far apart in the factor the values of a span lie.
static int64_t source_step(const struct contraction *contraction, bool is_of_taps) {
    const struct slide *width = &contraction->slides[WIDTH];
    return (is_of_taps ? width->tap_step : width->position_step) * contraction->right.slide_stride;
}

// With a stride of 1, lines mostly follow one another in the factor as they do in the stretch.
static void add_span(struct unfolding *unfolding, struct span span, int64_t step, bool may_join) {
    struct span *last = &unfolding->spans[number_max(unfolding->span_count - 1, 0)];
    if (may_join && unfolding->span_count &&
        span.source == last->source + (span.at - last->at) * step)
        last->count = span.at + span.count - last->at;
    else
        unfolding->spans[unfolding->span_count++] = span;
}

static void add_holes(struct unfolding *unfolding, int64_t at, int64_t end) {
    for (; at < end; at++)
        unfolding->holes[unfolding->hole_count++] = (int16_t)at;
}

// A line along the width: its column or depth, and its place along the other two axes.
struct line_place {
    int64_t outer, z, y;
};

static struct line_place place_of_line(const struct walk *walks, int64_t line) {
    const int64_t plane = line / walks[1].length;
    return (struct line_place){plane / walks[0].length, plane % walks[0].length,
                               line % walks[1].length};
}

static struct line_place next_line(const struct walk *walks, struct line_place place) {
    if (place.y + 1 < walks[1].length)
        return (struct line_place){place.outer, place.z, place.y + 1};
    return place.z + 1 < walks[0].length ? (struct line_place){place.outer, place.z + 1}
                                         : (struct line_place){place.outer + 1};
}

// The offset of a line, or -1 if it is off the factor.
static int64_t line_offset(const struct contraction *contraction, const struct walk *walks,
                           struct line_place place) {
    const struct factor *right = &contraction->right;
    const int64_t z = coordinate(&walks[0], place.z);
    const int64_t y = coordinate(&walks[1], place.y);
    if (z < 0 || y < 0)
        return -1;
    return place.outer * (walks[0].is_of_taps ? right->depth_stride : right->free_stride) +
           (z * walks[1].slide->size + y) * walks[WIDTH].slide->size * right->slide_stride;
}

// The part of a line that is on the factor: its places in the line, and its offset in the factor.
static struct span span_of(const struct contraction *contraction, const struct walk *width,
                           int64_t origin, int64_t length) {
    int64_t low = origin;
    int64_t high = origin + length - 1;
    while (low <= high && coordinate(width, low) < 0)
        low++;
    while (low < high && coordinate(width, high) < 0)
        high--;
    if (low > high)
        return (struct span){0};
    return (struct span){(int32_t)(low - origin),
                         (int32_t)((high - low) / width->slide->divisor + 1),
                         coordinate(width, low) * contraction->right.slide_stride};
}

static void unfold(const struct contraction *contraction, struct stretch stretch,
                   struct unfolding *unfolding) {
    struct walk walks[SPATIAL_AXES];
    for (int64_t axis = WIDTH, rest = stretch.fixed; axis >= 0; axis--) {
        const struct slide *slide = &contraction->slides[axis];
        const int64_t others = stretch.is_of_taps ? slide->positions : slide->taps;
        walks[axis] =
            (struct walk){slide, stretch.is_of_taps,
                          stretch.is_of_taps ? slide->taps : slide->positions, rest % others};
        rest /= others;
    }
    const struct walk *width = &walks[WIDTH];
    const int64_t divisor = width->slide->divisor;
    unfolding->stretch = stretch;
    unfolding->span_count = unfolding->hole_count = 0;
    const int64_t step = source_step(contraction, stretch.is_of_taps);
    const struct span whole = span_of(contraction, width, 0, width->length);
    int64_t covered = 0;
    struct line_place place = place_of_line(walks, stretch.first / width->length);
    for (int64_t done = 0, length = 0; done < stretch.count; done += length) {
        const int64_t origin = done ? 0 : stretch.first % width->length;
        const int64_t line = line_offset(contraction, walks, place);
        place = next_line(walks, place);
        length = number_min(width->length - origin, stretch.count - done);
        struct span span =
            length == width->length ? whole : span_of(contraction, width, origin, length);
        if (line < 0 || span.count == 0)
            continue;
        span.at += (int32_t)done;
        span.source += line;
        add_holes(unfolding, covered, divisor == 1 ? span.at : 0);
        covered = span.at + span.count;
        add_span(unfolding, span, step, divisor == 1);
    }
    add_holes(unfolding, covered, divisor == 1 ? stretch.count : 0);
}

// With a divisor, the values of a span lie that far apart in the line, with zeros between them.
static void load_spread(const struct contraction *contraction, const struct unfolding *unfolding,
                        int64_t start, struct line line) {
    const int64_t step = source_step(contraction, unfolding->stretch.is_of_taps);
    const int64_t divisor = contraction->slides[WIDTH].divisor;
    _Alignas(64) double values[RUN_LENGTH];
    _Alignas(64) int16_t quanta[RUN_LENGTH];
    const struct line adjacent = {values, line.quanta ? quanta : NULL};
    if (line.quanta)
        memset(line.quanta, 0, (size_t)unfolding->stretch.count * sizeof *line.quanta);
    else
        vector_fill(line.values, unfolding->stretch.count, 0);
    for (int i = 0; i < unfolding->span_count; i++) {
        const struct span span = unfolding->spans[i];
        factor_load_line(&contraction->right, start + span.source, step, span.count, adjacent);
        for (int64_t k = 0; k < span.count; k++) {
            if (line.quanta)
                line.quanta[span.at + k * divisor] = quanta[k];
            else
                line.values[span.at + k * divisor] = values[k];
        }
    }
}

void unfolding_load(const struct contraction *contraction, struct stretch stretch, int64_t start,
                    struct unfolding *unfolding, struct line line) {
    const struct stretch *last = &unfolding->stretch;
    if (last->count != stretch.count || last->first != stretch.first ||
        last->fixed != stretch.fixed || last->is_of_taps != stretch.is_of_taps)
        unfold(contraction, stretch, unfolding);
    if (contraction->slides[WIDTH].divisor > 1) {
        load_spread(contraction, unfolding, start, line);
        return;
    }
    const int64_t step = source_step(contraction, stretch.is_of_taps);
    for (int i = 0; i < unfolding->span_count; i++) {
        const struct span span = unfolding->spans[i];
        factor_load_line(&contraction->right, start + span.source, step, span.count,
                         line_from(line, span.at));
    }
    for (int i = 0; i < unfolding->hole_count; i++) {
        if (line.quanta)
            line.quanta[unfolding->holes[i]] = 0;
        else
            line.values[unfolding->holes[i]] = 0;
    }
}
