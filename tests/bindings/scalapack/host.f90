! Factors [[1, 3], [3, 1]] on a 1 x P grid. Each rank prints info, whether the upper entry is untouched, and its
! OpenMP threads, and describes its threads in a file. With an argument, it starts MPI with MPI_THREAD_FUNNELED.
program host
  use mpi
  use omp_lib
  implicit none
  integer :: error, level, rank, ranks, context, info, descriptor(9)
  double precision :: a(2, 2)
  external :: blacs_get, blacs_gridinit, blacs_gridexit, descinit, pdpotrf

  if (command_argument_count() > 0) then
    call mpi_init_thread(mpi_thread_funneled, level, error)
  else
    call mpi_init(error)
  end if
  call mpi_comm_rank(mpi_comm_world, rank, error)
  call mpi_comm_size(mpi_comm_world, ranks, error)
  call blacs_get(0, 0, context)
  call blacs_gridinit(context, 'R', 1, ranks)
  call descinit(descriptor, 2, 2, 2, 2, 0, 0, context, 2, info)
  a = reshape([1, 3, 3, 1], [2, 2])
  call pdpotrf('L', 2, a, 1, 1, descriptor, info)
  print '(i0, 1x, l1, 1x, i0)', info, nint(a(1, 2)) == 3, omp_get_max_threads()
  call execute_command_line('grep -h -e Name -e Cpus_allowed_list /proc/$PPID/task/*/status >threads')
  call blacs_gridexit(context)
  call mpi_finalize(error)
  stop
end program
