/* For the check alone: linked into mpi_fit, it stands in for an MPI that allows no threads. */
#include "../support/common.h"

#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>

static bool forbidden;

int MPI_Init(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    die("MPI_Init promises that there are no threads");
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    if (required != MPI_THREAD_FUNNELED) {
        die("MPI_THREAD_FUNNELED was not asked for");
    }
    const int status = PMPI_Init_thread(argc, argv, MPI_THREAD_SINGLE, provided);
    *provided = MPI_THREAD_SINGLE;
    forbidden = true;
    return status;
}

int MPI_Finalize(void)
{
    forbidden = false;
    return PMPI_Finalize();
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the system's are reserved */
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument)
{
    if (forbidden) {
        die("a thread was started under MPI_THREAD_SINGLE");
    }
    __typeof__(&pthread_create) create = NULL;
    *(void **)&create = dlsym(RTLD_NEXT, "pthread_create");
    return create(thread, attributes, run, argument);
}
