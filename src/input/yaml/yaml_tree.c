#include "input/yaml/yaml_tree.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "base/number.h"

enum { DEEPEST = 32, MOST_KEYS = 500 };

bool node_reject(struct suite *suite, const struct node *node, const char *format, ...) {
    char message[1400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (node->text && strstr(node->text, "\xC2\xA0"))
        text_append(message, sizeof message,
                    " (there is a no-break space here, which YAML does not take for a space)");
    suite_reject(suite, "%s:%d:%d: %s", node->path, node->line, node->column, message);
    return false;
}

bool node_expect(struct suite *suite, const struct node *node, enum node_kind kind,
                 const char *key) {
    static const char *const kinds[] = {"a single value", "a list", "a map of keys and values"};
    if (node->kind == kind)
        return true;
    if (node->kind == NODE_TEXT && *node->text)
        return node_reject(suite, node, "%s must be %s, not '%.100s'", key, kinds[kind],
                           node->text);
    return node_reject(suite, node, "%s must be %s, not %s", key, kinds[kind],
                       node->kind == NODE_TEXT ? "empty" : kinds[node->kind]);
}

int node_find_key(struct suite *suite, const struct node *key, struct names names) {
    int index = names_find(names, key->text);
    struct error error;
    if (index >= 0 && strcmp(names_at(names, index), key->text) == 0)
        return index;
    if (names_parse(names, "key", key->text, &index, &error))
        error_set(&error, "unknown key '%s'; did you mean '%s'?", key->text,
                  names_at(names, index));
    node_reject(suite, key, "%s", error.message);
    return -1;
}

static int find_key(const struct node *map, const char *key) {
    for (int i = 0; map->kind == NODE_MAP && i + 1 < map->count; i += 2) {
        if (strcmp(map->items[i]->text, key) == 0)
            return i;
    }
    return -1;
}

const struct node *node_get(const struct node *map, const char *key) {
    const int at = find_key(map, key);
    return at < 0 ? NULL : map->items[at + 1];
}

struct builder {
    struct yaml_tree *tree;
    struct suite *suite;
    struct open_node {
        struct node *node;
        char *anchor;
    } open[DEEPEST + 1]; // the first is the list of documents
    int depth;
    int64_t weight;        // of the values that have not been counted against the limits yet
    struct lookup anchors; // places in `anchored`, from 1
    struct node anchored;  // a list
};

static void append(struct node *parent, const struct node *child) {
    parent->items = memory_make_room(parent->items, parent->count, sizeof(void *));
    parent->items[parent->count++] = child;
    parent->weight += child->weight;
    parent->height = (int)number_max(parent->height, child->height + 1);
}

static struct node *new_node(struct builder *builder, enum node_kind kind, const char *text,
                             yaml_mark_t mark) {
    struct node *node = memory_new(1, sizeof *node);
    *node = (struct node){kind,
                          builder->tree->path,
                          (int)mark.line + 1,
                          (int)mark.column + 1,
                          memory_copy_string(text),
                          .next = builder->tree->nodes};
    // Long text counts as several nodes, since each use of it is copied.
    node->weight = 1 + (int64_t)strlen(text) / 64;
    builder->weight += node->weight;
    builder->tree->nodes = node;
    return node;
}

static void merge(struct builder *builder, struct node *map, const struct node *sources) {
    for (int i = 0; i < node_choice_count(sources); i++) {
        const struct node *source = node_choice(sources, i);
        if (!node_expect(builder->suite, source, NODE_MAP, "what << merges"))
            continue;
        for (int j = 0; j < source->count && map->count <= 2 * MOST_KEYS; j += 2) {
            if (find_key(map, source->items[j]->text) < 0) {
                append(map, source->items[j]);
                append(map, source->items[j + 1]);
            }
        }
    }
}

// Leaves each key once, and adds those that << merges.
static bool settle_keys(struct builder *builder, struct node *map) {
    const struct node written = *map;
    const struct node *sources = NULL;
    map->items = NULL;
    map->count = 0;
    for (int i = 0; i < written.count && map->count <= 2 * MOST_KEYS; i += 2) {
        const struct node *key = written.items[i];
        if (!node_expect(builder->suite, key, NODE_TEXT, "a key"))
            continue;
        const bool merges = key->is_plain && strcmp(key->text, "<<") == 0;
        const int earlier = find_key(map, key->text);
        if (merges && sources) {
            node_reject(builder->suite, key, "'<<' is given twice; merge several as <<: [*a, *b]");
        } else if (merges) {
            sources = written.items[i + 1];
        } else if (earlier >= 0 && map->items) {
            node_reject(builder->suite, key, "'%.100s' is given twice, first on line %d", key->text,
                        map->items[earlier]->line);
        } else {
            append(map, key);
            append(map, written.items[i + 1]);
        }
    }
    if (sources)
        merge(builder, map, sources);
    map->weight = written.weight;
    free(written.items);
    return map->count <= 2 * MOST_KEYS ||
           node_reject(builder->suite, map, "a map may have at most %d keys", MOST_KEYS);
}

// An anchor counts only once its node is whole, so no alias can make a cycle.
static void place(struct builder *builder, const struct node *node, const char *anchor) {
    if (anchor) {
        append(&builder->anchored, node);
        *lookup_at(&builder->anchors, anchor) = builder->anchored.count;
    }
    append(builder->open[builder->depth].node, node);
}

static bool check_tag(struct builder *builder, const struct node *node, const yaml_char_t *tag) {
    static const char prefix[] = "tag:yaml.org,2002:";
    static const char *const plain[] = {"str", "int", "float", "bool", "null", "seq", "map"};
    const char *text = (const char *)tag;
    return !text || strcmp(text, "!") == 0 ||
           (text_starts_with(text, prefix) &&
            names_find(NAMES(plain), text + strlen(prefix)) >= 0) ||
           node_reject(
               builder->suite, node,
               "YAML reads '%.100s' as a tag, and case files have none; if it is text, quote it",
               text);
}

static bool add_scalar(struct builder *builder, const yaml_event_t *event) {
    static const char *const nulls[] = {"~", "null"};
    const char *text = (const char *)event->data.scalar.value;
    const bool is_plain = event->data.scalar.plain_implicit;
    struct node *node =
        new_node(builder, NODE_TEXT, is_plain && names_find(NAMES(nulls), text) >= 0 ? "" : text,
                 event->start_mark);
    node->is_plain = is_plain;
    if (strlen(text) != event->data.scalar.length)
        node_reject(builder->suite, node, "the text has a zero byte in it");
    check_tag(builder, node, event->data.scalar.tag);
    place(builder, node, (const char *)event->data.scalar.anchor);
    return true;
}

static bool add_alias(struct builder *builder, const yaml_event_t *event, const struct node *here) {
    const char *anchor = (const char *)event->data.alias.anchor;
    const int at = lookup_get(&builder->anchors, anchor);
    if (!at || !builder->anchored.items)
        return node_reject(builder->suite, here,
                           "there is no finished anchor &%.100s above this alias", anchor);
    const struct node *node = builder->anchored.items[at - 1];
    builder->weight += node->weight;
    place(builder, node, NULL);
    return builder->depth + node->height <= DEEPEST ||
           node_reject(builder->suite, here, "this is nested more than %d deep", DEEPEST);
}

static bool open_node(struct builder *builder, enum node_kind kind, const yaml_char_t *anchor,
                      const yaml_char_t *tag, yaml_mark_t mark) {
    struct node *node = new_node(builder, kind, "", mark);
    if (builder->depth == DEEPEST)
        return node_reject(builder->suite, node, "this is nested more than %d deep", DEEPEST);
    check_tag(builder, node, tag);
    builder->open[++builder->depth] =
        (struct open_node){node, anchor ? memory_copy_string((const char *)anchor) : NULL};
    return true;
}

static bool close_node(struct builder *builder) {
    const struct open_node closed = builder->open[builder->depth--];
    const bool ok = closed.node->kind != NODE_MAP || settle_keys(builder, closed.node);
    if (ok)
        place(builder, closed.node, closed.anchor);
    free(closed.anchor);
    return ok;
}

static bool take_event(struct builder *builder, const yaml_event_t *event) {
    const struct node here = {.path = builder->tree->path,
                              .line = (int)event->start_mark.line + 1,
                              .column = (int)event->start_mark.column + 1};
    struct error error;
    if (!input_limits_add(&builder->suite->limits, INPUT_VALUES, builder->weight, &error))
        return node_reject(builder->suite, &here, "%s", error.message);
    builder->weight = 0;
    switch (event->type) {
    case YAML_SCALAR_EVENT: return add_scalar(builder, event);
    case YAML_ALIAS_EVENT: return add_alias(builder, event, &here);
    case YAML_SEQUENCE_START_EVENT:
        return open_node(builder, NODE_LIST, event->data.sequence_start.anchor,
                         event->data.sequence_start.tag, event->start_mark);
    case YAML_MAPPING_START_EVENT:
        return open_node(builder, NODE_MAP, event->data.mapping_start.anchor,
                         event->data.mapping_start.tag, event->start_mark);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT: return builder->depth > 0 && close_node(builder);
    default: return event->type != YAML_STREAM_END_EVENT;
    }
}

static void reject_syntax(struct builder *builder, const yaml_parser_t *parser, const char *text) {
    struct node here = {.path = builder->tree->path, .line = 1, .column = 1};
    const bool is_unreadable = parser->error == YAML_READER_ERROR;
    const char *at = text;
    for (size_t index = 0; *at && (is_unreadable ? (size_t)(at - text) < parser->problem_offset &&
                                                       text_utf8_length(at)
                                                 : index < parser->problem_mark.index);
         index++) {
        here.line += *at == '\n';
        here.column = *at == '\n' ? 1 : here.column + 1;
        at += number_max(text_utf8_length(at), 1);
    }
    if (is_unreadable) {
        node_reject(builder->suite, &here, "%s%s", parser->problem,
                    text_utf8_length(at) ? "" : "; save the file as UTF-8");
        return;
    }
    here.line = (int)parser->problem_mark.line + 1;
    here.column = (int)parser->problem_mark.column + 1;
    char context[200] = "";
    if (parser->context && parser->context_mark.line != parser->problem_mark.line)
        text_format(context, sizeof context, " (%s that starts on line %d)", parser->context,
                    (int)parser->context_mark.line + 1);
    node_reject(builder->suite, &here, "this is not valid YAML: %s%s",
                *at == '\t'       ? "indent with spaces, not tabs"
                : parser->problem ? parser->problem
                                  : "there is no memory",
                context);
}

static void build(struct builder *builder, const struct text *contents) {
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text_string(contents),
                                 contents->length);
    for (bool goes_on = true; goes_on;) {
        yaml_event_t event;
        if (!yaml_parser_parse(&parser, &event)) {
            reject_syntax(builder, &parser, text_string(contents));
            break;
        }
        goes_on = take_event(builder, &event);
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
}

void yaml_tree_read(const char *path, struct yaml_tree *tree, struct suite *suite) {
    *tree = (struct yaml_tree){.documents.kind = NODE_LIST, .path = memory_copy_string(path)};
    struct builder builder = {tree, suite, .open = {{&tree->documents}}};
    struct text contents = {0};
    struct error error;
    if (input_limits_read(&suite->limits, path, &contents, &error))
        build(&builder, &contents);
    else
        suite_reject(suite, "%s", error.message);
    for (; builder.depth > 0; builder.depth--)
        free(builder.open[builder.depth].anchor);
    lookup_free(&builder.anchors);
    free(builder.anchored.items);
    text_free(&contents);
}

void yaml_tree_free(struct yaml_tree *tree) {
    while (tree->nodes) {
        struct node *node = tree->nodes;
        tree->nodes = node->next;
        free(node->text);
        free(node->items);
        free(node);
    }
    free(tree->documents.items);
    free(tree->path);
}
