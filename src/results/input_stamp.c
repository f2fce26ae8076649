#include "results/input_stamp.h"

#include <dirent.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/lookup.h"
#include "results/field.h"

// 0 if there is no such file.
static uint64_t digest_file(const char *path) {
    struct stat status;
    char facts[96];
    if (stat(path, &status) != 0)
        return 0;
    text_format(facts, sizeof facts, "%lld %lld %ld", (long long)status.st_size,
                (long long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    return lookup_digest(lookup_digest(0, path), facts);
}

// A sum, since a folder lists its files in any order.
static uint64_t digest_tensors(const char *folder) {
    DIR *directory = opendir(folder);
    if (!directory)
        return 0;
    uint64_t sum = 0;
    struct text path = {0};
    for (const struct dirent *file = readdir(directory); file; file = readdir(directory)) {
        text_clear(&path);
        text_printf(&path, "%s/%s", folder, file->d_name);
        sum += text_ends_with(path.data, ".npy") ? digest_file(path.data) : 0;
    }
    text_free(&path);
    closedir(directory);
    return sum;
}

struct stamp {
    char text[24]; // empty for a case without files
};

static struct stamp stamp_of(const struct problem *problem) {
    const struct settings *settings = &problem->settings;
    struct stamp stamp = {""};
    if (problem->file[0] || problem_has_user_data(problem))
        text_format(stamp.text, sizeof stamp.text, "%016" PRIx64,
                    digest_file(problem->file) + digest_file(settings->load_packed) +
                        digest_tensors(settings->data));
    return stamp;
}

void input_stamp_store(json_t *entry, const struct problem *problem) {
    field_set_text(entry, "input_stamp", stamp_of(problem).text);
}

bool input_stamp_is_current(const json_t *entry, const struct problem *problem) {
    return strcmp(field_text(entry, "input_stamp"), stamp_of(problem).text) == 0;
}
