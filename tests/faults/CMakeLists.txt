add_library(true_timers MODULE true_timers.cpp)
add_library(stalled_disk MODULE stalled_disk.cpp)
