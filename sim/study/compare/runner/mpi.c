/* `make mpi` compiles this file again, with PACKSIM_MPI. */
#include "study/compare/runner/mpi.h"

#ifndef PACKSIM_MPI

void ranks_join(struct ranks *ranks)
{
    *ranks = (struct ranks){.count = 1, .threads_allowed = true};
}

void ranks_leave(struct ranks *ranks)
{
    (void)ranks;
}

bool ranks_agree(struct ranks *ranks, bool fine, struct error *err)
{
    (void)ranks, (void)err;
    return fine;
}

void ranks_broadcast(struct ranks *ranks, void *bytes, size_t length)
{
    (void)ranks, (void)bytes, (void)length;
}

void ranks_send(struct ranks *ranks, const struct buffer *message)
{
    (void)ranks, (void)message;
}

void ranks_end_sending(struct ranks *ranks)
{
    (void)ranks;
}

bool ranks_receive(struct ranks *ranks, bool wait, struct buffer *message)
{
    (void)ranks, (void)wait, (void)message;
    return false;
}

#else

#include "base/memory.h"

#include <mpi.h>
#include <stdlib.h>
#include <time.h>

enum { TAG = 0, LEADER = 0 };

/* A message on its way. An empty one says that its rank has no more. */
struct parcel {
    MPI_Request request;
    void *bytes;
};

struct ranks_post {
    struct parcel *parcels;
    size_t count, capacity, arrived;
    unsigned ranks_ended;
};

/* MPI's own waits spin, which takes a core from whoever is still working. */
static void pause_briefly(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

void ranks_join(struct ranks *ranks)
{
    int level;
    int rank;
    int count;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    *ranks = (struct ranks){.rank = (unsigned)rank,
                            .count = (unsigned)count,
                            .threads_allowed = level >= MPI_THREAD_SERIALIZED,
                            .post = allocate(1, sizeof *ranks->post)};
}

void ranks_leave(struct ranks *ranks)
{
    free(ranks->post->parcels);
    free(ranks->post);
    MPI_Finalize();
}

bool ranks_agree(struct ranks *ranks, bool fine, struct error *err)
{
    unsigned mine = fine ? ranks->count : ranks->rank;
    unsigned first_failed;
    MPI_Request request;
    MPI_Iallreduce(&mine, &first_failed, 1, MPI_UNSIGNED, MPI_MIN, MPI_COMM_WORLD, &request);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        pause_briefly();
    if (first_failed == ranks->count)
        return true;
    MPI_Bcast(err, (int)sizeof *err, MPI_BYTE, (int)first_failed, MPI_COMM_WORLD);
    if (ranks->rank != LEADER)
        err->message[0] = '\0';
    return false;
}

void ranks_broadcast(struct ranks *ranks, void *bytes, size_t length)
{
    (void)ranks;
    MPI_Bcast(bytes, (int)length, MPI_BYTE, LEADER, MPI_COMM_WORLD);
}

static void free_arrived(struct ranks_post *post)
{
    for (; post->arrived < post->count; post->arrived++) {
        int done;
        MPI_Test(&post->parcels[post->arrived].request, &done, MPI_STATUS_IGNORE);
        if (!done)
            return;
        free(post->parcels[post->arrived].bytes);
    }
    post->arrived = post->count = 0;
}

void ranks_send(struct ranks *ranks, const struct buffer *message)
{
    struct ranks_post *post = ranks->post;
    APPEND(post->parcels, post->count, post->capacity,
           (struct parcel){.bytes = duplicate(buffer_text(message), message->length + 1, 1)});
    struct parcel *parcel = &post->parcels[post->count - 1];
    MPI_Isend(parcel->bytes, (int)message->length, MPI_BYTE, LEADER, TAG, MPI_COMM_WORLD,
              &parcel->request);
    free_arrived(post);
}

void ranks_end_sending(struct ranks *ranks)
{
    ranks_send(ranks, &(struct buffer){0});
    while (ranks->post->count) {
        pause_briefly();
        free_arrived(ranks->post);
    }
}

bool ranks_receive(struct ranks *ranks, bool wait, struct buffer *message)
{
    while (ranks->post->ranks_ended + 1 < ranks->count) {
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
        ranks->post->ranks_ended++;
    }
    return false;
}

#endif
