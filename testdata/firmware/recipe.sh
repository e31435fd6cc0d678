#!/usr/bin/env bash
# Firmware for four processors. QEMU runs three of them, whose own handlers print the logs.
# The logs called written-* are in the words of other producers, with these programs' addresses.
# shellcheck source=testdata/common.sh
. "$(dirname "$0")/../common.sh"
need clang ld.lld llvm-objdump xtensa-lx106-elf-gcc qemu-system-arm qemu-system-riscv32 qemu-system-aarch64

mkdir logs rebuilt
# build NAME CODE DATA FLAG...
build() {
    local name=$1 code=$2 data=$3 compiler=clang linker=ld.lld
    shift 3
    if [[ $name == xtensa ]]; then compiler=xtensa-lx106-elf-gcc linker=xtensa-lx106-elf-ld; fi
    for folder in . rebuilt; do
        "$compiler" -O1 -g "$MAP" -ffreestanding "$@" -c firmware.c
        "$linker" -n --defsym="CODE=$code" --defsym="DATA=$data" -T firmware.ld -e "$code" firmware.o -o "$folder/$name.elf"
        set -- "$@" -DREBUILT
    done
}
build cortex-m 0 0x20000000 --target=thumbv7m-none-eabi
build riscv 0x80000000 0x80080000 --target=riscv32-none-elf -march=rv32imac_zicsr
build aarch64 0x40100000 0x40180000 --target=aarch64-none-elf -mgeneral-regs-only
build xtensa 0x400d0000 0x400f0000

# boot NAME QEMU...
boot() {
    local name=$1
    shift
    timeout 3 "$@" -display none -monitor none -nic none -serial "file:logs/$name.log" -kernel "$name.elf" || true
    grep -q halted "logs/$name.log"
}
boot cortex-m qemu-system-arm -M mps2-an385
boot riscv qemu-system-riscv32 -M virt -bios none
boot aarch64 qemu-system-aarch64 -M virt -cpu cortex-a57

# addresses NAME: sets PC to poke's store, and RETURNS to the addresses after the three calls that lead there.
addresses() {
    local listing line function
    local objdump=llvm-objdump
    if [[ $1 == xtensa ]]; then objdump=xtensa-lx106-elf-objdump; fi
    listing=$("$objdump" -dl --no-show-raw-insn "$1.elf")
    line=$(grep -n '@poke' firmware.c | cut -d: -f1)
    PC=0x$(awk -v place="firmware.c:$line\$" '/\.c:[0-9]+$/ { here = $0 ~ place }
        here && $2 ~ /^(str|sw|s32i)/ { sub(":", "", $1); print $1; exit }' <<<"$listing")
    RETURNS=()
    for function in middle outer run; do
        RETURNS+=("0x$(awk -v title="<$function>:" '$2 == title { inside = 1 } !/^ *[0-9a-f]+:/ { next }
            called { sub(":", "", $1); print $1; exit } inside && $2 ~ /^(bl|jalr?|call0)$/ { called = 1 }' <<<"$listing")")
    done
}

addresses cortex-m
printf '[00:00:01.200,000] <err> os: %s\n' '***** BUS FAULT *****' '  Precise data bus error' \
    "$(printf 'r0/a1:  0x%08x  r1/a2:  0x20000000  r2/a3:  0x00000001' $((RETURNS[1] + 1)))" \
    "$(printf 'r3/a4:  0x00000000 r12/ip:  0x00000000 r14/lr:  0x%08x' $((RETURNS[0] + 1)))" ' xpsr:  0x61000000' \
    "$(printf 'Faulting instruction address (r15/pc): 0x%08x' "$PC")" \
    '>>> ZEPHYR FATAL ERROR 0: CPU exception on CPU 0' >logs/written-zephyr-cortex-m.log
printf 'data abort\npc : [<%08x>]\t   lr : [<%08x>]\nreloc pc : [<%08x>]\t   lr : [<%08x>]\nResetting CPU ...\n' \
    $((PC + 0x47f00000)) $((RETURNS[0] + 0x47f00001)) "$PC" $((RETURNS[0] + 1)) >logs/written-u-boot-arm.log

addresses riscv
{
    printf 'E:  mcause: 7, Store/AMO access fault\nE:   mtval: %08x\n' $((RETURNS[2]))
    printf 'E:      a0: dffffff0    t0: 00000000\nE:      ra: %08x\nE:    mepc: %08x\n' "${RETURNS[0]}" "$PC"
    printf 'E: mstatus: 00001880\nE: \nE: call trace:\n'
    printf 'E:       %d: ra: %08x\n' 0 "$PC" 1 "${RETURNS[0]}" 2 "${RETURNS[1]}" 3 "${RETURNS[2]}"
    printf 'E: \nE: >>> ZEPHYR FATAL ERROR 0: CPU exception on CPU 0\n'
} >logs/written-zephyr-riscv.log
printf 'Unhandled exception: Store/AMO access fault\nEPC: %08x RA: %08x TVAL: dffffff0\nEPC: %08x RA: %08x reloc adjusted\n' \
    $((PC + 0x7f00000)) $((RETURNS[0] + 0x7f00000)) "$PC" "${RETURNS[0]}" >logs/written-u-boot-riscv.log
{
    printf "Guru Meditation Error: Core  0 panic'ed (Store access fault). Exception was unhandled.\n\nCore  0 register dump:\n"
    printf 'MEPC    : 0x%08x  RA      : 0x%08x  SP      : 0x800fffd0  GP      : 0x00000000  \n' "$PC" "${RETURNS[0]}"
    printf 'S0/FP   : 0x80080000  S1      : 0x00000000  A0      : 0x%08x  A1      : 0x00000000  \n' "${RETURNS[1]}"
    printf 'MSTATUS : 0x00001881  MTVEC   : 0x80000001  MCAUSE  : 0x00000007  MTVAL   : 0xdffffff0  \n\nStack memory:\n'
    for row in {0..31}; do printf '%08x: 0x00000000 0x00000000 0x00000000 0x00000000\n' $((0x800fffd0 + 16 * row)); done
    printf '\nELF file SHA256: %s\n\nRebooting...\n' "$(sha256sum riscv.elf | cut -c1-9)"
} >logs/written-esp-idf-riscv.log

addresses aarch64
printf '"Synchronous Abort" handler, esr 0x96000050\nelr: %016x lr : %016x (reloc)\nelr: %016x lr : %016x\nResetting CPU ...\n' \
    "$PC" "${RETURNS[0]}" $((PC + 0x7e00000)) $((RETURNS[0] + 0x7e00000)) >logs/written-u-boot-aarch64.log
{
    printf 'E: ELR_ELn: 0x%016x\nE: ESR_ELn: 0x0000000096000050\n' "$PC"
    for row in {0..8}; do printf 'E: x%d:  0x%016x  x%d:  0x%016x\n' $((2 * row)) 0 $((2 * row + 1)) 0; done
    printf 'E: x18: 0x%016x  lr:  0x%016x\nE: >>> ZEPHYR FATAL ERROR 0: CPU exception on CPU 0\n' 0 "${RETURNS[0]}"
} >logs/written-zephyr-aarch64.log
# op_tee TAG SHIFT
op_tee() {
    echo "$1 Call stack:"
    printf "$1  0x%08x\n" $((PC + $2)) $((RETURNS[0] + $2 - 4)) $((RETURNS[1] + $2 - 4)) $((RETURNS[2] + $2 - 4))
}
{
    printf 'E/TC:0 0 Core data-abort at address 0xdffffff0 (translation fault)\nE/TC:0 0 TEE load address @ 0x5a300000\n'
    op_tee 'E/TC:0 0' $((0x5a300000 - 0x40100000))
    echo 'I/TC: Halting CPU 0'
} >logs/written-op-tee-core.log
clang -O1 -g "$MAP" -ffreestanding --target=aarch64-none-elf -fPIE -c firmware.c
uuid=8aaaf200-2450-11e4-abe2-0002a5d5c51b
ld.lld -pie -e run -z max-page-size=4096 firmware.o -o $uuid.elf
addresses $uuid
{
    printf 'E/TC:? 0 User mode data-abort at address 0xdffffff0 (translation fault)\n'
    printf 'E/LD:  Status of TA %s\nE/LD:   arch: aarch64\nE/LD:   [0] %s @ 0x40015000\n' $uuid $uuid
    op_tee 'E/LD: ' 0x40015000
    echo 'D/TC:? 0 user_ta_enter:167 tee_user_ta_enter: TA panicked with code 0xdeadbeef'
} >logs/written-op-tee-application.log

addresses xtensa
{
    printf "Guru Meditation Error: Core  0 panic'ed (StoreProhibited). Exception was unhandled.\n\nCore  0 register dump:\n"
    printf 'PC      : 0x%08x  PS      : 0x00060330  A0      : 0x%08x  A1      : 0x3ffb5e10  \n' "$PC" $((RETURNS[0] + 0x40000000))
    printf 'A2      : 0xdffffff0  A3      : 0x%08x  A4      : 0x00000001  A5      : 0x00000000  \n' "${RETURNS[1]}"
    printf 'EXCVADDR: 0xdffffff0  LBEG    : 0x00000000  LEND    : 0x00000000  LCOUNT  : 0x00000000  \n\n\nBacktrace:'
    for address in "$PC" "${RETURNS[@]}"; do printf ' 0x%08x:0x3ffb5e10' $((address - 3)); done
    printf ' |<-CORRUPTED\n\n\n\n\nELF file SHA256: %s\n\nRebooting...\n' "$(sha256sum xtensa.elf | cut -c1-16)"
} >logs/written-esp-idf-xtensa.log

keep ./*.elf rebuilt/*.elf
keep_log logs/*.log
check_clean
