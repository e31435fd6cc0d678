#include <mpi.h>

int *volatile cells;

void exchange(int rank) {
    int own = 0;
#ifndef PLANTED
    cells = &own;
#endif
    MPI_Barrier(MPI_COMM_WORLD);
    *cells = rank + own; // @rank_faults
}

int main(int count, char **words) {
    int rank;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    exchange(rank);
    MPI_Finalize();
}
