/* `tilewright release` lives in tools/release, and is left out of a build without json-c. */
#include "subcommand.h"

#ifdef TW_HAS_RELEASE_TOOL
#include "release/release.h"
#endif

static int run(const cli_home *home, const char *const *arguments)
{
    (void)home;
#ifdef TW_HAS_RELEASE_TOOL
    return rel_main(arguments);
#else
    (void)arguments;
    cli_complain(
        "this build has no `release` command, which needs json-c. Install it (on Debian or "
        "Ubuntu: sudo apt-get install libjson-c-dev) and build or install Tilewright again");
    return CLI_FAILURE;
#endif
}

const cli_command cli_release = {
    "release",
    "cut, check, tag and package releases of a git repository",
    NULL,
    run,
};
