add_subdirectory(fuzz)
add_subdirectory(unit)
add_subdirectory(bench)
add_subdirectory(faults)
