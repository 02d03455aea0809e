/* A process can hold several OpenMP runtimes, and looking a name up may find the wrong one. So we
   read the address that the dynamic linker wrote into PyTorch's own library. */
#include "device/openmp.h"

#include "device/system.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#define TORCH_LIBRARY "libtorch_cpu.so"
#define PARALLEL_NAME "GOMP_parallel"
/* at::get_num_threads, which also applies torch.set_num_threads to a new thread. */
#define TORCH_THREAD_COUNT_NAME "_ZN2at15get_num_threadsEv"

static pthread_mutex_t search_lock = PTHREAD_MUTEX_INITIALIZER;
static tw_openmp runtime;
static atomic_bool found;
static atomic_ullong loads_searched;

static const void *at_address(uintptr_t address)
{
    return (const void *)address;
}

static uintptr_t dynamic_value(const struct link_map *library, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = library->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    }
    return 0;
}

/* glibc adds the library's base to these entries, and musl does not. */
static const void *dynamic_table(const struct link_map *library, Elf64_Sxword tag)
{
    uintptr_t value = dynamic_value(library, tag);
    return at_address(value && value < library->l_addr ? value + library->l_addr : value);
}

static void *bound_in_table(const struct link_map *library, Elf64_Sxword table, Elf64_Sxword size)
{
    const Elf64_Rela *relocations = dynamic_table(library, table);
    const Elf64_Sym *symbols = dynamic_table(library, DT_SYMTAB);
    const char *names = dynamic_table(library, DT_STRTAB);
    if (!relocations || !symbols || !names)
        return NULL;
    for (size_t i = 0; i < dynamic_value(library, size) / sizeof *relocations; i++) {
        size_t symbol = ELF64_R_SYM(relocations[i].r_info);
        if (symbol && strcmp(names + symbols[symbol].st_name, PARALLEL_NAME) == 0)
            return *(void *const *)at_address(library->l_addr + relocations[i].r_offset);
    }
    return NULL;
}

static void *open_library_of(const void *address)
{
    Dl_info place;
    if (!address || !dladdr(address, &place))
        return NULL;
    return dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

static void *open_runtime_of(void *torch)
{
    struct link_map *library;
    if (dlinfo(torch, RTLD_DI_LINKMAP, &library) != 0)
        return NULL;
    void *bound = bound_in_table(library, DT_JMPREL, DT_PLTRELSZ);
    if (!bound)
        bound = bound_in_table(library, DT_RELA, DT_RELASZ);
    void *owner = open_library_of(bound);
    if (owner != torch)
        return owner;
    /* Lazy binding has not happened yet, so search as it will. */
    bound = dlsym(RTLD_DEFAULT, PARALLEL_NAME);
    return open_library_of(bound ? bound : dlsym(torch, PARALLEL_NAME));
}

static bool bind_function(void *library, const char *name, void *function)
{
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

/* The handles stay open, so the functions stay loaded. */
static bool search(tw_openmp *functions)
{
    void *torch = dlopen(TORCH_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
    void *library = torch ? open_runtime_of(torch) : NULL;
    return library && bind_function(library, PARALLEL_NAME, &functions->parallel) &&
           bind_function(library, "omp_get_thread_num", &functions->thread_number) &&
           bind_function(library, "omp_in_parallel", &functions->in_parallel) &&
           (bind_function(torch, TORCH_THREAD_COUNT_NAME, &functions->thread_count) ||
            bind_function(library, "omp_get_max_threads", &functions->thread_count));
}

static int read_load_count(struct dl_phdr_info *library, size_t size, void *count)
{
    (void)size;
    *(unsigned long long *)count = library->dlpi_adds;
    return 1;
}

/* PyTorch may be imported at any time, so search again whenever a library has been loaded. */
static void search_if_changed(void)
{
    unsigned long long loads = 0;
    dl_iterate_phdr(read_load_count, &loads);
    if (loads == atomic_load(&loads_searched) || pthread_mutex_trylock(&search_lock) != 0)
        return;
    if (!atomic_load(&found))
        atomic_store(&found, search(&runtime));
    atomic_store(&loads_searched, loads);
    pthread_mutex_unlock(&search_lock);
}

const tw_openmp *tw_openmp_find(void)
{
    /* A fork can leave the lock on the list of libraries held, so a child searches just once and
       without that list. */
    static atomic_bool searched_in_child;
    if (atomic_load(&found))
        return &runtime;
    if (!tw_system_was_forked())
        search_if_changed();
    else if (!atomic_exchange(&searched_in_child, true))
        atomic_store(&found, search(&runtime));
    return atomic_load(&found) ? &runtime : NULL;
}
