#include "release/command.h"
#include "release/tracker.h"
#include "release/words.h"

#include <stdio.h>

static void print_json(rel_tool *r, rel_requests requests)
{
    json_object *document = rel_json_new_document(r);
    json_object *array = rel_json_add_array(r, document, "requests");
    for (int i = 0; i < requests.count; i++) {
        /* The shape has room only for pull requests. */
        if (requests.items[i].trunk.pulls.count || requests.items[i].release.pulls.count)
            rel_request_add_json(r, array, &requests.items[i]);
    }
    puts(rel_json_spell(r, document));
}

static void run(rel_tool *r)
{
    rel_requests requests = rel_tracker_read(r, r->operands.items[0]);
    if (rel_option_given(r, "--json")) {
        print_json(r, requests);
        return;
    }
    for (int i = 0; i < requests.count; i++) {
        const rel_request *request = &requests.items[i];
        const char *category = rel_category_name(request->category);
        printf("%-15s  %s", category ? category : "no category", rel_request_text(r, request));
        if (!category && *request->category_text)
            printf("; it says \"%s\"", request->category_text);
        printf("\n");
    }
    printf("%s.\n", rel_counted(r, requests.count, "request"));
}

const rel_command rel_requests_command = {
    .name = "requests",
    .operands = "FILE",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "list the requests in a tracker",
    .details = "Reads a tracker as Markdown, as text copied from a browser, or as the output of\n"
               "`gh issue view NUMBER --json body,comments`. A FILE of - is standard input.",
    .options = {{REL_JSON_OPTION}},
    .run = run,
};
