#define FRAME __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

// Return addresses, ended by a null pointer.
#define MAX_DEPTH 16
typedef void *stack[MAX_DEPTH + 1];

void work_run(void);
void work_release(void);

__attribute__((visibility("hidden"), noreturn))
void report(stack deep, stack shallow);
