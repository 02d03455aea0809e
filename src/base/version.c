#include <tilewright/installation.h>

const char *tw_version(void)
{
    return TW_VERSION; /* from the project() line of CMakeLists.txt, or from the package */
}
