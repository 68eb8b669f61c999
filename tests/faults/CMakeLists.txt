add_library(true_timers MODULE true_timers.cpp)
