#include "input/ranges.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"

#define DIGITS "0123456789"
#define FORMS "write A..B, A..B+STEP or A..B*FACTOR, with whole numbers"

// A descriptor's name starts at its first 'n', and may hold any text.
static const char *end_of_sizes(const char *descriptor) {
    return descriptor + strcspn(descriptor, "n");
}

bool ranges_are_in(const char *descriptor) {
    for (const char *at = descriptor; *at && *at != 'n'; at++) {
        if ((at[0] == '.' && at[1] == '.') || (isupper((unsigned char)at[0]) && at[1] == '='))
            return true;
    }
    return false;
}

static bool read_number(const char **at, int64_t *number, struct error *error) {
    enum { MOST_DIGITS = 18 };
    const size_t length = strspn(*at, DIGITS);
    if (!length)
        return FAIL(error, "a range lacks a number; " FORMS);
    if (length > MOST_DIGITS)
        return FAIL(error, "%.*s is too large for a size", (int)length, *at);
    *number = strtoll(*at, NULL, 10);
    *at += length;
    return true;
}

// A letter may name a single size, which is a range of one.
static bool read_range(const char **at, struct size_range *range, struct error *error) {
    const char *start = *at;
    range->step = range->factor = 1;
    if (!read_number(at, &range->first, error))
        return false;
    range->size = range->last = range->first;
    if (!text_starts_with(*at, ".."))
        return true;
    *at += 2;
    if (!read_number(at, &range->last, error))
        return false;
    const char sign = **at;
    if (sign == '+' || sign == '*') {
        ++*at;
        range->step = 0;
        if (!read_number(at, sign == '+' ? &range->step : &range->factor, error))
            return false;
    }
    const int length = (int)(*at - start);
    if (**at == '.')
        return FAIL(error, "a range has a fraction; " FORMS);
    if (range->last < range->first)
        return FAIL(error, "the range %.*s ends below its start", length, start);
    if (!range->step && (range->factor < 2 || !range->first))
        return FAIL(error,
                    "the range %.*s does not grow: a step must be 1 or more, and a factor 2 or "
                    "more, from a start of 1 or more",
                    length, start);
    return true;
}

static int find_letter(const struct ranges *ranges, char letter) {
    for (int i = 0; i < ranges->count; i++) {
        if (ranges->at[i].letter == letter)
            return i;
    }
    return -1;
}

static bool read_place(struct ranges *ranges, struct size_place *place, struct error *error) {
    struct size_range range = {0};
    place->end = place->start;
    if (isupper((unsigned char)*place->end)) {
        range.letter = *place->end++;
        if (*place->end != '=') {
            place->letter = range.letter;
            return true;
        }
        place->end++;
        if (find_letter(ranges, range.letter) >= 0)
            return FAIL(error, "%c is given sizes twice; after the first time, write only %c",
                        range.letter, range.letter);
    }
    if (ranges->count == MOST_RANGES)
        return FAIL(error, "a descriptor may have at most %d ranges", MOST_RANGES);
    if (!read_range(&place->end, &range, error))
        return false;
    place->range = ranges->count;
    ranges->at[ranges->count++] = range;
    return true;
}

static bool parts_sizes(char character) {
    return islower((unsigned char)character) || character == ':' || character == '_';
}

// Beside a digit or a sign, a place would silently make another number: 2K would be 264.
static bool check_neighbours(const struct ranges *ranges, const struct size_place *place,
                             struct error *error) {
    if ((place->start == ranges->descriptor || parts_sizes(place->start[-1])) &&
        (!*place->end || parts_sizes(*place->end)))
        return true;
    return FAIL(error, "%.*s must be a whole size, with nothing joined to it; %s",
                (int)(place->end - place->start), place->start,
                place->letter ? "a letter takes no arithmetic" : FORMS);
}

static bool resolve_letters(struct ranges *ranges, struct error *error) {
    for (int i = 0; i < ranges->place_count; i++) {
        struct size_place *place = &ranges->places[i];
        if (!place->letter)
            continue;
        place->range = find_letter(ranges, place->letter);
        if (place->range < 0)
            return FAIL(error, "%c has no sizes; give them in one of its places, as in %c=1..64*2",
                        place->letter, place->letter);
    }
    return true;
}

bool ranges_parse(const char *descriptor, struct ranges *ranges, struct error *error) {
    *ranges = (struct ranges){.descriptor = descriptor};
    const char *end = end_of_sizes(descriptor);
    for (const char *at = descriptor; at < end;) {
        const size_t digits = strspn(at, DIGITS);
        if (!isupper((unsigned char)*at) && !text_starts_with(at + digits, "..")) {
            at += digits ? digits : 1;
            continue;
        }
        if (ranges->place_count == MOST_PLACES)
            return FAIL(error, "ranges and letters may stand in at most %d places", MOST_PLACES);
        struct size_place *place = &ranges->places[ranges->place_count++];
        place->start = at;
        if (!read_place(ranges, place, error) || !check_neighbours(ranges, place, error))
            return false;
        at = place->end;
    }
    return resolve_letters(ranges, error);
}

static int64_t count_sizes(const struct size_range *range) {
    if (range->step)
        return (range->last - range->first) / range->step + 1;
    int64_t count = 1;
    for (int64_t size = range->first; size <= range->last / range->factor; size *= range->factor)
        count++;
    return count;
}

double ranges_count(const struct ranges *ranges) {
    double count = 1;
    for (int i = 0; i < ranges->count; i++)
        count *= (double)count_sizes(&ranges->at[i]);
    return count;
}

void ranges_print(struct text *text, const struct ranges *ranges) {
    const char *rest = ranges->descriptor;
    for (int i = 0; i < ranges->place_count; i++) {
        const struct size_place *place = &ranges->places[i];
        text_add_bytes(text, rest, (size_t)(place->start - rest));
        number_print_integer(text, ranges->at[place->range].size);
        rest = place->end;
    }
    text_add(text, rest);
}

bool ranges_advance(struct ranges *ranges) {
    for (int i = ranges->count - 1; i >= 0; i--) {
        struct size_range *range = &ranges->at[i];
        const int64_t room = range->last - range->step;
        if (room >= 0 && range->size <= room / range->factor) {
            range->size = range->size * range->factor + range->step;
            return true;
        }
        range->size = range->first;
    }
    return false;
}
