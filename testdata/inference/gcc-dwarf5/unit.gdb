#0  trace () at /src/inference/trace.h:12
#1  0x0000555555555279 in leaf () at tail.c:10
#2  0x00005555555553ef in unit_first () at tail_unit.c:7
#3  0x0000555555555259 in case_unit () at tail.c:62
#4  0x00005555555550c1 in main (argc=..., argv=...) at tail.c:108
