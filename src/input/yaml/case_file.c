#include "input/yaml/case_file.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/number.h"
#include "input/args/arguments.h"
#include "input/yaml/case_entry.h"
#include "input/yaml/case_folder.h"
#include "input/yaml/other_files.h"

const struct case_key case_file_keys[FILE_KEY_COUNT] = {
    [FILE_VERSION] = {"version", "the format's version"},
    [FILE_INCLUDE] = {"include", "case files or folders; a file without cases lends its defaults"},
    [FILE_DEFAULTS] = {"defaults", "keys that hold for every case that does not set them"},
    [FILE_CASES] = {"cases", "the cases"},
};

struct reading {
    struct suite *suite;
    const struct presets *overrides;
    const char *open[DEEPEST_INCLUDE]; // the identities of the current file and its includers
    int depth;
    struct lookup visited; // 1 for the identity of each file
};

static bool locate(const struct node *name, struct text *path) {
    return name->kind == NODE_TEXT && *name->text &&
           (file_find_beside(name->path, name->text, path) ||
            file_find_beside("", name->text, path));
}

static void note_includes(const struct node *map, struct lookup *included, struct suite *ignored) {
    const struct node *names = node_get(map, "include");
    struct text path = {0};
    for (int i = 0; names && i < node_choice_count(names); i++) {
        if (!locate(node_choice(names, i), &path))
            continue;
        struct words files = case_folder_list(path.data, ignored);
        for (int j = 0; j < files.count; j++)
            *lookup_at(included, file_identify(files.items[j].text).text) = 1;
        words_free(&files);
    }
    text_free(&path);
}

// Errors are left for the reading proper.
static struct lookup find_included(const struct words *files) {
    struct lookup included = {0};
    struct suite ignored = {0};
    for (int i = 0; files->count > 1 && i < files->count && !ignored.is_refused; i++) {
        if (file_is_stream(files->items[i].text))
            continue;
        struct yaml_tree tree;
        yaml_tree_read(files->items[i].text, &tree, &ignored);
        for (int j = 0; j < tree.documents.count; j++) {
            const struct node *cases = node_get(tree.documents.items[j], "cases");
            note_includes(tree.documents.items[j], &included, &ignored);
            for (int k = 0; cases && k < node_choice_count(cases); k++)
                note_includes(node_choice(cases, k), &included, &ignored);
        }
        yaml_tree_free(&tree);
    }
    suite_free(&ignored);
    return included;
}

// NOLINTBEGIN(misc-no-recursion): includes nest, at most DEEPEST_INCLUDE deep
static void read_file(struct reading *reading, const char *path, struct case_scope *scope,
                      bool borrow);

// What the file lends goes no further.
static void read_apart(struct reading *reading, const char *path, const struct case_scope *scope) {
    struct case_scope own = case_scope_copy(scope, reading->suite);
    read_file(reading, path, &own, false);
    case_scope_free(&own);
}

// A file that another in the folder includes is read only there. If it is still unread at the end
// it is part of a loop, which reading it reports.
static void read_folder(struct reading *reading, const char *folder,
                        const struct case_scope *scope) {
    struct words files = case_folder_list(folder, reading->suite);
    struct lookup included = find_included(&files);
    if (!files.count)
        suite_reject(reading->suite, "the folder %s has no .yaml or .yml files", folder);
    for (int i = 0; i < 2 * files.count && !reading->suite->is_refused; i++) {
        const char *path = files.items[i % files.count].text;
        const struct file_identity identity = file_identify(path);
        if (!lookup_get(i < files.count ? &included : &reading->visited, identity.text))
            read_apart(reading, path, scope);
    }
    lookup_free(&included);
    words_free(&files);
}

static bool is_open(const struct reading *reading, const char *path) {
    const struct file_identity identity = file_identify(path);
    for (int i = 0; i < reading->depth; i++) {
        if (strcmp(reading->open[i], identity.text) == 0)
            return true;
    }
    return false;
}

static bool may_include(const struct reading *reading, const struct node *name, struct text *path) {
    struct suite *suite = reading->suite;
    if (!node_expect(suite, name, NODE_TEXT, "include"))
        return false;
    if (!locate(name, path))
        return node_reject(suite, name,
                           "there is no '%.200s' beside this file or in the working folder",
                           name->text);
    if (reading->depth == DEEPEST_INCLUDE) {
        suite->limits.is_stopped = true;
        return node_reject(suite, name, "includes are nested more than %d deep", DEEPEST_INCLUDE);
    }
    struct words files = case_folder_list(path->data, suite);
    bool ok = true;
    for (int i = 0; ok && i < files.count; i++)
        ok = !is_open(reading, files.items[i].text) ||
             node_reject(suite, name, "this is an include loop: %s is already being read",
                         files.items[i].text);
    words_free(&files);
    return ok;
}

static void read_path(struct reading *reading, const char *path, const struct case_scope *scope) {
    if (file_is_folder(path))
        read_folder(reading, path, scope);
    else
        read_apart(reading, path, scope);
}

static void borrow_from(struct reading *reading, const char *path, struct case_scope *scope) {
    struct words files = case_folder_list(path, reading->suite);
    for (int i = 0; i < files.count && !reading->suite->is_refused; i++)
        read_file(reading, files.items[i].text, scope, true);
    words_free(&files);
}

// To `borrow` is to take only the defaults that the files lend.
static void read_includes(struct reading *reading, const struct node *names,
                          struct case_scope *scope, bool borrow) {
    struct text path = {0};
    for (int i = 0; names && i < node_choice_count(names) && !reading->suite->is_refused; i++) {
        if (!may_include(reading, node_choice(names, i), &path))
            scope->is_broken = scope->is_broken || borrow;
        else if (!borrow)
            read_path(reading, path.data, scope);
        else
            borrow_from(reading, path.data, scope);
    }
    text_free(&path);
}

static void read_entry(struct reading *reading, const struct node *entry,
                       const struct case_scope *defaults) {
    static const char *const sources[] = {"problems", "problem", "args", "batch", "case"};
    if (!node_expect(reading->suite, entry, NODE_MAP, "a case"))
        return;
    const struct node *includes = node_get(entry, "include");
    struct case_scope scope = case_scope_copy(defaults, reading->suite);
    case_scope_apply(&scope, entry, false, reading->suite);
    for (int i = 0; includes && i < COUNT_OF(sources); i++) {
        if (node_get(entry, sources[i]))
            node_reject(reading->suite, includes, "an entry has 'include' or '%s', not both",
                        sources[i]);
    }
    if (includes)
        read_includes(reading, includes, &scope, false);
    else
        case_entry_expand(entry, &scope, reading->overrides, reading->suite);
    case_scope_free(&scope);
}

static bool check_document(const struct node *document, struct suite *suite) {
    if ((document->kind == NODE_TEXT && !*document->text) ||
        other_files_reject_document(document, suite))
        return false;
    if (document->kind != NODE_MAP)
        return node_reject(suite, document, "a case file is a map with 'cases' in it%s",
                           document->kind == NODE_LIST ? "; put this list under 'cases:'"
                                                       : "; for a benchdnn file, use --batch=FILE");
    const struct node *version = node_get(document, "version");
    if (version && strtod(version->text, NULL) > CASE_FILE_VERSION)
        return node_reject(suite, version,
                           "version %.20s needs a newer dnnprobe; this one reads version %d",
                           version->text, CASE_FILE_VERSION);
    if (version && !number_parse_integer(version->text, 1, CASE_FILE_VERSION, &(int64_t){0},
                                         &(struct error){""}))
        node_reject(suite, version, "version must be %d", CASE_FILE_VERSION);
    for (int i = 0; i < document->count; i += 2) {
        const struct node *key = document->items[i];
        const struct names names = NAMES_IN(case_file_keys, name);
        // Keys that start like this are places for anchors.
        if (*key->text == '.' || text_starts_with(key->text, "x-"))
            continue;
        if (names_find(names, key->text) < 0 && case_scope_knows(key->text))
            node_reject(suite, key, "'%s' goes in a case under 'cases', or under 'defaults'",
                        key->text);
        else
            node_find_key(suite, key, names);
    }
    return true;
}

static bool is_given(const struct node *value) {
    return value && (value->kind != NODE_TEXT || *value->text);
}

// A document without cases leaves its defaults in `outer`.
static void read_document(struct reading *reading, const struct node *document,
                          struct case_scope *outer, bool borrow) {
    const struct node *includes = node_get(document, "include");
    const struct node *defaults = node_get(document, "defaults");
    const struct node *cases = node_get(document, "cases");
    if ((borrow && cases) || !check_document(document, reading->suite))
        return;
    struct case_scope own = case_scope_copy(outer, reading->suite);
    struct case_scope *scope = cases ? &own : outer;
    includes = is_given(includes) ? includes : NULL;
    read_includes(reading, includes, scope, true);
    if (is_given(defaults) && node_expect(reading->suite, defaults, NODE_MAP, "defaults"))
        case_scope_apply(scope, defaults, true, reading->suite);
    if (!borrow)
        read_includes(reading, includes, scope, false);
    const bool has_list = is_given(cases) && node_expect(reading->suite, cases, NODE_LIST, "cases");
    for (int i = 0; has_list && i < cases->count && !reading->suite->is_refused; i++)
        read_entry(reading, cases->items[i], scope);
    case_scope_free(&own);
}

static void read_file(struct reading *reading, const char *path, struct case_scope *scope,
                      bool borrow) {
    struct suite *suite = reading->suite;
    if (other_files_reject_path(path, suite))
        return;
    const int errors = suite->errors.count;
    const int entries = suite->annotation_count;
    const struct file_identity identity = file_identify(path);
    *lookup_at(&suite->inputs, identity.text) = 1;
    *lookup_at(&reading->visited, identity.text) = 1;
    reading->open[reading->depth++] = identity.text;
    struct yaml_tree tree;
    yaml_tree_read(path, &tree, reading->suite);
    bool has_keys = false;
    for (int i = 0; i < tree.documents.count && !suite->is_refused; i++) {
        has_keys = has_keys || tree.documents.items[i]->count;
        read_document(reading, tree.documents.items[i], scope, borrow);
    }
    // A file that is cut short must not pass for a suite.
    if (!has_keys && suite->errors.count == errors)
        suite_reject(suite, "%s is empty", path);
    else if (reading->depth == 1 && suite->annotation_count == entries && !suite->errors.count)
        suite_warn(suite, "%s has no cases, and no file of this run includes it", path);
    yaml_tree_free(&tree);
    reading->open[--reading->depth] = NULL;
}
// NOLINTEND(misc-no-recursion)

void case_file_read(const char *path, const struct presets *fallbacks,
                    const struct presets *overrides, struct suite *suite) {
    struct reading reading = {suite, overrides};
    read_path(&reading, path, &(struct case_scope){.options = *fallbacks});
    lookup_free(&reading.visited);
}
