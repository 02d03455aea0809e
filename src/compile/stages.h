/* The texts of a compilation's stages, for people to read. */
#ifndef TW_COMPILE_STAGES_H
#define TW_COMPILE_STAGES_H

#include "compile/pipeline.h"

/* Writes the texts that the job has so far into the folder `path`. */
tw_status tw_job_dump(const tw_job *job, const char *path, const char *hash);

/* Takes a fresh job through every step that `stage` needs. */
tw_status tw_job_run_as_far_as(tw_job *job, tw_compile_stage stage);
/* The caller frees `*text`. */
tw_status tw_job_copy_text(const tw_job *job, tw_compile_stage stage, char **text);

#endif
