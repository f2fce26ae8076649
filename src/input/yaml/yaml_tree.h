// A YAML file as a tree of nodes that know where they stand. Aliases and merge keys are resolved.
#pragma once

#include "input/suite.h"

enum node_kind { NODE_TEXT, NODE_LIST, NODE_MAP };

struct node {
    enum node_kind kind;
    const char *path;
    int line, column; // from 1
    char *text;       // empty for a null, a list and a map
    bool is_plain;    // written without quotes
    int count;        // of a list's items, or of a map's keys and values, which alternate
    const struct node **items;

    int64_t weight; // how many nodes it stands for, once its aliases are spelled out
    int height;
    struct node *next; // in the tree's list of all nodes
};

// Zero-initialise it, and release it with yaml_tree_free.
struct yaml_tree {
    struct node documents; // a list
    struct node *nodes;
    char *path;
};

// Errors go to the suite. The documents before a syntax error are kept.
void yaml_tree_read(const char *path, struct yaml_tree *tree, struct suite *suite);
void yaml_tree_free(struct yaml_tree *tree);

// The value of a key, or NULL.
const struct node *node_get(const struct node *map, const char *key);

// A list stands for its items, and anything else for itself.
static inline int node_choice_count(const struct node *node) {
    return node->kind == NODE_LIST ? node->count : 1;
}

static inline const struct node *node_choice(const struct node *node, int index) {
    return node->kind == NODE_LIST ? node->items[index] : node;
}

// Adds an error with the node's file, line and column. Returns false.
bool node_reject(struct suite *suite, const struct node *node, const char *format, ...)
    PRINTF_LIKE(3);

// Checks that the value of `key` is of this kind.
bool node_expect(struct suite *suite, const struct node *node, enum node_kind kind,
                 const char *key);

// The index of a key among `names`, or -1 after an error that offers the nearest.
int node_find_key(struct suite *suite, const struct node *key, struct names names);
