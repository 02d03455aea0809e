/* `print`, breakpoints and the steps between statements under TRITON_INTERPRET, as the sites of
   device/site.h. */
#ifndef TW_FRONT_SHOW_H
#define TW_FRONT_SHOW_H

#include "front/builtin.h"

/* Python's print. It evaluates the arguments itself, so that an f-string keeps its tiles. */
void tw_show_print(tw_front *f, const tw_node *call);
void tw_show_device_print(tw_front *f, const char *prefix, tw_refs values, bool hexadecimal);
/* The builtin behind breakpoint() and pdb.set_trace(). Its variant is a tw_stop_reason. */
tw_ref tw_show_breakpoint(tw_front *f, const tw_call *call);
/* Comes before each statement. */
void tw_show_step(tw_front *f, const tw_node *statement);
/* Runs an import that takes only from pdb. False for any other. */
bool tw_show_import_pdb(tw_front *f, const tw_node *import);

#endif
