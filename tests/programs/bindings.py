"""Two ranks, through a library that is opened only after the program has started."""

from mpi4py import MPI

world = MPI.COMM_WORLD
for _ in range(5):
    if world.rank == 0:
        world.Send(bytearray(100), 1)
    else:
        world.Recv(bytearray(200), 0)
world.Bcast(bytearray(16), 0)
