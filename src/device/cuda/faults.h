/* The records in which kernels note a failed assertion. They lie in pinned host memory, so clearing
   and reading one puts nothing on a stream. Every call needs the GPU's context to be current. */
#ifndef TW_DEVICE_CUDA_FAULTS_H
#define TW_DEVICE_CUDA_FAULTS_H

#include "device/cuda/driver.h"
#include "device/cuda_abi.h"

/* A cleared record for one launch, which is waited for before tw_faults_return. */
tw_status tw_faults_borrow(tw_gpu *gpu, tw_cuda_fault **record);
/* Fails if the record is filled in. `name` is the kernel's. */
tw_status tw_faults_report(tw_gpu *gpu, const tw_cuda_fault *record, const char *name);
void tw_faults_return(tw_gpu *gpu, const tw_cuda_fault *record);

/* Nothing can wait for a launch that is being captured, so all of those share one lasting record.
 */
tw_status tw_faults_share(tw_gpu *gpu, tw_cuda_fault **record);
/* Fails, once, if a graph's replay has filled that record in. */
tw_status tw_faults_report_replayed(tw_gpu *gpu);

#endif
