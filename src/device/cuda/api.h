/* The part of NVIDIA's driver API that we call, declared here so that building needs no toolkit.
   A test checks every row against cuda.h. */
#ifndef TW_DEVICE_CUDA_API_H
#define TW_DEVICE_CUDA_API_H

#include <stddef.h>
#include <stdint.h>

/* The driver's enums are all passed as `unsigned`. */
typedef unsigned tw_cu_result;
typedef unsigned long long tw_cu_address;
typedef struct CUctx_st *tw_cu_context;
typedef struct CUmod_st *tw_cu_module;
typedef struct CUfunc_st *tw_cu_function;
typedef struct CUstream_st *tw_cu_stream;
typedef struct CUevent_st *tw_cu_event;
typedef struct CUgraph_st *tw_cu_graph;
typedef struct CUgraphExec_st *tw_cu_executable;
typedef struct CUuuid_st tw_cu_uuid;
typedef struct CUipcMemHandle_st tw_cu_shared;
typedef struct CUmemLocation_st tw_cu_location;
typedef struct CUgraphExecUpdateResultInfo_st tw_cu_update;
typedef struct CUtensorMap_st tw_cu_map;

#ifndef CUDA_VERSION
struct CUtensorMap_st {
    _Alignas(128) uint64_t opaque[16];
};

struct CUuuid_st {
    char bytes[16];
};

struct CUipcMemHandle_st {
    char reserved[64];
};

struct CUmemLocation_st {
    unsigned type;
    int id;
};

struct CUgraphExecUpdateResultInfo_st {
    unsigned result;
    void *nodes[2];
};
#endif
_Static_assert(sizeof(tw_cu_uuid) == 16 && sizeof(tw_cu_shared) == 64 &&
                   sizeof(tw_cu_location) == 8 && sizeof(tw_cu_update) == 24 &&
                   sizeof(tw_cu_map) == 128,
               "the driver's structs");

/* clang-format off */
#define TW_CUDA_CONSTANTS(X) /* ours, the driver's, value */                                       \
    X(SUCCESS,              CUDA_SUCCESS,                                          0)              \
    X(OUT_OF_MEMORY,        CUDA_ERROR_OUT_OF_MEMORY,                              2)              \
    X(NOT_INITIALISED,      CUDA_ERROR_NOT_INITIALIZED,                            3)              \
    X(INVALID_DEVICE,       CUDA_ERROR_INVALID_DEVICE,                             101)            \
    X(PEER_UNSUPPORTED,     CUDA_ERROR_PEER_ACCESS_UNSUPPORTED,                    217)            \
    X(NOT_READY,            CUDA_ERROR_NOT_READY,                                  600)            \
    X(PEER_ALREADY_ENABLED, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED,                704)            \
    X(TOO_MANY_PEERS,       CUDA_ERROR_TOO_MANY_PEERS,                             711)            \
    X(NOT_SUPPORTED,        CUDA_ERROR_NOT_SUPPORTED,                              801)            \
    X(ILLEGAL_ADDRESS,      CUDA_ERROR_ILLEGAL_ADDRESS,                            700)            \
    X(TIMED_OUT,            CUDA_ERROR_LAUNCH_TIMEOUT,                             702)            \
    X(FIRST_TRAP,           CUDA_ERROR_HARDWARE_STACK_ERROR,                       714)            \
    X(LAST_TRAP,            CUDA_ERROR_LAUNCH_FAILED,                              719)            \
    X(DEVICE_REGISTERS,     CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK,           12)             \
    X(DEVICE_PROCESSORS,    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,              16)             \
    X(DEVICE_MAJOR,         CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,          75)             \
    X(DEVICE_MINOR,         CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,          76)             \
    X(DEVICE_SHARED_BYTES,  CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97)             \
    X(FUNCTION_THREADS,     CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,               0)              \
    X(FUNCTION_LOCAL_BYTES, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,                    3)              \
    X(FUNCTION_REGISTERS,   CU_FUNC_ATTRIBUTE_NUM_REGS,                            4)              \
    X(FUNCTION_SHARED,      CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,       8)              \
    X(JIT_LOG,              CU_JIT_ERROR_LOG_BUFFER,                               5)              \
    X(JIT_LOG_SIZE,         CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,                    6)              \
    X(POINTER_KIND,         CU_POINTER_ATTRIBUTE_MEMORY_TYPE,                      2)              \
    X(POINTER_ADDRESS,      CU_POINTER_ATTRIBUTE_DEVICE_POINTER,                   3)              \
    X(POINTER_ORDINAL,      CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,                   9)              \
    X(HOST_MEMORY,          CU_MEMORYTYPE_HOST,                                    1)              \
    X(HOST_PORTABLE,        CU_MEMHOSTALLOC_PORTABLE,                              1)              \
    X(HOST_MAPPED,          CU_MEMHOSTALLOC_DEVICEMAP,                             2)              \
    X(POINTER_IS_MANAGED,   CU_POINTER_ATTRIBUTE_IS_MANAGED,                       8)              \
    X(ATTACH_GLOBAL,        CU_MEM_ATTACH_GLOBAL,                                  1)              \
    X(REGISTER_PORTABLE,    CU_MEMHOSTREGISTER_PORTABLE,                           1)              \
    X(REGISTER_MAPPED,      CU_MEMHOSTREGISTER_DEVICEMAP,                          2)              \
    X(REGISTER_READ_ONLY,   CU_MEMHOSTREGISTER_READ_ONLY,                          8)              \
    X(SHARE_WITH_PEERS,     CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS,                    1)              \
    X(AT_DEVICE,            CU_MEM_LOCATION_TYPE_DEVICE,                           1)              \
    X(AT_HOST,              CU_MEM_LOCATION_TYPE_HOST,                             2)              \
    X(FIRST_ADVICE,         CU_MEM_ADVISE_SET_READ_MOSTLY,                         1)              \
    X(STREAM_NON_BLOCKING,  CU_STREAM_NON_BLOCKING,                                1)              \
    X(EVENT_UNTIMED,        CU_EVENT_DISABLE_TIMING,                               2)              \
    X(MAP_BF16,             CU_TENSOR_MAP_DATA_TYPE_BFLOAT16,                      9)              \
    X(MAP_SPREAD,           CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B,                 14)             \
    X(MAP_FETCH_128,        CU_TENSOR_MAP_L2_PROMOTION_L2_128B,                    2)              \
    X(NOT_CAPTURING,        CU_STREAM_CAPTURE_STATUS_NONE,                         0)              \
    X(CAPTURE_RELAXED,      CU_STREAM_CAPTURE_MODE_RELAXED,                        2)

#define TW_CUDA_FUNCTIONS(X) /* ours, the driver's, parameters */                                  \
    X(initialise,         cuInit,                     (unsigned))                                  \
    X(get_version,        cuDriverGetVersion,         (int *))                                     \
    X(error_name,         cuGetErrorName,             (tw_cu_result, const char **))               \
    X(error_text,         cuGetErrorString,           (tw_cu_result, const char **))               \
    X(device_count,       cuDeviceGetCount,           (int *))                                     \
    X(device_get,         cuDeviceGet,                (int *, int))                                \
    X(device_name,        cuDeviceGetName,            (char *, int, int))                          \
    X(device_attribute,   cuDeviceGetAttribute,       (int *, unsigned, int))                      \
    X(device_memory,      cuDeviceTotalMem_v2,        (size_t *, int))                             \
    X(context_retain,     cuDevicePrimaryCtxRetain,   (tw_cu_context *, int))                      \
    X(context_current,    cuCtxGetCurrent,            (tw_cu_context *))                           \
    X(context_push,       cuCtxPushCurrent_v2,        (tw_cu_context))                             \
    X(context_pop,        cuCtxPopCurrent_v2,         (tw_cu_context *))                           \
    X(module_load,        cuModuleLoadDataEx,         (tw_cu_module *, const void *, unsigned,     \
                                                       unsigned *, void **))                       \
    X(module_unload,      cuModuleUnload,             (tw_cu_module))                              \
    X(module_function,    cuModuleGetFunction,        (tw_cu_function *, tw_cu_module,             \
                                                       const char *))                              \
    X(function_get,       cuFuncGetAttribute,         (int *, unsigned, tw_cu_function))           \
    X(function_set,       cuFuncSetAttribute,         (tw_cu_function, unsigned, int))             \
    X(launch,             cuLaunchKernel,             (tw_cu_function, unsigned, unsigned,         \
                                                       unsigned, unsigned, unsigned, unsigned,     \
                                                       unsigned, tw_cu_stream, void **, void **))  \
    X(launch_together,    cuLaunchCooperativeKernel,  (tw_cu_function, unsigned, unsigned,         \
                                                       unsigned, unsigned, unsigned, unsigned,     \
                                                       unsigned, tw_cu_stream, void **))           \
    X(stream_wait,        cuStreamSynchronize,        (tw_cu_stream))                              \
    X(stream_capturing,   cuStreamIsCapturing,        (tw_cu_stream, unsigned *))                  \
    X(swap_capture_mode,  cuThreadExchangeStreamCaptureMode, (unsigned *))                         \
    X(allocate,           cuMemAlloc_v2,              (tw_cu_address *, size_t))                   \
    X(release,            cuMemFree_v2,               (tw_cu_address))                             \
    X(allocate_pinned,    cuMemHostAlloc,             (void **, size_t, unsigned))                 \
    X(copy_in,            cuMemcpyHtoD_v2,            (tw_cu_address, const void *, size_t))       \
    X(copy_out,           cuMemcpyDtoH_v2,            (void *, tw_cu_address, size_t))             \
    X(pointer_attribute,  cuPointerGetAttribute,      (void *, unsigned, tw_cu_address))

/* Launching needs none of these, so they are NULL where a driver lacks them. */
#define TW_CUDA_OPTIONAL_FUNCTIONS(X)                                                              \
    X(device_uuid,        cuDeviceGetUuid_v2,          (tw_cu_uuid *, int))                        \
    X(context_reset,      cuDevicePrimaryCtxReset_v2,  (int))                                      \
    X(peer_possible,      cuDeviceCanAccessPeer,       (int *, int, int))                          \
    X(peer_enable,        cuCtxEnablePeerAccess,       (tw_cu_context, unsigned))                  \
    X(allocate_unified,   cuMemAllocManaged,           (tw_cu_address *, size_t, unsigned))        \
    X(release_pinned,     cuMemFreeHost,               (void *))                                   \
    X(memory_left,        cuMemGetInfo_v2,             (size_t *, size_t *))                       \
    X(pin,                cuMemHostRegister_v2,        (void *, size_t, unsigned))                 \
    X(unpin,              cuMemHostUnregister,         (void *))                                   \
    X(prefetch,           cuMemPrefetchAsync_v2,       (tw_cu_address, size_t, tw_cu_location,     \
                                                        unsigned, tw_cu_stream))                   \
    X(advise,             cuMemAdvise_v2,              (tw_cu_address, size_t, unsigned,           \
                                                        tw_cu_location))                           \
    X(shared_export,      cuIpcGetMemHandle,           (tw_cu_shared *, tw_cu_address))            \
    X(shared_open,        cuIpcOpenMemHandle_v2,       (tw_cu_address *, tw_cu_shared, unsigned))  \
    X(shared_close,       cuIpcCloseMemHandle,         (tw_cu_address))                            \
    X(copy,               cuMemcpyAsync,               (tw_cu_address, tw_cu_address, size_t,      \
                                                        tw_cu_stream))                             \
    X(copy_peer,          cuMemcpyPeerAsync,           (tw_cu_address, tw_cu_context,              \
                                                        tw_cu_address, tw_cu_context, size_t,      \
                                                        tw_cu_stream))                             \
    X(map_encode,         cuTensorMapEncodeTiled,      (tw_cu_map *, unsigned, unsigned, void *,   \
                                                        const uint64_t *, const uint64_t *,        \
                                                        const unsigned *, const unsigned *,        \
                                                        unsigned, unsigned, unsigned, unsigned))   \
    X(stream_create,      cuStreamCreateWithPriority,  (tw_cu_stream *, unsigned, int))            \
    X(stream_destroy,     cuStreamDestroy_v2,          (tw_cu_stream))                             \
    X(stream_context,     cuStreamGetCtx,              (tw_cu_stream, tw_cu_context *))            \
    X(stream_query,       cuStreamQuery,               (tw_cu_stream))                             \
    X(stream_follow,      cuStreamWaitEvent,           (tw_cu_stream, tw_cu_event, unsigned))      \
    X(event_create,       cuEventCreate,               (tw_cu_event *, unsigned))                  \
    X(event_destroy,      cuEventDestroy_v2,           (tw_cu_event))                              \
    X(event_record,       cuEventRecord,               (tw_cu_event, tw_cu_stream))                \
    X(event_query,        cuEventQuery,                (tw_cu_event))                              \
    X(event_wait,         cuEventSynchronize,          (tw_cu_event))                              \
    X(event_elapsed,      cuEventElapsedTime_v2,       (float *, tw_cu_event, tw_cu_event))        \
    X(capture_begin,      cuStreamBeginCapture_v2,     (tw_cu_stream, unsigned))                   \
    X(capture_end,        cuStreamEndCapture,          (tw_cu_stream, tw_cu_graph *))              \
    X(graph_destroy,      cuGraphDestroy,              (tw_cu_graph))                              \
    X(graph_instantiate,  cuGraphInstantiateWithFlags, (tw_cu_executable *, tw_cu_graph,           \
                                                        unsigned long long))                       \
    X(graph_update,       cuGraphExecUpdate_v2,        (tw_cu_executable, tw_cu_graph,             \
                                                        tw_cu_update *))                           \
    X(graph_launch,       cuGraphLaunch,               (tw_cu_executable, tw_cu_stream))           \
    X(executable_destroy, cuGraphExecDestroy,          (tw_cu_executable))
/* clang-format on */

#define TW_CUDA_CONSTANT(name, theirs, value) TW_CU_##name = (value),
enum {
    TW_CUDA_CONSTANTS(TW_CUDA_CONSTANT)
};
#undef TW_CUDA_CONSTANT

// NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declaration
#define TW_CUDA_FIELD(name, theirs, parameters) tw_cu_result(*name) parameters;
typedef struct tw_cuda_api {
    TW_CUDA_FUNCTIONS(TW_CUDA_FIELD)
    TW_CUDA_OPTIONAL_FUNCTIONS(TW_CUDA_FIELD)
} tw_cuda_api;
#undef TW_CUDA_FIELD

/* Calls an optional function. */
#define TW_CUDA_TRY(api, name, ...) \
    ((api)->name ? (api)->name(__VA_ARGS__) : (tw_cu_result)TW_CU_NOT_SUPPORTED)

#endif
