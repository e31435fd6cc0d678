#0  trace () at /src/inference/trace.h:12
#1  0x0000555555555279 in leaf () at tail.c:10
#2  0x00005555555553af in chain_second () at tail.c:16
#3  0x00005555555553bc in chain_first () at tail.c:21
#4  0x00005555555553c9 in case_chain () at tail.c:25
#5  0x00005555555550c1 in main (argc=..., argv=...) at tail.c:108
