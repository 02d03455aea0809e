#include "files.h"

#include "subcommand.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* Well past what the library parses, so that it is the one to state its limit. */
    MAX_INPUT_BYTES = 64 << 20
};

char *cli_read_input(size_t *size)
{
    char *text = malloc(MAX_INPUT_BYTES);
    *size = text ? fread(text, 1, MAX_INPUT_BYTES, stdin) : 0;
    if (text && !ferror(stdin))
        return text;
    cli_complain("cannot read standard input: %s", strerror(errno));
    free(text);
    return NULL;
}

bool cli_is_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    if (stat(a, &first) != 0 || stat(b, &second) != 0)
        return strcmp(a, b) == 0;
    return S_ISREG(first.st_mode) && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* A plain file is written beside its place and then renamed. A device or a pipe cannot be. */
typedef struct {
    const cli_output *output;
    char place[PATH_MAX];
    char temporary[PATH_MAX + 32]; /* "" unless it exists */
} draft;

static bool cannot_write(const cli_output *output)
{
    return cli_complain("cannot write '%s': %s", output->path, strerror(errno));
}

static bool fill(FILE *stream, const cli_output *output)
{
    if (!stream)
        return cannot_write(output);
    bool is_written = fwrite(output->bytes, 1, output->size, stream) == output->size;
    if (stream == stdout)
        return is_written;
    return (fclose(stream) == 0 && is_written) || cannot_write(output);
}

static bool is_stream(const char *path)
{
    struct stat status;
    return strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

static bool write_stream(const cli_output *output)
{
    return fill(strcmp(output->path, "-") == 0 ? stdout : fopen(output->path, "wb"), output);
}

/* The temporary name depends on the place alone, so two spellings of one new file collide. */
static bool write_draft(draft *d)
{
    if (!realpath(d->output->path, d->place)) {
        if (errno != ENOENT || !*d->output->path)
            return cannot_write(d->output);
        (void)snprintf(d->place, sizeof d->place, "%s", d->output->path);
    }
    (void)snprintf(d->temporary, sizeof d->temporary, "%.*s.%d.tmp", PATH_MAX - 1, d->place,
                   (int)getpid());
    FILE *stream = fopen(d->temporary, "wbx");
    if (!stream)
        d->temporary[0] = '\0';
    return fill(stream, d->output);
}

static bool publish(draft *d)
{
    if (rename(d->temporary, d->place) != 0)
        return cannot_write(d->output);
    d->temporary[0] = '\0';
    return true;
}

bool cli_write_files(const cli_output *outputs, size_t count)
{
    draft drafts[CLI_MAX_OUTPUTS] = {0};
    bool is_well = true;
    for (size_t i = 0; is_well && i < count; i++) {
        drafts[i].output = &outputs[i];
        is_well = is_stream(outputs[i].path) || write_draft(&drafts[i]);
    }
    for (size_t i = 0; is_well && i < count; i++)
        is_well = *drafts[i].temporary || write_stream(&outputs[i]);
    is_well = is_well && fflush(stdout) == 0;
    for (size_t i = 0; i < count; i++) {
        if (is_well && *drafts[i].temporary)
            is_well = publish(&drafts[i]);
        if (*drafts[i].temporary)
            (void)remove(drafts[i].temporary);
    }
    return is_well;
}
