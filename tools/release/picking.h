/* Carries out a pick. Its progress is saved in git's folder before every change, so that it can be
   continued or aborted wherever it stopped. */
#ifndef TW_RELEASE_PICKING_H
#define TW_RELEASE_PICKING_H

#include "category.h"

typedef struct rel_pick {
    rel_category category;
    const char *base;   /* the release branch */
    const char *branch; /* where the commits go: the same, or one for a pull request */
    const char *title;  /* of the pull request; NULL if there is to be none */
    const char *start;  /* the tip before any pick */
    const char *head;   /* the tip before the first of `remaining` */
    rel_strings remaining;
    rel_strings trunk_links;
} rel_pick;

/* The saved pick. Fails if there is none, or the user has left its branch. */
rel_pick rel_pick_resume(rel_tool *r);
/* Ends by printing the request. */
void rel_pick_carry_out(rel_tool *r, rel_pick *pick);
void rel_pick_abort(rel_tool *r, const rel_pick *pick);

#endif
