! A loop, a reduction and a lock on two threads.
program omp_fortran
  use omp_lib
  integer(omp_lock_kind) :: lock
  integer :: i, total, entries
  total = 0
  entries = 0
  call omp_init_lock(lock)
  !$omp parallel num_threads(2) ! region
  !$omp do schedule(dynamic) reduction(+:total)
  do i = 1, 100
    total = total + i
  end do
  call omp_set_lock(lock)
  entries = entries + 1
  call omp_unset_lock(lock)
  !$omp end parallel
  print '(i0, 1x, i0)', total, entries
end program
