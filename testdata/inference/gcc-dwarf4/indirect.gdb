#0  trace () at trace.h:12
#1  0x0000555555555279 in leaf () at tail.c:10
#2  0x0000555555555309 in case_indirect () at tail.c:92
#3  0x00005555555550c1 in main (argc=..., argv=...) at tail.c:108
