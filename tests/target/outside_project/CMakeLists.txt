cmake_minimum_required(VERSION 3.13)
project(outside C CXX)

add_subdirectory(tap)
add_subdirectory(swipe)

add_executable(from_c main.c)
add_executable(from_cpp main.cpp)
foreach(caller from_c from_cpp)
    target_compile_options(${caller} PRIVATE -Wall -Wextra -pedantic -Werror)
    target_link_libraries(${caller} PRIVATE tap::tap swipe::swipe)
endforeach()
