#include "nvidia/nvidia.h"

tw_nvidia_output tw_nvidia_generate(tw_compiler *c, tw_function *kernel,
                                    const tw_nvidia_request *request)
{
    tw_status_raise(c, TW_ERROR_DEVICE, NULL, "cannot compile '%s' for %s yet", kernel->name,
                    request->chip->name);
}
