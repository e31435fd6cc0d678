#0  trace () at trace.h:12
#1  0x0000555555555279 in leaf () at tail.c:10
#2  0x000055555555532f in diamond_last () at tail.c:31
#3  0x000055555555537c in diamond_first () at tail.c:53
#4  0x0000555555555389 in case_diamond () at tail.c:57
#5  0x00005555555550c1 in main (argc=..., argv=...) at tail.c:108
