/* Puts to the first and the last but one of the PEs that bench/programs/pretend_mpi.c claims. */
void shmem_init(void);
void shmem_finalize(void);
int shmem_n_pes(void);
void shmem_int_p(int *target, int value, int pe);

int main(void)
{
    static int target;
    shmem_init();
    for (int i = 0; i < 3; i++)
        shmem_int_p(&target, i, 0);
    shmem_int_p(&target, 0, shmem_n_pes() - 2);
    shmem_finalize();
}
