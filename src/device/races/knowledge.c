#include "device/races/knowledge.h"

#include <stdlib.h>

enum {
    BITS = 4,
    WIDTH = 1 << BITS
};

struct tw_knowledge {
    size_t references;
    union {
        uint32_t epochs[WIDTH]; /* at height 0 */
        tw_knowledge *parts[WIDTH];
    };
};

int tw_knowledge_height(uint64_t program_count)
{
    int height = 0;
    while ((program_count - 1) >> BITS * (height + 1))
        height++;
    return height;
}

static unsigned digit(uint32_t program, int height)
{
    return program >> BITS * height & (WIDTH - 1);
}

uint32_t tw_knowledge_of(const tw_knowledge *known, int height, uint32_t program)
{
    for (; known && height > 0; height--)
        known = known->parts[digit(program, height)];
    return known ? known->epochs[digit(program, 0)] : 0;
}

static tw_knowledge *retain(tw_knowledge *known)
{
    if (known)
        known->references++;
    return known;
}

void tw_knowledge_release(tw_knowledge *known, int height)
{
    if (!known || --known->references)
        return;
    for (int i = 0; height > 0 && i < WIDTH; i++)
        tw_knowledge_release(known->parts[i], height - 1);
    free(known);
}

/* Gives `*known` a root that nothing else refers to, and so may be changed. */
static bool own(tw_knowledge **known, int height)
{
    tw_knowledge *shared = *known;
    if (shared && shared->references == 1)
        return true;
    tw_knowledge *copy = calloc(1, sizeof *copy);
    if (!copy)
        return false;
    if (shared) {
        *copy = *shared;
        shared->references--;
    }
    copy->references = 1;
    for (int i = 0; height > 0 && i < WIDTH; i++)
        retain(copy->parts[i]);
    *known = copy;
    return true;
}

bool tw_knowledge_add(tw_knowledge **known, int height, uint32_t program, uint32_t epoch)
{
    if (tw_knowledge_of(*known, height, program) >= epoch)
        return true;
    for (; own(known, height); height--) {
        if (height == 0) {
            (*known)->epochs[digit(program, 0)] = epoch;
            return true;
        }
        known = &(*known)->parts[digit(program, height)];
    }
    return false;
}

static bool includes(const tw_knowledge *known, int height, const tw_knowledge *other)
{
    if (known == other || !other)
        return true;
    if (!known)
        return false;
    for (int i = 0; i < WIDTH; i++) {
        if (height ? !includes(known->parts[i], height - 1, other->parts[i])
                   : known->epochs[i] < other->epochs[i])
            return false;
    }
    return true;
}

bool tw_knowledge_join(tw_knowledge **known, int height, tw_knowledge *more)
{
    if (includes(more, height, *known)) {
        retain(more);
        tw_knowledge_release(*known, height);
        *known = more;
        return true;
    }
    if (includes(*known, height, more))
        return true;
    if (!own(known, height))
        return false;
    tw_knowledge *root = *known;
    for (int i = 0; i < WIDTH; i++) {
        if (height == 0 && root->epochs[i] < more->epochs[i])
            root->epochs[i] = more->epochs[i];
        if (height > 0 && !tw_knowledge_join(&root->parts[i], height - 1, more->parts[i]))
            return false;
    }
    return true;
}
