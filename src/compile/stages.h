/* The texts of a compilation's stages, for people to read. */
#ifndef TW_COMPILE_STAGES_H
#define TW_COMPILE_STAGES_H

#include "compile/pipeline.h"

/* Writes the texts that the job has so far into the folder `path`. */
tw_status tw_job_dump(const tw_job *job, const char *path, const char *hash);

#endif
