    .text
    .globl entry
    .type entry, %function
entry:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    call across // @assembly_entry
    pop %rbp
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
    .size entry, . - entry

    .section .note.GNU-stack, "", %progbits
