#include "device/worker.h"

#include "device/system.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    LEAST_MAPPING = 64 << 10,
    MOST_SCRATCH_KEPT = 64 << 20
};

static _Thread_local tw_cpu_worker *current;
static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static bool has_key;

static void release_pages(tw_worker_pages *pages)
{
    tw_pages_unmap(pages->data, pages->size);
    *pages = (tw_worker_pages){0};
}

bool tw_worker_pages_reserve(tw_worker_pages *pages, size_t size)
{
    if (pages->data && pages->size >= size)
        return true;
    release_pages(pages);
    size = size < LEAST_MAPPING ? LEAST_MAPPING : size;
    pages->data = tw_pages_map(size);
    pages->size = pages->data ? size : 0;
    return pages->data != NULL;
}

static void destroy_worker(void *data)
{
    tw_cpu_worker *worker = data;
    release_pages(&worker->scratch);
    release_pages(&worker->dot_workspace);
    release_pages(&worker->dot_panels);
    free(worker);
    current = NULL;
}

static void create_key(void)
{
    has_key = pthread_key_create(&key, destroy_worker) == 0;
}

static tw_cpu_worker *create_worker(void)
{
    pthread_once(&key_once, create_key);
    tw_cpu_worker *worker = has_key ? calloc(1, sizeof *worker) : NULL;
    if (worker && pthread_setspecific(key, worker) != 0) {
        free(worker);
        return NULL;
    }
    current = worker;
    return worker;
}

tw_cpu_worker *tw_worker_get(uint64_t scratch_size)
{
    tw_cpu_worker *worker = current ? current : create_worker();
    return worker && tw_worker_pages_reserve(&worker->scratch, scratch_size) ? worker : NULL;
}

void tw_worker_set_aside(void)
{
    current = NULL;
}

void tw_worker_take_back(tw_cpu_worker *worker)
{
    if (current) {
        destroy_worker(current);
        (void)pthread_setspecific(key, worker); /* its place exists already */
    }
    current = worker;
}

void tw_worker_trim(tw_cpu_worker *worker)
{
    if (worker->scratch.size > MOST_SCRATCH_KEPT)
        release_pages(&worker->scratch);
}
