#0  trace () at /src/inference/trace.h:12
#1  0x00007ffff7fbc169 in library_leaf () at tail_library.c:4
#2  0x00007ffff7fbc18c in library_first () at tail_library.c:10
#3  0x000055555555522f in into_library () at tail.c:68
#4  0x0000555555555239 in case_library () at tail.c:72
#5  0x00005555555550c1 in main (argc=..., argv=...) at tail.c:108
