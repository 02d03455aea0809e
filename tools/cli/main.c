#include "command.h"

int main(int argc, char **argv)
{
    cli_home home = {"/proc/self/exe", TW_TO_HEADERS, TW_TO_LIBRARIES};
    return cli_run(&home, (const char *const *)argv + (argc > 0));
}
