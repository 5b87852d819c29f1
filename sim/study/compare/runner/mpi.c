/* `make mpi` compiles this file again, with PACKSIM_MPI. */
#include "study/compare/runner/runner.h"

#ifndef PACKSIM_MPI

void mpi_join(struct mpi_world *mpi)
{
    *mpi = (struct mpi_world){.count = 1, .threads_allowed = true};
}

void mpi_leave(struct mpi_world *mpi)
{
    (void)mpi;
}

bool mpi_agree(struct mpi_world *mpi, bool fine, struct error *err)
{
    (void)mpi, (void)err;
    return fine;
}

void mpi_broadcast(struct mpi_world *mpi, void *bytes, size_t length)
{
    (void)mpi, (void)bytes, (void)length;
}

void mpi_send(struct mpi_world *mpi, const struct buffer *message)
{
    (void)mpi, (void)message;
}

void mpi_end_sending(struct mpi_world *mpi)
{
    (void)mpi;
}

bool mpi_receive(struct mpi_world *mpi, bool wait, struct buffer *message)
{
    (void)mpi, (void)wait, (void)message;
    return false;
}

#else

#include <mpi.h>
#include <time.h>

enum { TAG = 0, LEADER = 0 };

/* A message on its way. An empty one says that its rank has no more. */
struct mpi_message {
    MPI_Request request;
    void *bytes;
};

struct mpi_outbox {
    struct mpi_message *messages;
    size_t count, capacity, arrived;
    unsigned mpi_ended;
};

/* MPI's own waits spin, which takes a core from whoever is still working. */
static void pause_briefly(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

void mpi_join(struct mpi_world *mpi)
{
    int level, rank, count;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    *mpi = (struct mpi_world){.rank = (unsigned)rank,
                              .count = (unsigned)count,
                              .threads_allowed = level >= MPI_THREAD_SERIALIZED,
                              .post = allocate(1, sizeof *mpi->post)};
}

void mpi_leave(struct mpi_world *mpi)
{
    FREE_ALL(mpi->post->messages, mpi->post);
    MPI_Finalize();
}

bool mpi_agree(struct mpi_world *mpi, bool fine, struct error *err)
{
    unsigned mine = fine ? mpi->count : mpi->rank;
    unsigned first_failed;
    MPI_Request request;
    MPI_Iallreduce(&mine, &first_failed, 1, MPI_UNSIGNED, MPI_MIN, MPI_COMM_WORLD, &request);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        pause_briefly();
    if (first_failed == mpi->count)
        return true;
    MPI_Bcast(err, (int)sizeof *err, MPI_BYTE, (int)first_failed, MPI_COMM_WORLD);
    if (mpi->rank != LEADER)
        err->message[0] = '\0';
    return false;
}

void mpi_broadcast(struct mpi_world *mpi, void *bytes, size_t length)
{
    (void)mpi;
    MPI_Bcast(bytes, (int)length, MPI_BYTE, LEADER, MPI_COMM_WORLD);
}

static void free_arrived(struct mpi_outbox *post)
{
    for (; post->arrived < post->count; post->arrived++) {
        int done;
        MPI_Test(&post->messages[post->arrived].request, &done, MPI_STATUS_IGNORE);
        if (!done)
            return;
        free(post->messages[post->arrived].bytes);
    }
    post->arrived = post->count = 0;
}

void mpi_send(struct mpi_world *mpi, const struct buffer *message)
{
    struct mpi_outbox *post = mpi->post;
    APPEND(post->messages, post->count, post->capacity,
           (struct mpi_message){.bytes = duplicate(buffer_text(message), message->length + 1, 1)});
    struct mpi_message *sent = &post->messages[post->count - 1];
    MPI_Isend(sent->bytes, (int)message->length, MPI_BYTE, LEADER, TAG, MPI_COMM_WORLD,
              &sent->request);
    free_arrived(post);
}

void mpi_end_sending(struct mpi_world *mpi)
{
    mpi_send(mpi, &(struct buffer){0});
    while (mpi->post->count) {
        pause_briefly();
        free_arrived(mpi->post);
    }
}

bool mpi_receive(struct mpi_world *mpi, bool wait, struct buffer *message)
{
    while (mpi->post->mpi_ended + 1 < mpi->count) {
        int there;
        MPI_Status status;
        MPI_Iprobe(MPI_ANY_SOURCE, TAG, MPI_COMM_WORLD, &there, &status);
        if (!there && !wait)
            return false;
        if (!there) {
            pause_briefly();
            continue;
        }
        int length;
        MPI_Get_count(&status, MPI_BYTE, &length);
        message->length = (size_t)length;
        message->text = grow_array(message->text, &message->capacity, message->length + 1, 1);
        MPI_Recv(message->text, length, MPI_BYTE, status.MPI_SOURCE, TAG, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
        if (length > 0)
            return true;
        mpi->post->mpi_ended++;
    }
    return false;
}

#endif
