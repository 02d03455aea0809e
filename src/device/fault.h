/* How checked code describes a fault, on any device. What is known when compiling is a site, which
   the code holds as text. The rest is a few numbers of the lane at fault. */
#ifndef TW_DEVICE_FAULT_H
#define TW_DEVICE_FAULT_H

#include "base/compiler.h"

/* A checked kernel takes two more arguments for each pointer, after all of its own: how many bytes
   from that pointer its memory begins and ends. Memory of unknown extent has this on each side. */
#define TW_UNBOUNDED (INT64_C(1) << 60)

enum {
    TW_NO_ORIGIN = -1,
    TW_SITE_MAX_RANK = 20
};

typedef enum tw_fault_kind {
    TW_FAULT_ASSERTION,
    TW_FAULT_LOAD,
    TW_FAULT_STORE,
    TW_FAULT_ATOMIC,
    TW_FAULT_NAN /* a store of one, or among its birthplaces an op that may make one */
} tw_fault_kind;

/* An assertion has only the first, and a NaN the first and its birth. */
typedef enum tw_fault_detail {
    TW_DETAIL_LANE,   /* in row-major order */
    TW_DETAIL_OFFSET, /* in bytes from the argument's address, as the next three are */
    TW_DETAIL_EXACT,  /* the offset, had no int32 wrapped */
    TW_DETAIL_BEGIN,
    TW_DETAIL_END,
    TW_DETAIL_ORIGIN, /* the argument's slot, or TW_NO_ORIGIN */
    TW_DETAIL_COUNT,
    TW_DETAIL_BIRTH = TW_DETAIL_OFFSET
} tw_fault_detail;

typedef struct tw_fault_site {
    tw_fault_kind kind;
    int line; /* 0 for no position */
    int column;
    int element_size;
    int rank;
    int shape[TW_SITE_MAX_RANK];
    const char *kernel;
    const char *file;
    /* For an assertion, its message. For an access, "SLOT=NAME " for each possible origin, or in a
       race "SLOT,SLOT_OF_EXTENT=NAME ". For a NaN, "FIRST END SIZE SITE" for each birthplace: its
       lanes have the births from FIRST up to END, and its own text is the name of its op. */
    const char *text;
} tw_fault_site;

const char *tw_fault_site_text(tw_compiler *c, const tw_fault_site *site);
/* Records the fault as the thread's error, and returns TW_ERROR_FAULT. */
tw_status tw_fault_report(const char *site_text, const int64_t program[3],
                          const int64_t details[TW_DETAIL_COUNT]);

typedef struct tw_race_side {
    const char *site;
    int64_t program[3];
} tw_race_side;

typedef struct tw_race {
    tw_race_side stopped; /* the access that did not happen */
    tw_race_side earlier;
    int64_t lane; /* these two are the stopped one's */
    uintptr_t address;
    uintptr_t shared_byte;
} tw_race;

/* As tw_fault_report. `arguments` are the launch's slots. */
tw_status tw_race_report(const tw_race *race, const uint64_t *arguments);

#endif
