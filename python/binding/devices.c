/* The devices as Python sees them, and the choice of a launch's stream. */
#include "native.h"

/* CU_STREAM_LEGACY: another name for the default stream. */
#define LEGACY_STREAM ((void *)1)

static bool wait_for(int device, void *stream)
{
    PyThreadState *saved = PyEval_SaveThread();
    tw_status status = tw_device_wait(device, stream);
    PyEval_RestoreThread(saved);
    return status == TW_OK || twp_raise();
}

/* Work on two streams has no order, so a second one is waited for now, and the first afterwards. */
bool twp_place_note_stream(twp_place *place, int device, void *stream)
{
    if (stream == LEGACY_STREAM)
        stream = NULL;
    if (!place->has_stream) {
        place->has_stream = true;
        place->stream = stream;
    }
    place->device = device;
    if (stream == place->stream)
        return true;
    place->must_wait = true;
    return wait_for(device, stream);
}

bool twp_place_note_torch(twp_place *place, int device)
{
    if (place->has_torch_stream)
        return true;
    place->has_torch_stream = true;
    PyObject *number = PyObject_CallFunction(twp.torch_stream, "i", device - TW_CUDA(0));
    void *stream = number ? PyLong_AsVoidPtr(number) : NULL;
    Py_XDECREF(number);
    return !PyErr_Occurred() && twp_place_note_stream(place, device, stream);
}

bool twp_place_choose(twp_place *place, tw_call *call)
{
    static int device_count;
    if (call->target)
        return true;
    if (!device_count)
        device_count = tw_device_count();
    if (device_count == 1)
        return true;
    unsigned long long stream = 0;
    PyObject *answer = PyObject_CallFunction(twp.default_place, "i", place->device);
    bool is_read = answer && PyArg_ParseTuple(answer, "iK", &call->device, &stream);
    Py_XDECREF(answer);
    if (!place->has_stream)
        call->stream = (void *)(uintptr_t)stream;
    return is_read;
}

bool twp_place_wait(const twp_place *place)
{
    return wait_for(place->device, place->stream);
}

PyObject *twp_device_count(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none))
{
    return PyLong_FromLong(tw_device_count());
}

PyObject *twp_device_describe(PyObject *Py_UNUSED(module), PyObject *args)
{
    int device = 0;
    tw_device_info info = {.size = sizeof info};
    if (!PyArg_ParseTuple(args, "i", &device))
        return NULL;
    if (tw_device_describe(device, &info) != TW_OK)
        return twp_raise();
    return Py_BuildValue("{sssssisisisK}", "name", info.name, "target", info.target, "processors",
                         info.processors, "shared_bytes", info.shared_bytes, "registers",
                         info.registers, "memory_bytes", (unsigned long long)info.memory_bytes);
}

PyObject *twp_device_of(PyObject *Py_UNUSED(module), PyObject *address)
{
    const void *pointer = PyLong_AsVoidPtr(address);
    return PyErr_Occurred() ? NULL : PyLong_FromLong(tw_device_of(pointer));
}

PyObject *twp_device_wait(PyObject *Py_UNUSED(module), PyObject *args)
{
    int device = 0;
    unsigned long long stream = 0;
    if (!PyArg_ParseTuple(args, "iK", &device, &stream) ||
        !wait_for(device, (void *)(uintptr_t)stream))
        return NULL;
    return Py_NewRef(Py_None);
}
