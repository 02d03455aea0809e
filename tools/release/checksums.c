#include "checksums.h"

#include "files.h"
#include "words.h"

static rel_strings package_names(rel_tool *r, const char *folder)
{
    rel_strings files = rel_folder_files(r, folder);
    rel_strings names = {0};
    for (int i = 0; i < files.count; i++) {
        if (!rel_same(files.items[i], REL_CHECKSUMS_FILE))
            TW_PUSH(r->c, &names, files.items[i]);
    }
    return names;
}

/* As `sha256sum --check` reads them; it passes over the comment. */
static rel_strings expected_lines(rel_tool *r, const char *folder, const char *commit)
{
    rel_strings lines = rel_strings_of(r, tw_format(r->c, "# commit %s", commit));
    rel_strings names = package_names(r, folder);
    for (int i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (strpbrk(name, "\\\r\n"))
            rel_fail(r, "a package in %s has a backslash or a line break in its name", folder);
        const char *digest = rel_file_sha256(r, rel_path(r, folder, name));
        TW_PUSH(r->c, &lines, tw_format(r->c, "%s  %s", digest, name));
    }
    return lines;
}

void rel_checksums_write(rel_tool *r, const char *folder, const char *commit)
{
    const char *text = rel_join(r, expected_lines(r, folder, commit), "\n");
    rel_file_write(r, rel_path(r, folder, REL_CHECKSUMS_FILE), tw_format(r->c, "%s\n", text));
}

static void require_all(rel_tool *r, const char *folder, rel_strings lines, rel_strings among)
{
    for (int i = 1; i < lines.count; i++) {
        const char *line = lines.items[i];
        if (*line && !rel_strings_have(among, line))
            rel_fail(r, "%s does not match " REL_CHECKSUMS_FILE " in %s; run `package` again",
                     rel_skip(line + strcspn(line, " "), " "), folder);
    }
}

rel_strings rel_checksums_verify(rel_tool *r, const char *folder, const char *commit)
{
    const char *path = rel_path(r, folder, REL_CHECKSUMS_FILE);
    if (!rel_file_exists(path))
        rel_fail(r, "there is no %s; run `tilewright release package` first", path);
    rel_strings written = rel_lines(r, rel_file_read_text(r, path));
    rel_strings expected = expected_lines(r, folder, commit);
    if (!written.count || !rel_same(written.items[0], expected.items[0]))
        rel_fail(r, "the packages in %s are not from this commit; run `package` again", folder);
    require_all(r, folder, expected, written);
    require_all(r, folder, written, expected);
    return package_names(r, folder);
}
