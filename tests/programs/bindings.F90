! Two ranks make the same calls through mpif.h, `use mpi` (-DMODULE) or `use mpi_f08` (-DF08).
#ifdef F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif
program bindings
#if defined(F08)
  use mpi_f08
#elif defined(MODULE)
  use mpi
#endif
  implicit none
#if !defined(F08) && !defined(MODULE)
  include 'mpif.h'
#endif
  integer :: e, rank, other, key, place, size
  integer :: out(16), in(16), counts(2), places(2), offsets(2), dims(1), coords(1)
  integer(MPI_ADDRESS_KIND) :: attribute
  logical :: found, periodic(1)
  HANDLE(MPI_Comm) :: line
  HANDLE(MPI_Request) :: requests(2)
  HANDLE(MPI_Datatype) :: types(2)

  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  call MPI_Comm_size(MPI_COMM_WORLD, size, e)
  other = 1 - rank
  out = rank + 1
  counts = 2
  places = [0, 2]
  offsets = [0, 8]
  types = MPI_INTEGER

  call MPI_Irecv(in, 16, MPI_INTEGER, other, 0, MPI_COMM_WORLD, requests(1), e)
  call MPI_Isend(out, 3, MPI_INTEGER, other, 0, MPI_COMM_WORLD, requests(2), e)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
  if (rank == 0) call MPI_Send(out(1:16:2), 8, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, e)
  if (rank == 1) call MPI_Recv(in(1:16:2), 8, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, e)
  call MPI_Allreduce(MPI_IN_PLACE, out, 4, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
  if (out(4) /= 3) error stop
  call MPI_Gatherv(out, 2, MPI_INTEGER, in, counts, places, MPI_INTEGER, 0, MPI_COMM_WORLD, e)
  call MPI_Alltoallw(out, counts, offsets, types, in, counts, offsets, types, MPI_COMM_WORLD, e)

  dims = 2
  periodic = .true.
  coords = 1
  call MPI_Cart_create(MPI_COMM_WORLD, 1, dims, periodic, .false., line, e)
  call MPI_Cart_rank(line, coords, place, e)
  if (place /= 1) error stop

  attribute = 0
  call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, key, attribute, e)
  attribute = 77
  call MPI_Comm_set_attr(line, key, attribute, e)
  attribute = 0
  call MPI_Comm_get_attr(line, key, attribute, found, e)
  if (.not. found .or. attribute /= 77) error stop
  call MPI_Comm_free(line, e)
  call MPI_Finalize(e)
end program
