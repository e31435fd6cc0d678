#0  trace () at /src/inference/trace.h:12
#1  0x0000555555555279 in leaf () at tail.c:10
#2  0x00005555555552a6 in inlined_inner () at tail.c:117
#3  0x00005555555552b9 in case_inlined () at tail.c:126
#4  0x00005555555550c1 in main (argc=..., argv=...) at tail.c:108
