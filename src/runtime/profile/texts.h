/* A stopped profile as text. Names are the user's bytes, and go through tw_add_name. */
#ifndef TW_RUNTIME_PROFILE_TEXTS_H
#define TW_RUNTIME_PROFILE_TEXTS_H

#include "runtime/profile/records.h"

typedef enum tw_quoting {
    TW_FOR_TERMINAL,
    TW_FOR_JSON,
    TW_FOR_XML
} tw_quoting;

/* Adds valid UTF-8 that means nothing but the name. Bytes that are not UTF-8 become U+FFFD. Returns
   how many characters a reader sees. */
int tw_add_name(tw_text *out, const char *name, tw_quoting quoting);
/* "cpu", "cuda:0" or "cuda:0 (simulated)". */
const char *tw_place_name(tw_compiler *c, int device, bool is_simulated);
const char *tw_profile_kind_name(tw_profile_kind kind);

void tw_write_table(tw_text *out, const tw_profile *profile);
void tw_write_trace(tw_text *out, const tw_profile *profile);
void tw_write_roofline(tw_text *out, const tw_profile *profile);
void tw_write_reports(tw_text *out, const tw_profile *profile);
void tw_write_report(tw_text *out, const tw_program_origin *origin);

#endif
