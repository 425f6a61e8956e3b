/* Fits and projects over sharded files with MPI. Only saved states travel, never rows.
 *
 * Shard i belongs to rank i modulo the number of ranks. A rank that fails exits, and mpiexec then
 * ends the others. */
#include "../support/arguments.h"
#include "../support/common.h"
#include "../support/row_file.h"
#include "results.h"

#include <limits.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: mpiexec -n RANKS mpi_fit PREDICTORS TRAIN_SHARD... --test TEST_SHARD...\n"
    "Shards are files such as `stream_file write` makes.";

enum {
    ROOT = 0,
    TAG = 0
};

struct world {
    int rank, size;
};

struct shards {
    char **paths;
    int count;
    size_t predictors;
};

struct message {
    void *bytes;
    size_t size;
};

static int message_count(struct message message)
{
    if (message.size > INT_MAX) {
        die("a state of %zu bytes is too large for one MPI message", message.size);
    }
    return (int)message.size;
}

static void send_to_root(struct message message)
{
    MPI_Send(message.bytes, message_count(message), MPI_BYTE, ROOT, TAG, MPI_COMM_WORLD);
    free(message.bytes);
}

static struct message receive(int rank)
{
    MPI_Status status;
    int count = 0;
    MPI_Probe(rank, TAG, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_BYTE, &count);
    const struct message message = {allocate((size_t)count, 1), (size_t)count};
    MPI_Recv(message.bytes, count, MPI_BYTE, rank, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return message;
}

static struct message save_stream(const moose_stream *stream)
{
    struct message message = {0};
    must(moose_stream_save(stream, NULL, 0, &message.size));
    message.bytes = allocate(message.size, 1);
    must(moose_stream_save(stream, message.bytes, message.size, &message.size));
    return message;
}

static moose_stream *load_stream(struct message message)
{
    moose_stream *stream = NULL;
    must(moose_stream_load(message.bytes, message.size, &stream));
    free(message.bytes);
    return stream;
}

/* The root merges what every rank was fed and ends the pass. All go on from a copy of its state. */
static moose_stream *end_pass_together(struct world world, moose_stream *stream)
{
    struct message state = {0};
    if (world.rank == ROOT) {
        for (int rank = 1; rank < world.size; rank++) {
            moose_stream *other = load_stream(receive(rank));
            must(moose_stream_merge(stream, other));
            moose_stream_free(other);
        }
        must(moose_stream_end_pass(stream));
        state = save_stream(stream);
    } else {
        send_to_root(save_stream(stream));
    }
    moose_stream_free(stream);

    int count = message_count(state);
    MPI_Bcast(&count, 1, MPI_INT, ROOT, MPI_COMM_WORLD);
    if (world.rank != ROOT) {
        state = (struct message){allocate((size_t)count, 1), (size_t)count};
    }
    MPI_Bcast(state.bytes, count, MPI_BYTE, ROOT, MPI_COMM_WORLD);
    return load_stream(state);
}

static moose_stream *fit_shards(struct world world, struct shards shards)
{
    moose_stream *stream = NULL;
    must(moose_stream_new(shards.predictors, NULL, &stream));
    while (moose_stream_fit(stream) == NULL) {
        for (int i = world.rank; i < shards.count; i += world.size) {
            struct row_file file = row_file_open(shards.paths[i], shards.predictors);
            while (row_file_next(&file)) {
                row_file_feed(&file, stream);
            }
        }
        stream = end_pass_together(world, stream);
    }
    return stream;
}

/* Takes both. `total` is NULL at first. */
static moose_projection *add_projection(moose_projection *total, moose_projection *part)
{
    if (total == NULL) {
        return part;
    }
    moose_projection *merged = NULL;
    must(moose_projection_merge(total, part, &merged));
    moose_projection_free(total);
    moose_projection_free(part);
    return merged;
}

/* Returns the whole sample's projection on the root. A rank without rows sends an empty message. */
static moose_projection *gather_projections(struct world world, moose_projection *total)
{
    if (world.rank != ROOT) {
        struct message message = {0};
        if (total != NULL) {
            must(moose_projection_save(total, NULL, 0, &message.size));
            message.bytes = allocate(message.size, 1);
            must(moose_projection_save(total, message.bytes, message.size, &message.size));
        }
        send_to_root(message);
        return total;
    }
    for (int rank = 1; rank < world.size; rank++) {
        const struct message message = receive(rank);
        if (message.size > 0) {
            moose_projection *part = NULL;
            must(moose_projection_load(message.bytes, message.size, &part));
            total = add_projection(total, part);
        }
        free(message.bytes);
    }
    return total;
}

static moose_projection *project_shards(struct world world, struct shards shards,
                                        const moose_model *model, moose_estimator estimator)
{
    moose_projection *total = NULL;
    for (int i = world.rank; i < shards.count; i += world.size) {
        struct row_file file = row_file_open(shards.paths[i], shards.predictors);
        while (row_file_next(&file)) {
            moose_projection *part = NULL;
            must(moose_projection_new(model, &file.x, NULL, estimator, NULL, &part));
            total = add_projection(total, part);
        }
    }
    total = gather_projections(world, total);
    if (world.rank == ROOT && total == NULL) {
        die("the test shards have no rows");
    }
    return total;
}

int main(int argc, char **argv)
{
    struct world world;
    /* The library starts threads, which never call MPI. If MPI allows none, it must start none. */
    int granted = MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &granted);
    if (granted < MPI_THREAD_FUNNELED && setenv("OMP_NUM_THREADS", "1", 1) != 0) {
        die("out of memory");
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world.size);

    int split = 3;
    while (split < argc && strcmp(argv[split], "--test") != 0) {
        split++;
    }
    if (split >= argc - 1) {
        die("%s", usage);
    }
    const size_t predictors = parse_count("PREDICTORS", argv[1]);
    const struct shards train = {argv + 2, split - 2, predictors};
    const struct shards test = {argv + split + 1, argc - split - 1, predictors};

    moose_stream *stream = fit_shards(world, train);
    const moose_fit *fit = moose_stream_fit(stream);
    const moose_model *model = moose_fit_model(fit);
    moose_projection *rohlfs = project_shards(world, test, model, MOOSE_ESTIMATOR_ROHLFS);
    moose_projection *shrunk = project_shards(world, test, model, MOOSE_ESTIMATOR_SHRUNK);
    if (world.rank == ROOT) {
        print_results(fit, rohlfs, shrunk);
    }
    moose_projection_free(shrunk);
    moose_projection_free(rohlfs);
    moose_stream_free(stream);
    MPI_Finalize();
    return 0;
}
