/* Notes share the kernels' disk cache, and so its privacy, checksums and limit on size. */
#include "base/status.h"
#include "compile/cache.h"
#include "device/cpu_features.h"

#include <stdlib.h>
#include <string.h>
#include <tilewright/kernel.h>

extern const char tw_build_identity[];

/* A kernel's key starts with the build's identity, so no topic can name machine code. */
static bool compute_key(const char *topic, char key[TW_SHA256_DIGITS + 1])
{
    const tw_cpu_features *features = NULL;
    if (!topic || tw_cpu_features_of_host(&features) != TW_OK)
        return false;
    tw_sha256 hash = tw_sha256_start();
    tw_sha256_add_string(&hash, "note");
    tw_sha256_add_string(&hash, tw_build_identity);
    tw_sha256_add_string(&hash, features->name);
    tw_sha256_add_string(&hash, topic);
    tw_sha256_finish(&hash, key);
    return true;
}

char *tw_note_load(const char *topic)
{
    char key[TW_SHA256_DIGITS + 1];
    size_t size = 0;
    char *text = compute_key(topic, key) ? tw_cache_get(key, &size) : NULL;
    if (text && size && text[size - 1] == '\0')
        return text;
    free(text);
    return NULL;
}

void tw_note_save(const char *topic, const char *text)
{
    char key[TW_SHA256_DIGITS + 1];
    if (text && compute_key(topic, key))
        tw_cache_put(key, text, strlen(text) + 1);
}
