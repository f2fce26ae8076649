// Prints a batch file of seeded random cases: random_cases FIRST COUNT [OP]
#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"
#include "random_case.h"

int main(int argc, char **argv) {
    struct error error = {"usage: random_cases FIRST COUNT [OP]"};
    int64_t first = 0;
    int64_t count = 0;
    if (argc < 3 || !number_parse_integer(argv[1], 0, INT32_MAX, &first, &error) ||
        !number_parse_integer(argv[2], 0, INT32_MAX, &count, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 2;
    }
    struct text line = {0};
    for (int64_t seed = first; seed < first + count; seed++) {
        text_clear(&line);
        random_case((uint64_t)seed, argc > 3 ? argv[3] : NULL, &line);
        printf("--reset --seed=%" PRId64 " %s\n", seed, line.data);
    }
    text_free(&line);
    return 0;
}
