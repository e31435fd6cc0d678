/* What Rust's library expects of Microsoft's C runtime, and MinGW's lacks. */

int _fltused;
void *type_info_vtable __asm__("\"??_7type_info@@6B@\"");

/* Both runtimes probe a large stack frame in the same way, under different names. */
__asm__(".text\n.globl __chkstk\n__chkstk: jmp ___chkstk_ms");
