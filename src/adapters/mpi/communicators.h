/* Records how each communicator came to be, so that the model can rebuild its members. */
#pragma once

#include "adapters/mpi/library.h"

/* Defines MPI_COMM_WORLD and MPI_COMM_SELF, once MPI_Init has returned. */
void mpi_communicators_start(void);

/* A program without MPI_Init has the world as a process set of its session. */
void mpi_communicators_use_session(mpi_word session);
void mpi_communicators_drop_session(mpi_word session);

/* The group of all the job's ranks, which the caller frees. False if there is none. */
bool mpi_world_group(mpi_word *group);
