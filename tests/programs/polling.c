/* A rank polls for messages from itself, so that it knows which polls can succeed. For each form it
 * prints the name, the polls and the bytes that they completed. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define WORLD MPI_COMM_WORLD

enum { POLLS = 1000000, ROOM = 8 };
enum form { TEST, TESTANY, TESTALL, TESTSOME, IPROBE };

static int out[ROOM], in[ROOM];

static void require(int condition)
{
    if (!condition)
        abort();
}

static void poll_with(enum form form, const char *name)
{
    long polls = 0, bytes = 0;
    for (int round = 0; polls < POLLS; round++) {
        MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
        MPI_Status kept[2] = {0}, *statuses = round % 2 ? kept : MPI_STATUSES_IGNORE;
        /* Short and long droughts, so that success meets timed and untimed polls. */
        int count = 1 + round % ROOM, drought = rand() % (round % 3 ? 20 : 5000), flag = 0,
            indices[2];
        if (form != IPROBE)
            MPI_Irecv(in, ROOM, MPI_INT, 0, count, WORLD, &requests[1]);
        for (int i = 0; !flag; i++, polls++) {
            if (i == drought)
                MPI_Bsend(out, count, MPI_INT, 0, count, WORLD);
            if (form == TEST)
                MPI_Test(&requests[1], &flag, statuses);
            else if (form == TESTANY)
                MPI_Testany(2, requests, indices, &flag, statuses);
            else if (form == TESTALL)
                MPI_Testall(2, requests, &flag, statuses);
            else if (form == TESTSOME)
                MPI_Testsome(2, requests, &flag, indices, statuses);
            else
                MPI_Iprobe(0, count, WORLD, &flag, statuses);
        }
        require(statuses != kept || kept[form == TESTALL].MPI_TAG == count);
        if (form == IPROBE)
            MPI_Recv(in, ROOM, MPI_INT, 0, count, WORLD, MPI_STATUS_IGNORE);
        else
            bytes += count * (long)sizeof *in;
    }
    printf("%s %ld %ld\n", name, polls, bytes);
}

/* One call site, reached along two paths. */
static void probe_in_vain(int times)
{
    for (int flag; times--;)
        MPI_Iprobe(0, 0, WORLD, &flag, MPI_STATUS_IGNORE);
}

static void first(void)
{
    probe_in_vain(300);
}

static void second(void)
{
    probe_in_vain(700);
}

int main(int argc, char **argv)
{
    static char buffer[4096];
    MPI_Init(&argc, &argv);
    MPI_Buffer_attach(buffer, sizeof buffer);
    if (argc > 1) {
        for (int i = 0; i < 100; i++) {
            first();
            second();
        }
        /* The last polls are followed by no other event. */
        probe_in_vain(12345);
        raise(SIGKILL);
    }
    poll_with(TEST, "MPI_Test");
    poll_with(TESTANY, "MPI_Testany");
    poll_with(TESTALL, "MPI_Testall");
    poll_with(TESTSOME, "MPI_Testsome");
    poll_with(IPROBE, "MPI_Iprobe");
    return MPI_Finalize();
}
