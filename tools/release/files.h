/* Whole files in and out. */
#ifndef TW_RELEASE_FILES_H
#define TW_RELEASE_FILES_H

#include "tool.h"

bool rel_file_exists(const char *path);
/* Decoded as by rel_text_decode. "-" is standard input. */
const char *rel_file_read_text(rel_tool *r, const char *path);
/* Readers see the old file or the new one, never a part. */
void rel_file_write(rel_tool *r, const char *path, const char *text);
const char *rel_file_sha256(rel_tool *r, const char *path);
const char *rel_file_absolute(rel_tool *r, const char *path);
void rel_file_rename(rel_tool *r, const char *from, const char *to);

/* Whether it is missing or empty. */
bool rel_folder_is_vacant(const char *path);
/* Makes a new folder beside the absolute `path`, and returns its name. */
const char *rel_folder_make_draft(rel_tool *r, const char *path);
/* The names of its plain files, sorted. */
rel_strings rel_folder_files(rel_tool *r, const char *path);

#endif
