/* What this copy of Tilewright is, and what it finds on this machine. */
#ifndef TILEWRIGHT_INSTALLATION_H
#define TILEWRIGHT_INSTALLATION_H

#include <tilewright/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Three numbers joined by dots. A package made between releases adds "+git" and 8 hex digits. */
TW_API const char *tw_version(void);

/* Prose for people, whose wording may change. The strings last until the callback returns. */
typedef struct tw_finding {
    const char *topic;
    const char *text;
    const char *remedy; /* NULL if all is well */
} tw_finding;

/* Examines the processor, threads, devices, libraries and cache, and reports on each. Then runs a
 * small kernel on each device, under the topic "kernel". */
TW_API tw_status tw_diagnose(void (*report)(const tw_finding *finding, void *data), void *data);

/* Receives news of what did not stop a call, such as a GPU that failed a self-check. It runs on the
 * thread that made the call, and must not call the library. The message lasts until it returns. */
typedef void tw_warning_handler(const char *message);
/* For the whole process. NULL, as at first, drops warnings. Returns the handler that it replaces.
 */
TW_API tw_warning_handler *tw_set_warning_handler(tw_warning_handler *handler);

#ifdef __cplusplus
}
#endif
#endif
