// Firmware that writes where there is no memory, and prints its registers from a fault handler.
// It runs in QEMU on a Cortex-M3, a RISC-V or an AArch64 board. For Xtensa it is only compiled.
#define NOINLINE __attribute__((noinline))
typedef unsigned long word;

volatile int counter;

NOINLINE void poke(word address) {
    counter++;
    *(volatile int *)address = 1; // @poke
    counter++;
}

static inline __attribute__((always_inline)) void check(word address) {
    counter++;
#ifdef REBUILT
    counter++;
#endif
    poke(address); // @check
    counter++;
}

NOINLINE void middle(word address) {
    counter++;
    check(address); // @middle
    counter++;
}

NOINLINE void outer(word address) {
    middle(address); // @outer
    counter++;
}

volatile word nowhere;

NOINLINE void run(void) {
    nowhere = 0xdffffff0;
    outer(nowhere); // @run
    counter++;
}

#ifndef __xtensa__
#if defined(__riscv)
#define SERIAL 0x10000000
#elif defined(__aarch64__)
#define SERIAL 0x09000000
#else
#define SERIAL 0x40004000
#endif

static NOINLINE void print(const char *text) {
    while (*text) *(volatile char *)SERIAL = *text++;
}

static NOINLINE void show(const char *label, word value) {
    print(label);
    for (int shift = 8 * sizeof value - 4; shift >= 0; shift -= 4)
        *(volatile char *)SERIAL = "0123456789abcdef"[value >> shift & 15];
}
#endif

#if defined(__thumb__)
void report(const word *stacked) {
    *(volatile word *)(SERIAL + 8) = 1; // This turns the transmitter on.
    print("HardFault");
    show("\nR0   = 0x", stacked[0]);
    show("\nR1   = 0x", stacked[1]);
    show("\nR2   = 0x", stacked[2]);
    show("\nR3   = 0x", stacked[3]);
    show("\nR12  = 0x", stacked[4]);
    show("\nLR   = 0x", stacked[5]);
    show("\nPC   = 0x", stacked[6]);
    show("\nxPSR = 0x", stacked[7]);
    show("\nCFSR = 0x", *(volatile word *)0xe000ed28);
    print("\nhalted\n");
    for (;;) {}
}

__attribute__((naked)) static void fault(void) { __asm__("mov r0, sp; b report"); }

__attribute__((section(".vectors"), used)) static void *const vectors[] = {(void *)0x20008000, run, fault, fault};

#elif defined(__riscv)
void report(word cause, word value, word pc, word ra) {
    show("trap: mcause=", cause);
    show(" mtval=", value);
    show("\nmepc=", pc);
    show(" ra=", ra);
    print("\nhalted\n");
    for (;;) {}
}

__asm__(".section .vectors, \"ax\"\n"
        "li sp, 0x80100000; la t0, 1f; csrw mtvec, t0; j run\n"
        ".balign 4\n"
        "1: csrr a0, mcause; csrr a1, mtval; csrr a2, mepc; mv a3, ra; j report\n"
        ".text");

#elif defined(__aarch64__)
void report(word syndrome, word pc, word lr) {
    show("ESR_EL1: 0x", syndrome);
    show("\nELR_EL1: 0x", pc);
    show("  x30: 0x", lr);
    print("\nhalted\n");
    for (;;) {}
}

__asm__(".section .vectors, \"ax\"\n"
        "1: mov x0, #0x40200000; mov sp, x0; adr x0, 1b; msr vbar_el1, x0; b run\n"
        ".balign 0x200\n"
        "mrs x0, esr_el1; mrs x1, elr_el1; mov x2, x30; b report\n"
        ".text");
#endif
