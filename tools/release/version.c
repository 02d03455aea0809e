#include "version.h"

#include "git.h"
#include "words.h"

static rel_version version_of(rel_fields fields)
{
    int patch = fields.values[REL_PATCH];
    return (rel_version){fields.values[REL_MAJOR], fields.values[REL_MINOR],
                         patch == REL_UNSET ? 0 : patch};
}

rel_fields rel_version_fields(rel_version version)
{
    return (rel_fields){{version.major, version.minor, version.patch, REL_UNSET}};
}

/* Spelling it again refuses leading zeros and anything that follows. */
static bool match_whole(rel_tool *r, const char *pattern, const char *text, rel_version *version)
{
    rel_fields fields;
    if (!rel_template_match(r, pattern, text, &fields))
        return false;
    *version = version_of(fields);
    return rel_same(rel_template_fill(r, pattern, fields), text);
}

rel_version rel_version_from_operand(rel_tool *r, const char *pattern, const char *text)
{
    rel_version version;
    if (!match_whole(r, pattern, text + (*text == 'v'), &version))
        rel_misuse(r, "'%s' is not a version like %s", text,
                   rel_template_fill(r, pattern, rel_version_fields((rel_version){3, 5, 1})));
    return version;
}

const char *rel_version_text(rel_tool *r, rel_version version)
{
    return tw_format(r->c, "%d.%d.%d", version.major, version.minor, version.patch);
}

int rel_version_compare(rel_version a, rel_version b)
{
    if (a.major != b.major)
        return a.major - b.major;
    return a.minor != b.minor ? a.minor - b.minor : a.patch - b.patch;
}

bool rel_version_same_series(rel_version a, rel_version b)
{
    return a.major == b.major && a.minor == b.minor;
}

const char *rel_branch_name(rel_tool *r, rel_version version)
{
    return rel_template_fill(r, r->settings->branch, rel_version_fields(version));
}

bool rel_branch_series(rel_tool *r, const char *branch, rel_version *series)
{
    return match_whole(r, r->settings->branch, branch, series);
}

bool rel_is_version_tag(const char *tag)
{
    return tag[0] == 'v' && rel_is_digit(tag[1]);
}

bool rel_tag_parse(rel_tool *r, const char *tag, rel_version *version, int *candidate)
{
    rel_fields fields;
    const char *rest = rel_template_match(r, "v{version}", tag, &fields);
    *version = version_of(fields);
    *candidate = 0;
    if (!rest || !*rest)
        return rest != NULL;
    rest = rel_after(rest, "-rc");
    rest = rest ? rel_read_number(rest, candidate) : NULL;
    return rest && !*rest && *candidate > 0;
}

const char *rel_released_commit(rel_tool *r, rel_version version)
{
    return rel_git_find(r, tw_format(r->c, "refs/tags/v%s", rel_version_text(r, version)));
}

rel_matches rel_place_search(rel_tool *r, rel_place place, const char *text)
{
    if (!text)
        rel_fail(r, REL_SETTINGS_FILE " names %s, but no such file is committed", place.file);
    rel_matches matches = rel_template_search(r, place.pattern, text);
    if (!matches.count)
        rel_fail(r, "%s has nothing like `%s`; correct it or " REL_SETTINGS_FILE, place.file,
                 place.pattern);
    return matches;
}

/* Returns whether they agree wherever both are set. */
static bool merge_fields(rel_fields *known, rel_fields found)
{
    bool agrees = true;
    for (int field = REL_MAJOR; field <= REL_PATCH; field++) {
        if (known->values[field] == REL_UNSET)
            known->values[field] = found.values[field];
        agrees &= found.values[field] == REL_UNSET || found.values[field] == known->values[field];
    }
    return agrees;
}

const char *rel_version_in_files(rel_tool *r, const char *commit, rel_version *version)
{
    rel_places places = r->settings->versions;
    rel_settings_require(r, "versions", places.count);
    rel_fields known = {{REL_UNSET, REL_UNSET, REL_UNSET, REL_UNSET}};
    rel_strings sightings = {0};
    bool agrees = true;
    for (int i = 0; i < places.count; i++) {
        rel_place place = places.items[i];
        rel_matches matches = rel_place_search(r, place, rel_git_file(r, commit, place.file));
        for (int j = 0; j < matches.count; j++) {
            rel_fields found = matches.items[j].fields;
            const char *text = rel_trim(r, rel_template_fill(r, place.pattern, found));
            TW_PUSH(r->c, &sightings, tw_format(r->c, "%s has `%s`", place.file, text));
            agrees &= merge_fields(&known, found);
        }
    }
    for (int field = REL_MAJOR; field <= REL_PATCH; field++) {
        if (known.values[field] == REL_UNSET)
            rel_fail(r, REL_SETTINGS_FILE ": the patterns of \"versions\" must give all of X.Y.Z");
    }
    *version = version_of(known);
    return agrees ? NULL
                  : tw_format(r->c, "the versions disagree: %s", rel_join(r, sightings, ", "));
}

const char *rel_build_describe(rel_tool *r, rel_version version, rel_build *build)
{
    const char *bare = rel_version_text(r, version);
    *build = (rel_build){.commit = rel_git_resolve(r, "HEAD")};
    build->version = tw_format(r->c, "%s+git%.8s", bare, build->commit);
    rel_refs tags = rel_git_refs(r, "refs/tags/");
    for (int i = 0; i < tags.count; i++) {
        const char *tag = tags.items[i].name;
        if (!rel_is_version_tag(tag) || !rel_same(tags.items[i].commit, build->commit))
            continue;
        const char *suffix = rel_after(tag + 1, bare);
        if (!suffix || rel_is_digit(*suffix))
            return tw_format(r->c, "this commit is tagged %s, but its files say %s", tag, bare);
        if (!build->is_final)
            build->tag = tag;
        build->is_final |= !*suffix;
        build->version = bare;
    }
    return NULL;
}

rel_build rel_build_of_head(rel_tool *r)
{
    rel_version version;
    rel_build build;
    const char *problem = rel_version_in_files(r, "HEAD", &version);
    if (problem)
        rel_fail(r, "%s; `tilewright release bump` sets them all", problem);
    problem = rel_build_describe(r, version, &build);
    if (problem)
        rel_fail(r, "%s", problem);
    return build;
}
