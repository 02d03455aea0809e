/* Reads a module from disk, with the files of the user's own that it imports. Other packages, such
   as PyTorch, are never looked for. All are read at once, so that the module stays immutable. */
#include "front/module_names.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    tw_module *module;
    const char *path;
    tw_map files; /* by real path */
    int file_count;
} opening;

typedef struct {
    tw_module *module;
    tw_module_file *file;
    tw_source source;
} parsing;

static void parse(tw_compiler *c, void *data)
{
    (void)c;
    parsing *job = data;
    tw_module_parse(job->module, job->file, &job->source);
}

static tw_status read_file(tw_module *module, tw_module_file *file, const char *path)
{
    /* One byte more than the parser takes, so that it is the one to state its limit. */
    char *text = malloc(TW_MAX_SOURCE_BYTES + 1);
    if (!text)
        return tw_fail_memory();
    FILE *stream = fopen(path, "rbe");
    size_t size = stream ? fread(text, 1, TW_MAX_SOURCE_BYTES + 1, stream) : 0;
    parsing job = {module, file, {text, size, path, .first_line = 1}};
    tw_status status = stream && !ferror(stream)
                           ? tw_compiler_run(&module->arena, parse, &job)
                           : tw_fail(TW_ERROR_VALUE, "cannot read '%s': %s", path, strerror(errno));
    if (stream)
        (void)fclose(stream);
    free(text);
    return status;
}

/* The root folder is "". */
static const char *parent_of(tw_compiler *c, const char *path)
{
    return tw_arena_string(c, path, *path ? (size_t)(strrchr(path, '/') - path) : 0);
}

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static void remember(opening *o, tw_module_file *file, const char *real_path)
{
    tw_compiler *c = &o->module->arena;
    file->folder = parent_of(c, real_path);
    tw_map_put(c, &o->files, tw_format(c, "%s", real_path), strlen(real_path), file);
    if (++o->file_count > TW_MAX_MODULE_FILES)
        tw_status_raise(c, TW_ERROR_LIMIT, NULL,
                        "%s imports more than %d files; move the kernel to a file of its own",
                        o->path, TW_MAX_MODULE_FILES);
}

/* A file that cannot be read or parsed is an error only for a kernel that needs it. */
static const tw_module_file *load(opening *o, const char *stem)
{
    tw_compiler *c = &o->module->arena;
    const char *package = tw_format(c, "%s/__init__.py", stem);
    const char *path = is_file(package) ? package : tw_format(c, "%s.py", stem);
    char real_path[PATH_MAX];
    if (!is_file(path) || !realpath(path, real_path))
        return NULL;
    tw_module_file *file = tw_map_get(&o->files, real_path, strlen(real_path));
    if (file)
        return file;
    file = TW_NEW(c, tw_module_file);
    file->uses_jit = true;
    remember(o, file, real_path);
    tw_status status = read_file(o->module, file, real_path);
    if (status == TW_ERROR_MEMORY)
        tw_status_rethrow(c, status);
    if (status != TW_OK)
        file->failure = tw_format(c, "%s", tw_last_error()->message);
    return file;
}

static bool is_package(tw_compiler *c, const char *folder)
{
    return is_file(tw_format(c, "%s/__init__.py", folder));
}

/* The folder in which an absolute import's first name lies: above a package around the first file,
   or beside that file if it is a script. NULL for neither. */
static const char *find_root(opening *o, const char *name)
{
    tw_compiler *c = &o->module->arena;
    const char *home = o->module->first.folder;
    if (tw_namespace_find(name))
        return NULL;
    for (const char *folder = home; *folder; folder = parent_of(c, folder)) {
        if (strcmp(strrchr(folder, '/') + 1, name) == 0 && is_package(c, folder))
            return parent_of(c, folder);
    }
    return is_package(c, home) ? NULL : home;
}

static void follow(opening *o, tw_global *global)
{
    tw_compiler *c = &o->module->arena;
    const tw_nodes *names = &global->node->items;
    const char *first = names->items[0]->text;
    bool is_star = strcmp(global->name, "*") == 0;
    const char *stem = *first ? find_root(o, first) : global->file->folder;
    for (int i = *first ? 0 : 1; stem && i < names->count; i++) {
        const char *name = names->items[i]->text;
        if (i > 0 && i == names->count - 1 && !is_star)
            global->imported_from = load(o, stem);
        stem = *name ? tw_format(c, "%s/%s", stem, name) : parent_of(c, stem);
    }
    if (stem)
        global->imported = load(o, stem);
}

static void open_files(tw_compiler *c, void *data)
{
    opening *o = data;
    tw_module *module = o->module;
    tw_status status = read_file(module, &module->first, o->path);
    if (status != TW_OK)
        tw_status_rethrow(c, status);
    char real_path[PATH_MAX];
    if (!realpath(o->path, real_path))
        return; /* a pipe has no neighbours */
    remember(o, &module->first, real_path);
    /* The list grows as files are read. */
    for (int i = 0; i < module->globals.count; i++) {
        if (module->globals.items[i]->node->kind == TW_NODE_ALIAS)
            follow(o, module->globals.items[i]);
    }
}

tw_status tw_module_open(const char *path, tw_module **module)
{
    if (module)
        *module = NULL;
    if (!path || !module)
        return tw_fail(TW_ERROR_VALUE, "tw_module_open: an argument is NULL");
    opening job = {.module = tw_module_new(), .path = path};
    return tw_module_fill(job.module, open_files, &job, module);
}
