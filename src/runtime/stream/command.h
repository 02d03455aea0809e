/* One thing for a stream to do. A command on the stack borrows what it points to, and serves work
   that is given to the device at once. Queues and graphs hold kept ones. None retains its blocks.
 */
#ifndef TW_RUNTIME_STREAM_COMMAND_H
#define TW_RUNTIME_STREAM_COMMAND_H

#include "device/cuda/host_memory.h"
#include "runtime/stream/timeline.h"

typedef enum tw_command_kind {
    TW_COMMAND_LAUNCH,
    TW_COMMAND_SIMULATE, /* the CPU's work, by way of a GPU's code */
    TW_COMMAND_STAGE,    /* likewise */
    TW_COMMAND_COPY,
    TW_COMMAND_PREFETCH,
    TW_COMMAND_REPLAY,
    TW_COMMAND_CALL,
    TW_COMMAND_FOLLOW, /* only on the CPU */
    TW_COMMAND_STAMP,  /* likewise */
    TW_COMMAND_NOTHING
} tw_command_kind;

/* A function in C, such as a library's. A kept command has its own copy of the data. */
typedef struct tw_command_call {
    tw_status (*run)(const struct tw_command_call *call, const tw_placement *place);
    const void *context; /* lasts for good */
    const void *data;
    size_t size;
    /* Both or neither. They count a kept command's hold on what the data points to. */
    void (*retain)(const void *data);
    void (*release)(const void *data);
    bool is_brief;
    const char *name; /* a literal, for the profiler */
    double flops;     /* 0 if unknown */
} tw_command_call;

typedef struct tw_command {
    tw_command_kind kind;
    union {
        tw_host_launch launch; /* a plain launch needs only the program, grid and arguments */
        struct {
            void *target;
            const void *source;
            size_t bytes;
            tw_gpu *peer;     /* whose memory the source is, if that is another GPU's */
            const char *name; /* a literal, for the profiler */
        } copy;
        struct {
            const void *data;
            size_t bytes;
            int device;
        } prefetch;
        struct {
            struct tw_recording *recording;
            tw_cu_executable executable; /* or NULL, to run its commands one by one */
        } replay;
        tw_command_call call;
        tw_mark awaited;
        tw_event *event;
    } as;
    /* The rest are for lists. */
    struct tw_command *next;
    uint64_t ticket;
    tw_status status;
    tw_error *error; /* of a failure; may be NULL */
} tw_command;

/* Runs it on the caller if `place` is NULL, and otherwise gives it to that stream of a GPU. */
tw_status tw_command_run(const tw_command *command, const tw_placement *place);
/* The same, unseen by the profiler. */
tw_status tw_command_perform(const tw_command *command, const tw_placement *place);
/* Whether running it on the caller is too quick for the host to give up its lock. */
bool tw_command_is_brief(const tw_command *command);

/* A copy that owns what it needs, or NULL. */
tw_command *tw_command_keep(const tw_command *command);
/* Releases what a kept command owns, which may call back, and leaves it for free(). */
void tw_command_empty(tw_command *command);
/* Both of those. Accepts NULL. */
void tw_command_free(tw_command *command);

void tw_command_list_add(tw_command_list *list, tw_command *command);
/* Takes the first out of a list that has one. */
tw_command *tw_command_list_take(tw_command_list *list);

#endif
