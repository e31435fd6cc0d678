// Every call is followed by a statement on another line.
#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))

extern volatile int steps;

namespace store {

struct Reader {
    int position;
    NOINLINE void read(int size);
};

} // namespace store
