// The smallest host. With MPI, it is a rank.
#ifdef MPI
#include <mpi.h>
#endif

void enter(void);

int main(int count, char **words) {
#ifdef MPI
    MPI_Init(&count, &words);
    MPI_Barrier(MPI_COMM_WORLD);
#endif
    enter();
    return 0;
}
